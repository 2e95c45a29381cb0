package command

import (
	"errors"
	"strconv"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
)

var hashCommands = []Command{
	{
		Name: "HSET", Syntax: "key field value [field value ...]",
		Summary: "Set fields of a hash, and count the new ones.",
		Arity:   -4, Keys: KeyAt(1, RW|Update), Member: 2, Flags: Write | DenyOOM | Fast, Run: runHSet, Events: fieldEvent("hset"),
	},
	{
		Name: "HMSET", Syntax: "key field value [field value ...]",
		Summary: "Set fields of a hash.",
		Arity:   -4, Keys: KeyAt(1, RW|Update), Member: 2, Flags: Write | DenyOOM | Fast, Run: runHMSet, Events: fieldEvent("hset"),
	},
	{
		Name: "HSETNX", Syntax: "key field value",
		Summary: "Set a field unless it exists.",
		Arity:   4, Keys: KeyAt(1, RW|Insert), Member: 2, Flags: Write | DenyOOM | Fast, Run: runHSetNX, Events: fieldEvent("hset"),
	},
	{
		Name: "HGET", Syntax: "key field",
		Summary: "Return the value of a field.",
		Arity:   3, Keys: KeyAt(1, RO|Access), Member: 2, Flags: ReadOnly | Fast, Run: readingHash(hGet),
	},
	{
		Name: "HMGET", Syntax: "key field [field ...]",
		Summary: "Return the values of fields, with null for each that is missing.",
		Arity:   -3, Keys: KeyAt(1, RO|Access), Member: 2, Flags: ReadOnly | Fast, Run: readingHash(hMGet),
	},
	{
		Name: "HGETALL", Syntax: "key",
		Summary: "Return every field with its value.",
		Arity:   2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Serve: walkingHash(hGetAll),
	},
	{
		Name: "HKEYS", Syntax: "key",
		Summary: "Return every field.",
		Arity:   2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Serve: walkingHash(hKeys),
	},
	{
		Name: "HVALS", Syntax: "key",
		Summary: "Return every value.",
		Arity:   2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Serve: walkingHash(hVals),
	},
	{
		Name: "HLEN", Syntax: "key",
		Summary: "Count the fields.",
		Arity:   2, Keys: KeyAt(1, RO), Flags: ReadOnly | Fast, Run: readingHash(hLen),
	},
	{
		Name: "HEXISTS", Syntax: "key field",
		Summary: "Tell whether a field exists.",
		Arity:   3, Keys: KeyAt(1, RO), Member: 2, Flags: ReadOnly | Fast, Run: readingHash(hExists),
	},
	{
		Name: "HSTRLEN", Syntax: "key field",
		Summary: "Return the length of a field's value.",
		Arity:   3, Keys: KeyAt(1, RO), Member: 2, Flags: ReadOnly | Fast, Run: readingHash(hStrLen),
	},
	{
		Name: "HDEL", Syntax: "key field [field ...]",
		Summary: "Delete fields, and count those that existed.",
		Arity:   -3, Keys: KeyAt(1, RW|Delete), Member: 2, Flags: Write | Fast, Run: runHDel,
	},
	{
		Name: "HGETDEL", Syntax: "key FIELDS numfields field [field ...]",
		Summary: "Return the values of fields, and delete them.",
		Arity:   -5, Keys: KeyAt(1, RW|Access|Delete), Member: 4, Flags: Write | Fast, Run: runHGetDel, Relay: relayHGetDel,
	},
	{
		Name: "HINCRBY", Syntax: "key field increment",
		Summary: "Add an integer to a field.",
		Arity:   4, Keys: KeyAt(1, RW|Access|Update), Member: 2, Flags: Write | DenyOOM | Fast, Run: runHIncrBy, Events: fieldEvent("hincrby"),
	},
	{
		Name: "HINCRBYFLOAT", Syntax: "key field increment",
		Summary: "Add a decimal number to a field.",
		Arity:   4, Keys: KeyAt(1, RW|Access|Update), Member: 2, Flags: Write | DenyOOM | Fast, Run: runHIncrByFloat,
		Events: fieldEvent("hincrbyfloat"), Relay: relayHIncrByFloat,
	},
	{
		Name: "HRANDFIELD", Syntax: "key [count [WITHVALUES]]",
		Summary: "Return fields chosen at random.",
		Arity:   -2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Serve: serveHRandField,
	},
}

// readingHash makes a handler of a reply that can fail only by the key's type.
func readingHash(reply func(hash.Hash, resp.Args, *resp.Writer)) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		h, err := tx.Hash(args[1])
		if err == nil {
			reply(h, args, w)
		}
		return err
	}
}

// walkingHash is readingHash for a reply that reads every field, and so must
// not meet a wave of expired ones while it holds its shard.
func walkingHash(reply func(hash.Hash, resp.Args, *resp.Writer)) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		o, err := s.tx.ReadAlone(args[1], object.Hash, !s.nested)
		if err == nil {
			expectReads(s.tx, hash.Of(o).Len())
			reply(hash.Of(o), args, w)
		}
		return err
	}
}

func hGet(h hash.Hash, args resp.Args, w *resp.Writer) { w.BulkOrNull(h.Get(args[2])) }

func hMGet(h hash.Hash, args resp.Args, w *resp.Writer) {
	w.Array(len(args) - 2)
	h.FindEach(args[2:], 1, func(_ int, at dict.Spot) { writeFieldValue(w, at.Entry) })
}

func writeFieldValue(w *resp.Writer, e entry.Entry) {
	if e == 0 {
		w.Null()
	} else {
		w.Bulk(hash.Value(e))
	}
}

func writeField(w *resp.Writer, e entry.Entry) {
	name, value := hash.Field(e)
	w.Bulk(name)
	w.Bulk(value)
}

func hGetAll(h hash.Hash, _ resp.Args, w *resp.Writer) {
	w.Map(h.Len())
	for e := range h.All {
		writeField(w, e)
	}
}

func hKeys(h hash.Hash, _ resp.Args, w *resp.Writer) {
	w.Array(h.Len())
	for e := range h.All {
		w.Bulk(e.Name())
	}
}

func hVals(h hash.Hash, _ resp.Args, w *resp.Writer) {
	w.Array(h.Len())
	for e := range h.All {
		w.Bulk(hash.Value(e))
	}
}

func hLen(h hash.Hash, _ resp.Args, w *resp.Writer) { w.Int(h.Len()) }

func hExists(h hash.Hash, args resp.Args, w *resp.Writer) { w.Flag(h.Find(args[2]).Entry != 0) }

func hStrLen(h hash.Hash, args resp.Args, w *resp.Writer) {
	value, _ := h.Get(args[2])
	w.Int(len(value))
}

func runHSet(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	added, err := setFields(tx, args, "hset")
	w.Int(added)
	return err
}

func runHMSet(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	_, err := setFields(tx, args, "hmset")
	w.OK()
	return err
}

func setFields(tx *keyspace.Tx, args resp.Args, name string) (added int, err error) {
	if len(args)%2 != 0 {
		return 0, errArity(name)
	}
	h, err := tx.EditFields(args[1], args[2:], 2)
	if err != nil {
		return 0, err
	}
	expectWork(tx, len(args)/2)
	return h.SetAll(args[2:], object.Never), nil
}

func runHSetNX(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	h, err := tx.EditFields(args[1], args[2:3], 1)
	if err != nil {
		return err
	}
	w.Flag(h.Find(args[2]).Entry == 0 && h.Set(args[2], args[3]))
	return nil
}

func runHDel(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	h, err := tx.EditFields(args[1], args[2:], 1)
	if err != nil {
		return err
	}
	expectWork(tx, len(args))
	before := h.Len()
	h.FindEach(args[2:], 1, func(i int, at dict.Spot) {
		if at.Entry != 0 {
			tx.Notify(h.Object, "hdel", args[2+i])
			h.Delete(at)
		}
	})
	w.Int(before - h.Len())
	return nil
}

var (
	errHashNotInteger = errors.New("ERR hash value is not an integer")
	errHashNotFloat   = errors.New("ERR hash value is not a float")
	errInfiniteStep   = errors.New("ERR value is NaN or Infinity")
)

func runHGetDel(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	h, fields, err := editListed(tx, args)
	if err != nil {
		return err
	}
	w.Array(len(fields))
	h.FindEach(fields, 1, func(i int, at dict.Spot) {
		if writeFieldValue(w, at.Entry); at.Entry != 0 {
			tx.Notify(h.Object, "hdel", fields[i])
			h.Delete(at)
		}
	})
	return nil
}

func runHIncrBy(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	step, err := parseInt(args[3])
	if err != nil {
		return err
	}
	h, err := tx.EditFields(args[1], args[2:3], 1)
	if err != nil {
		return err
	}
	var n int64
	if text, ok := h.Get(args[2]); ok {
		if n, ok = number.ParseInt(text); !ok {
			return errHashNotInteger
		}
	}
	if n, err = addInts(n, step); err != nil {
		return err
	}
	var room [20]byte
	h.Set(args[2], strconv.AppendInt(room[:0], n, 10))
	w.Int64(n)
	return nil
}

func runHIncrByFloat(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	step, ok := number.ParseExtended(args[3])
	if !ok {
		return errNotFloat
	}
	if step.IsInf() {
		return errInfiniteStep
	}
	h, err := tx.EditFields(args[1], args[2:3], 1)
	if err != nil {
		return err
	}
	var n number.Extended
	if text, ok := h.Get(args[2]); ok {
		if n, ok = number.ParseExtended(text); !ok {
			return errHashNotFloat
		}
	}
	if n, ok = n.Add(step); !ok {
		return errNotFinite
	}
	var room [64]byte
	text := n.Append(room[:0])
	h.Set(args[2], text)
	w.Bulk(text)
	return nil
}

func serveHRandField(s *Session, args resp.Args, w *resp.Writer) (err error) {
	count, paired := 0, false
	if len(args) > 2 {
		if count, paired, err = parseSample(args[2:], "withvalues"); err != nil {
			return err
		}
	}
	o, err := s.tx.ReadAlone(args[1], object.Hash, !s.nested)
	switch h := hash.Of(o); {
	case err != nil:
		return err
	case len(args) > 2:
		return population[entry.Entry]{h.Len(), h.All, h.Random}.writeSample(s.tx, w, count, paired, func(e entry.Entry) {
			if w.Bulk(e.Name()); paired {
				w.Bulk(hash.Value(e))
			}
		})
	case h.Exists():
		w.Bulk(h.Random().Name())
	default:
		w.Null()
	}
	return nil
}

package command

import (
	"cmp"
	"errors"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/set"
)

var setCommands = []Command{
	{
		Name: "SADD", Syntax: "key member [member ...]",
		Summary: "Add members to a set, and count the new ones.",
		Arity:   -3, Keys: KeyAt(1, RW|Insert), Member: 2, Flags: Write | DenyOOM | Fast, Run: runSAdd,
	},
	{
		Name: "SREM", Syntax: "key member [member ...]",
		Summary: "Remove members, and count those that existed.",
		Arity:   -3, Keys: KeyAt(1, RW|Delete), Member: 2, Flags: Write | Fast, Run: runSRem,
	},
	{
		Name: "SMOVE", Syntax: "source destination member",
		Summary: "Move a member from one set to another.",
		Arity:   4, Keys: moveKeys, Member: 3, Flags: Write | Fast, Run: runSMove, Events: sMoveEvents,
	},
	{
		Name: "SCARD", Syntax: "key",
		Summary: "Count the members.",
		Arity:   2, Keys: KeyAt(1, RO), Flags: ReadOnly | Fast, Run: readingSet(sCard),
	},
	{
		Name: "SISMEMBER", Syntax: "key member",
		Summary: "Tell whether a set has a member.",
		Arity:   3, Keys: KeyAt(1, RO), Member: 2, Flags: ReadOnly | Fast, Run: readingSet(sIsMember),
	},
	{
		Name: "SMISMEMBER", Syntax: "key member [member ...]",
		Summary: "Tell for each of several members whether a set has it.",
		Arity:   -3, Keys: KeyAt(1, RO|Access), Member: 2, Flags: ReadOnly | Fast, Run: readingSet(sMIsMember),
	},
	{
		Name: "SMEMBERS", Syntax: "key",
		Summary: "Return every member.",
		Arity:   2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: runSMembers,
	},
	{
		Name: "SRANDMEMBER", Syntax: "key [count]",
		Summary: "Return members chosen at random.",
		Arity:   -2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: runSRandMember,
	},
	{
		Name: "SPOP", Syntax: "key [count]",
		Summary: "Take members chosen at random.",
		Arity:   -2, Keys: KeyAt(1, RW|Access|Delete), Flags: Write | Fast, Run: runSPop,
	},
	{
		Name: "SINTER", Syntax: "key [key ...]",
		Summary: "Return the members that all the sets have.",
		Arity:   -2, Keys: KeyRange(1, -1, 1, RO|Access), Flags: ReadOnly, Run: listingSets(set.Intersection),
	},
	{
		Name: "SINTERCARD", Syntax: "numkeys key [key ...] [LIMIT limit]",
		Summary: "Count the members that all the sets have.",
		Arity:   -3, Keys: KeysCounted(1, 1, RO|Access), Flags: ReadOnly, Run: runSInterCard,
	},
	{
		Name: "SINTERSTORE", Syntax: "destination key [key ...]",
		Summary: "Store the result of SINTER, and count its members.",
		Arity:   -3, Keys: storedSetKeys, Flags: Write | DenyOOM, Run: storingSets(set.Intersection),
	},
	{
		Name: "SUNION", Syntax: "key [key ...]",
		Summary: "Return the members that any of the sets has.",
		Arity:   -2, Keys: KeyRange(1, -1, 1, RO|Access), Flags: ReadOnly | Builds, Run: listingSets(set.Union),
	},
	{
		Name: "SUNIONSTORE", Syntax: "destination key [key ...]",
		Summary: "Store the result of SUNION, and count its members.",
		Arity:   -3, Keys: storedSetKeys, Flags: Write | DenyOOM, Run: storingSets(set.Union),
	},
	{
		Name: "SDIFF", Syntax: "key [key ...]",
		Summary: "Return the members that only the first set has.",
		Arity:   -2, Keys: KeyRange(1, -1, 1, RO|Access), Flags: ReadOnly | Builds, Run: listingSets(set.Difference),
	},
	{
		Name: "SDIFFSTORE", Syntax: "destination key [key ...]",
		Summary: "Store the result of SDIFF, and count its members.",
		Arity:   -3, Keys: storedSetKeys, Flags: Write | DenyOOM, Run: storingSets(set.Difference),
	},
}

var storedSetKeys = KeyAt(1, OW|Update).And(KeyRange(2, -1, 1, RO|Access))

var (
	errTooManyKeys   = errors.New("ERR Number of keys can't be greater than number of args")
	errNegativeLimit = errors.New("ERR LIMIT can't be negative")
)

// readingSet makes a handler of a reply that can fail only by the key's type.
func readingSet(reply func(set.Set, resp.Args, *resp.Writer)) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		s, err := tx.Set(args[1])
		if err == nil {
			reply(s, args, w)
		}
		return err
	}
}

func sCard(s set.Set, _ resp.Args, w *resp.Writer) { w.Int(s.Len()) }

func sIsMember(s set.Set, args resp.Args, w *resp.Writer) { w.Flag(s.Has(args[2])) }

func sMIsMember(s set.Set, args resp.Args, w *resp.Writer) {
	w.Array(len(args) - 2)
	s.HasEach(args[2:], func(_ int, has bool) { w.Flag(has) })
}

func runSMembers(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	s, err := tx.Set(args[1])
	if err == nil {
		writeSet(tx, s, w)
	}
	return err
}

func writeSet(tx *keyspace.Tx, s set.Set, w *resp.Writer) {
	expectReads(tx, s.Len())
	w.Set(s.Len())
	for member := range s.All {
		w.Bulk(member)
	}
}

func runSAdd(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	s, err := tx.EditSet(args[1])
	if err == nil {
		expectWork(tx, len(args))
		w.Int(s.Add(args[2:]...))
	}
	return err
}

func runSRem(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	s, err := tx.EditSet(args[1])
	if err == nil {
		expectWork(tx, len(args))
		w.Int(s.Delete(args[2:]...))
	}
	return err
}

func runSMove(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	source, err := tx.EditSet(args[1])
	if err != nil || !source.Exists() {
		w.Flag(false)
		return err
	}
	destination, err := tx.EditSet(args[2])
	switch {
	case err != nil:
		return err
	case source == destination:
		w.Flag(source.Has(args[3]))
	case source.Delete(args[3]) == 0:
		w.Flag(false)
	default:
		destination.Add(args[3])
		w.Flag(true)
	}
	return nil
}

func runSRandMember(tx *keyspace.Tx, args resp.Args, w *resp.Writer) (err error) {
	count, counted := 0, len(args) > 2
	if len(args) > 3 {
		return errSyntax
	}
	if counted {
		if count, _, err = parseSample(args[2:], ""); err != nil {
			return err
		}
	}
	s, err := tx.Set(args[1])
	var room set.Digits
	write := func(h set.Handle) { w.Bulk(s.Text(h, &room)) }
	switch {
	case err != nil:
		return err
	case counted:
		return population[set.Handle]{s.Len(), s.Handles, s.Random}.writeSample(tx, w, count, false, write)
	case s.Exists():
		write(s.Random())
	default:
		w.Null()
	}
	return nil
}

func runSPop(tx *keyspace.Tx, args resp.Args, w *resp.Writer) (err error) {
	count, counted := 1, len(args) > 2
	if len(args) > 3 {
		return errSyntax
	}
	if counted {
		if count, err = parseCount(args[2]); err != nil {
			return err
		}
	}
	s, err := tx.EditSet(args[1])
	switch {
	case err != nil:
		return err
	case counted && count >= s.Len():
		writeSet(tx, s, w)
		if err = keepsReply(tx, w); err == nil {
			tx.Delete(args[1])
		}
	case counted:
		if err = affordPop(tx, s, count, w); err == nil {
			w.Set(count)
			popMembers(tx, s, count, w)
		}
	case s.Exists():
		popMembers(tx, s, 1, w)
	default:
		w.Null()
	}
	return err
}

// affordPop makes room for the reply first, since members leave as they are written.
func affordPop(tx *keyspace.Tx, s set.Set, count int, w *resp.Writer) error {
	const few, samples, logCopies = 64, 16, 4
	if count <= few {
		return nil
	}
	size := tx.Footprint(s.Record(), samples) / s.Len() * count
	if size > 1<<20 {
		w.Grow(size)
	}
	return cmp.Or(keepsReply(tx, w), affordScratch(logCopies*size))
}

// popMembers removes members at random, and logs that as the removal of those it chose.
func popMembers(tx *keyspace.Tx, s set.Set, count int, w *resp.Writer) {
	expectWork(tx, count)
	tx.Outcome([]byte("SREM"), s.Key())
	s.Pop(count, func(member []byte) {
		w.Bulk(member)
		tx.Outcome(member)
	})
}

// operands is room for the sets of most commands, so that they need not allocate.
type operands [8]set.Set

// open returns the sets at keys, which op is about to combine.
func (room *operands) open(tx *keyspace.Tx, keys resp.Args, op set.Operation) ([]set.Set, error) {
	sets := room[:0]
	for _, key := range keys {
		s, err := tx.Set(key)
		if err != nil {
			return nil, err
		}
		sets = append(sets, s)
	}
	expectReads(tx, op.Cost(sets))
	return sets, nil
}

// listingSets makes a handler that replies with the result of op.
func listingSets(op set.Operation) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		sets, err := new(operands).open(tx, args[1:], op)
		if err != nil {
			return err
		}
		mark, count := w.Len(), 0
		op.Each(sets, func(member []byte) bool {
			w.Bulk(member)
			count++
			return true
		})
		w.Insert(mark, func() { w.Set(count) })
		return nil
	}
}

// storingSets makes a handler that replaces its first key by the result of op on the others.
func storingSets(op set.Operation) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		sets, err := new(operands).open(tx, args[2:], op)
		if err != nil {
			return err
		}
		result := set.Of(tx.Scratch(object.Set))
		op.Fill(result, sets)
		w.Int(result.Len())
		tx.Store(args[1], result.Object, object.Never)
		return nil
	}
}

func runSInterCard(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	n, err := parseIntIn(args[1], 1, math.MaxInt, errNumKeys)
	if err != nil {
		return err
	}
	if n > len(args)-2 {
		return errTooManyKeys
	}
	limit := 0
	for options := args[2+n:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !is(options[0], "limit") {
			return errSyntax
		}
		if limit, err = parseIntIn(options[1], 0, math.MaxInt, errNegativeLimit); err != nil {
			return err
		}
	}
	sets, err := new(operands).open(tx, args[2:2+n], set.Intersection)
	if err != nil {
		return err
	}
	count := 0
	set.Intersection.Each(sets, func([]byte) bool {
		count++
		return count != limit
	})
	w.Int(count)
	return nil
}

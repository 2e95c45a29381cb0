package command

import (
	"errors"
	"math"
	"strconv"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var counterCommands = []Command{
	{
		Name: "INCR", Syntax: "key",
		Summary: "Add one to an integer.",
		Arity:   2, Keys: KeyAt(1, RW|Access|Update), Flags: Write | DenyOOM | Fast, Run: runIncr, Events: event("incrby"),
	},
	{
		Name: "DECR", Syntax: "key",
		Summary: "Subtract one from an integer.",
		Arity:   2, Keys: KeyAt(1, RW|Access|Update), Flags: Write | DenyOOM | Fast, Run: runDecr, Events: event("incrby"),
	},
	{
		Name: "INCRBY", Syntax: "key increment",
		Summary: "Add to an integer.",
		Arity:   3, Keys: KeyAt(1, RW|Access|Update), Flags: Write | DenyOOM | Fast, Run: runIncrBy,
	},
	{
		Name: "DECRBY", Syntax: "key decrement",
		Summary: "Subtract from an integer.",
		Arity:   3, Keys: KeyAt(1, RW|Access|Update), Flags: Write | DenyOOM | Fast, Run: runDecrBy, Events: event("incrby"),
	},
	{
		Name: "INCRBYFLOAT", Syntax: "key increment",
		Summary: "Add to a decimal number.",
		Arity:   3, Keys: KeyAt(1, RW|Access|Update), Flags: Write | DenyOOM | Fast, Run: runIncrByFloat, Relay: relayString,
	},
	{
		Name:    "INCREX",
		Syntax:  "key [BYFLOAT increment|BYINT increment] [SATURATE] [LBOUND lowerbound] [UBOUND upperbound] [" + expirySyntax + "|PERSIST] [ENX]",
		Summary: "Add to a number within bounds and change when it expires; return the result and the amount added.",
		Arity:   -2, Keys: KeyAt(1, RW|Access|Update), Flags: Write | DenyOOM | Fast, Run: runIncrEx, Events: incrExEvents,
		Relay: relayString,
	},
}

var errDecrementOverflow = errors.New("ERR decrement would overflow")

func runIncr(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return increment(tx, args[1], 1, w)
}

func runDecr(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	return increment(tx, args[1], -1, w)
}

func runIncrBy(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	step, err := parseInt(args[2])
	if err != nil {
		return err
	}
	return increment(tx, args[1], step, w)
}

func runDecrBy(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	step, err := parseInt(args[2])
	if err != nil {
		return err
	}
	if step == math.MinInt64 {
		return errDecrementOverflow
	}
	return increment(tx, args[1], -step, w)
}

func increment(tx *keyspace.Tx, key []byte, step int64, w *resp.Writer) error {
	o, n, err := editInteger(tx, key)
	if err != nil {
		return err
	}
	if n, err = addInts(n, step); err != nil {
		return err
	}
	storeInteger(o, n)
	w.Int64(n)
	return nil
}

func runIncrByFloat(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	o, n, err := editDecimal(tx, args[1])
	if err != nil {
		return err
	}
	step, ok := number.ParseExtended(args[2])
	if !ok {
		return errNotFloat
	}
	if n, ok = n.Add(step); !ok {
		return errNotFinite
	}
	storeDecimal(o, n)
	w.Bulk(o.Value())
	return nil
}

// editInteger opens a string that holds an integer. A missing key holds zero.
func editInteger(tx *keyspace.Tx, key []byte) (o *object.Object, n int64, err error) {
	if o, err = tx.Edit(key, object.String); err == nil && o.Exists() {
		n, err = parseInt(o.Value())
	}
	return o, n, err
}

// editDecimal opens a string that holds a number. A missing key holds zero.
func editDecimal(tx *keyspace.Tx, key []byte) (o *object.Object, n number.Extended, err error) {
	if o, err = tx.Edit(key, object.String); err != nil || !o.Exists() {
		return o, n, err
	}
	n, ok := number.ParseExtended(o.Value())
	if !ok {
		err = errNotFloat
	}
	return o, n, err
}

func storeInteger(o *object.Object, n int64) {
	var room [20]byte
	text := strconv.AppendInt(room[:0], n, 10)
	copy(o.Reform(object.Packed, len(text)), text)
}

func storeDecimal(o *object.Object, n number.Extended) {
	var room [64]byte
	text := n.Append(room[:0])
	copy(o.Reform(object.Packed, len(text)), text)
}

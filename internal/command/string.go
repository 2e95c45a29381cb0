package command

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var stringCommands = slices.Concat(getCommands, putCommands, counterCommands, substringCommands, digestCommands, lcsCommands)

var getCommands = []Command{
	{
		Name: "GET", Syntax: "key",
		Summary: "Return a string.",
		Arity:   2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Fast, Run: runGet,
	},
	{
		Name: "MGET", Syntax: "key [key ...]",
		Summary: "Return strings, with null for each key that is missing or of another type.",
		Arity:   -2, Keys: KeyRange(1, -1, 1, RO|Access), Flags: ReadOnly | Fast, Run: runMGet,
	},
	{
		Name: "GETDEL", Syntax: "key",
		Summary: "Return a string, and delete its key.",
		Arity:   2, Keys: KeyAt(1, RW|Access|Delete), Flags: Write | Fast, Run: runGetDel,
	},
	{
		Name: "GETEX", Syntax: "key [" + expirySyntax + "|PERSIST]",
		Summary: "Return a string, and change when it expires.",
		Arity:   -2, Keys: KeyAt(1, RW|Access|Update), Flags: Write | Fast, Run: runGetEx, Events: deadlineEvents, Relay: relayDeadline,
	},
	{
		Name: "STRLEN", Syntax: "key",
		Summary: "Return the length of a string.",
		Arity:   2, Keys: KeyAt(1, RO), Flags: ReadOnly | Fast, Run: runStrLen,
	},
}

func runGet(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	switch r := tx.Get(args[1]); {
	case !r.Exists():
		w.Null()
	case r.Type() != object.String:
		return keyspace.ErrWrongType
	default:
		writeValue(w, r)
	}
	return nil
}

// minLent is the length from which a value is sent from where it lies.
const minLent = 2 * arena.MinLoan

// writeValue writes a string. When memory is short it lends nothing, since a
// write to a key that is lent takes a copy.
func writeValue(w *resp.Writer, r object.Record) {
	if value := r.Value(); len(value) < minLent || w.Lender == nil || arena.Cramped() {
		w.Bulk(value)
	} else {
		w.Borrow(value, r.Lend())
	}
}

func runMGet(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	w.Array(len(args) - 1)
	for _, key := range args[1:] {
		if r := tx.Get(key); r.Exists() && r.Type() == object.String {
			writeValue(w, r)
		} else {
			w.Null()
		}
	}
	return nil
}

func runGetDel(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	err := cmp.Or(runGet(tx, args, w), keepsReply(tx, w))
	if err == nil {
		tx.Delete(args[1])
	}
	return err
}

func runGetEx(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var opts stringOptions
	if err := opts.parse(args[2:], optExpiry|optPersist, repeatable); err != nil {
		return err
	}
	if err := runGet(tx, args, w); err != nil || !tx.Peek(args[1]).Exists() {
		return err
	}
	deadline, err := opts.deadline(tx, "getex")
	if err != nil {
		return err
	}
	o, err := tx.Edit(args[1], object.String)
	opts.applyDeadline(tx, o, deadline)
	return err
}

func runStrLen(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	value, _, err := tx.String(args[1])
	w.Int(len(value))
	return err
}

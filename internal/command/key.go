package command

import (
	"bytes"
	"errors"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var keyCommands = []Command{
	{
		Name: "DEL", Syntax: "key [key ...]",
		Summary: "Delete keys, and count those that existed.",
		Arity:   -2, Keys: KeyRange(1, -1, 1, RM|Delete), Flags: Write | Brief, Run: countingKeys((*keyspace.Tx).Delete),
	},
	{
		Name: "UNLINK", Syntax: "key [key ...]",
		Summary: "Delete keys without waiting for their memory to be freed.",
		Arity:   -2, Keys: KeyRange(1, -1, 1, RM|Delete), Flags: Write | Fast, Run: countingKeys((*keyspace.Tx).Unlink),
	},
	{
		Name: "EXISTS", Syntax: "key [key ...]",
		Summary: "Count the given keys that exist.",
		Arity:   -2, Keys: KeyRange(1, -1, 1, RO), Flags: ReadOnly | Fast,
		Run: countingKeys(func(tx *keyspace.Tx, key []byte) bool { return tx.Inspect(key).Exists() }),
	},
	{
		Name: "TOUCH", Syntax: "key [key ...]",
		Summary: "Mark keys as just used, and count those that exist.",
		Arity:   -2, Keys: KeyRange(1, -1, 1, RO), Flags: ReadOnly | Fast,
		Run: countingKeys((*keyspace.Tx).Touch),
	},
	{
		Name: "TYPE", Syntax: "key",
		Summary: "Return the type of a key's value.",
		Arity:   2, Keys: KeyAt(1, RO), Flags: ReadOnly | Fast, Run: runType,
	},
	{
		Name: "RANDOMKEY", Summary: "Return a key chosen at random.",
		Arity: 1, Flags: ReadOnly | Stepwise | Brief, Run: runRandomKey,
	},
	{
		Name: "RENAME", Syntax: "key newkey",
		Summary: "Rename a key, replacing any that has the new name.",
		Arity:   3, Keys: KeyAt(1, RW|Access|Delete).And(KeyAt(2, OW|Update)), Flags: Write, Run: runRename,
		Events: arrivalEvents("rename_from", "rename_to"),
	},
	{
		Name: "RENAMENX", Syntax: "key newkey",
		Summary: "Rename a key unless the new name is taken.",
		Arity:   3, Keys: KeyAt(1, RW|Access|Delete).And(KeyAt(2, OW|Insert)), Flags: Write | Fast, Run: runRenameNX,
		Events: arrivalEvents("rename_from", "rename_to"),
	},
	{
		Name: "MOVE", Syntax: "key db",
		Summary: "Move a key to another database, unless it exists there.",
		Arity:   3, Keys: KeyAt(1, RW|Access|Update), Flags: Write | Fast, Run: runMove, Events: arrivalEvents("move_from", "move_to"),
	},
	{
		Name: "COPY", Syntax: "source destination [DB destination-db] [REPLACE]",
		Summary: "Copy a key's value and expiry to another key.",
		Arity:   -3, Keys: KeyAt(1, RO|Access).And(KeyAt(2, OW|Update)), Flags: Write | DenyOOM, Run: runCopy, Events: arrivalEvents("", "copy_to"),
	},
	objectCommand,
}

var errSameKey = errors.New("ERR source and destination objects are the same")

// countingKeys makes a handler that counts the keys for which act is true.
func countingKeys(act func(*keyspace.Tx, []byte) bool) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		count := 0
		for _, key := range args[1:] {
			if act(tx, key) {
				count++
			}
		}
		w.Int(count)
		return nil
	}
}

func runType(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	kind := object.None
	if r := tx.Inspect(args[1]); r.Exists() {
		kind = r.Type()
	}
	w.Status(kind.String())
	return nil
}

func runRandomKey(tx *keyspace.Tx, _ resp.Args, w *resp.Writer) error {
	return tx.RandomKey(w.BulkOrNull)
}

func runRename(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	_, err := renameKey(tx, args[1], args[2], true)
	w.OK()
	return err
}

func runRenameNX(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	renamed, err := renameKey(tx, args[1], args[2], false)
	w.Flag(renamed)
	return err
}

func renameKey(tx *keyspace.Tx, from, to []byte, replace bool) (renamed bool, err error) {
	o, err := tx.Edit(from, object.None)
	if !o.Exists() {
		return false, errNoSuchKey
	}
	if renamed = !bytes.Equal(from, to) && (replace || !tx.Peek(to).Exists()); renamed {
		tx.Store(to, o, o.Deadline())
		tx.NoteMove()
	}
	return renamed, err
}

// A key has the same shard in every database, so MOVE and COPY need no more locks.
func runMove(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	db, err := parseDB(args[2], tx.Databases())
	if err != nil {
		return err
	}
	if db == tx.DB() {
		return errSameKey
	}
	o, err := tx.Edit(args[1], object.None)
	defer tx.Select(tx.DB())
	tx.Select(db)
	movable := o.Exists() && !tx.Peek(args[1]).Exists()
	if w.Flag(movable); movable {
		tx.Store(args[1], o, o.Deadline())
		tx.NoteMove()
	}
	return err
}

func runCopy(tx *keyspace.Tx, args resp.Args, w *resp.Writer) (err error) {
	db, replace := tx.DB(), false
	for i := 3; i < len(args); i++ {
		switch {
		case is(args[i], "replace"):
			replace = true
		case is(args[i], "db") && i+1 < len(args):
			i++
			if db, err = parseDB(args[i], tx.Databases()); err != nil {
				return err
			}
		default:
			return errSyntax
		}
	}
	if db == tx.DB() && bytes.Equal(args[1], args[2]) {
		return errSameKey
	}
	source := tx.Get(args[1])
	defer tx.Select(tx.DB())
	tx.Select(db)
	copyable := source.Exists() && (replace || !tx.Peek(args[2]).Exists())
	if w.Flag(copyable); copyable {
		tx.Copy(args[2], source)
	}
	return nil
}

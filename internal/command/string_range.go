package command

import (
	"errors"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var substringCommands = []Command{
	{
		Name: "APPEND", Syntax: "key value",
		Summary: "Add bytes to the end of a string, and return its length.",
		Arity:   3, Keys: KeyAt(1, RW|Insert), Flags: Write | DenyOOM | Fast, Run: runAppend,
	},
	{
		Name: "SETRANGE", Syntax: "key offset value",
		Summary: "Overwrite part of a string, padding it with zero bytes, and return its length.",
		Arity:   4, Keys: KeyAt(1, RW|Update), Flags: Write | DenyOOM, Run: runSetRange,
	},
	{
		Name: "GETRANGE", Syntax: "key start end",
		Summary: "Return part of a string.",
		Arity:   4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Brief, Run: runGetRange,
	},
	{
		Name: "SUBSTR", Syntax: "key start end",
		Summary: "The old name of GETRANGE.",
		Arity:   4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Brief, Run: runGetRange,
	},
}

var (
	errStringSize = errors.New("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	errOffset     = errors.New("ERR offset is out of range")
)

func runAppend(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	o, err := tx.Patch(args[1])
	switch {
	case err != nil:
		return err
	case o.Exists():
		err = extendString(tx, o, int64(len(o.Value())), args[2])
	default:
		copy(o.Resize(len(args[2])), args[2])
	}
	w.Int(len(o.Value()))
	return err
}

func runSetRange(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	offset, err := parseInt(args[2])
	if err != nil {
		return err
	}
	if offset < 0 {
		return errOffset
	}
	o, err := tx.Patch(args[1])
	if err == nil && len(args[3]) > 0 {
		err = extendString(tx, o, offset, args[3])
	}
	w.Int(len(o.Value()))
	return err
}

// extendString is patchString for a patch that may end far beyond the string.
func extendString(tx *keyspace.Tx, o *object.Object, offset int64, patch []byte) error {
	if end := int(min(offset, math.MaxInt32)) + len(patch); end > len(o.Value()) && end <= o.Limits.StringSize {
		if err := afford(tx, end); err != nil {
			return err
		}
	}
	return patchString(o, offset, patch)
}

// patchString writes patch at offset, and fills any gap before it with zeros.
func patchString(o *object.Object, offset int64, patch []byte) error {
	if offset > int64(o.Limits.StringSize-len(patch)) {
		return errStringSize
	}
	copy(o.Patch(int(offset), int(offset)+len(patch)), patch)
	return nil
}

func runGetRange(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	start, err := parseInt(args[2])
	if err != nil {
		return err
	}
	end, err := parseInt(args[3])
	if err != nil {
		return err
	}
	value, _, err := tx.String(args[1])
	// Unlike a list's, a range that ends before the string starts has its first byte.
	if backwards := end < start && start < 0; !backwards {
		end = max(end, -int64(len(value)))
	}
	from, to := clampRange(start, end, len(value))
	w.Bulk(value[from:to])
	return err
}

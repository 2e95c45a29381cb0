package command

import (
	"bytes"
	"errors"
	"slices"

	"github.com/riffledb/riffle/internal/bitmap"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var (
	errBitFieldType     = errors.New("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
	errBitFieldOverflow = errors.New("ERR Invalid OVERFLOW type specified")
	errBitFieldReadOnly = errors.New("ERR BITFIELD_RO only supports the GET subcommand")
)

type bitFieldVerb int

const (
	bitFieldGet bitFieldVerb = iota
	bitFieldSet
	bitFieldIncrBy
	bitFieldOverflow
)

var (
	bitFieldVerbs    = []string{bitFieldGet: "get", bitFieldSet: "set", bitFieldIncrBy: "incrby", bitFieldOverflow: "overflow"}
	bitFieldOperands = []int{bitFieldGet: 2, bitFieldSet: 3, bitFieldIncrBy: 3, bitFieldOverflow: 1}
	overflowNames    = []string{bitmap.Wrap: "wrap", bitmap.Saturate: "sat", bitmap.Fail: "fail"}
)

// A bitFieldStep is one GET, SET or INCRBY.
type bitFieldStep struct {
	bitmap.Field
	verb     bitFieldVerb
	overflow bitmap.Overflow
	operand  int64
}

// parseBitFieldSteps appends to steps, and returns the length that the writes among them need.
func parseBitFieldSteps(tx *keyspace.Tx, args resp.Args, steps []bitFieldStep) (_ []bitFieldStep, size int, err error) {
	var step bitFieldStep
	for ; len(args) > 0; args = args[1+bitFieldOperands[step.verb]:] {
		if step.verb = bitFieldVerb(wordIndex(args[0], bitFieldVerbs...)); step.verb < 0 || len(args) <= bitFieldOperands[step.verb] {
			return nil, 0, errSyntax
		}
		if step.verb == bitFieldOverflow {
			if step.overflow = bitmap.Overflow(wordIndex(args[1], overflowNames...)); step.overflow < 0 {
				return nil, 0, errBitFieldOverflow
			}
			continue
		}
		if step.Field, err = parseBitField(tx, args[1], args[2]); err == nil && step.verb != bitFieldGet {
			step.operand, err = parseInt(args[3])
			size = max(size, step.End())
		}
		if err != nil {
			return nil, 0, err
		}
		steps = append(steps, step)
	}
	return steps, size, nil
}

func parseBitField(tx *keyspace.Tx, encoding, offset []byte) (f bitmap.Field, err error) {
	if len(encoding) == 0 || encoding[0] != 'i' && encoding[0] != 'u' {
		return f, errBitFieldType
	}
	widest, unit := 63, 1
	if f.Signed = encoding[0] == 'i'; f.Signed {
		widest = 64
	}
	if f.Width, err = parseIntIn(encoding[1:], 1, widest, errBitFieldType); err != nil {
		return f, err
	}
	if len(offset) > 0 && offset[0] == '#' {
		offset, unit = offset[1:], f.Width
	}
	f.Offset, err = parseBitOffset(tx, offset, unit)
	return f, err
}

func bitField(mayWrite bool) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		var room [4]bitFieldStep
		steps, size, err := parseBitFieldSteps(tx, args[2:], room[:0])
		var o *object.Object
		var grew bool
		switch {
		case err != nil:
		case size == 0:
			o, err = tx.Read(args[1], object.String)
		case mayWrite:
			o, grew, err = editBitmap(tx, args[1], size)
		default:
			err = errBitFieldReadOnly
		}
		w.Array(len(steps))
		for i := 0; i < len(steps) && err == nil; i++ {
			err = steps[i].run(tx, o, grew, w)
		}
		return err
	}
}

func (s *bitFieldStep) run(tx *keyspace.Tx, o *object.Object, grew bool, w *resp.Writer) error {
	reply := s.Get(o.Value())
	var n int64
	var fits bool
	switch s.verb {
	case bitFieldSet:
		n, fits = s.Fit(s.operand, s.overflow)
	case bitFieldIncrBy:
		n, fits = s.Add(reply, s.operand, s.overflow)
		reply = n
	default:
		w.Int64(reply)
		return nil
	}
	if !fits {
		w.Null()
		return nil
	}
	w.Int64(reply)
	var window bitmap.Window
	at, patch := s.Offset/8, s.Patch(o.Value(), n, &window)
	differs := !bytes.HasPrefix(o.Value()[at:], patch)
	if differs || grew {
		tx.Notify(o, "setbit")
	}
	if differs {
		return patchString(o, int64(at), patch)
	}
	return nil
}

// bitFieldWrites reports whether any of the steps may be a write.
func bitFieldWrites(steps resp.Args) bool {
	return slices.ContainsFunc(steps, func(arg []byte) bool { return is(arg, "set") || is(arg, "incrby") })
}

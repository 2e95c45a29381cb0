package command

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/riffledb/riffle/internal/bitmap"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var bitmapCommands = []Command{
	{
		Name: "SETBIT", Syntax: "key offset value",
		Summary: "Set or clear a bit of a string, and return what it was.",
		Arity:   4, Keys: KeyAt(1, RW|Access|Update), Flags: Write | DenyOOM | Brief, Run: runSetBit, Events: noEvent,
	},
	{
		Name: "GETBIT", Syntax: "key offset",
		Summary: "Return a bit of a string.",
		Arity:   3, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Fast, Run: runGetBit,
	},
	{
		Name: "BITCOUNT", Syntax: "key [start end [BYTE|BIT]]",
		Summary: "Count the set bits in a string, or in part of it.",
		Arity:   -2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: runBitCount,
	},
	{
		Name: "BITPOS", Syntax: "key bit [start [end [BYTE|BIT]]]",
		Summary: "Find the first set or clear bit in a string, or in part of it.",
		Arity:   -3, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: runBitPos,
	},
	{
		Name: "BITOP", Syntax: "<AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE> destkey key [key ...]",
		Summary: "Combine strings bit by bit, store the result and return its length.",
		Arity:   -4, Keys: KeyAt(2, OW|Update).And(KeyRange(3, -1, 1, RO|Access)), Flags: Write | DenyOOM, Run: runBitOp, Events: bitOpEvents,
	},
	{
		Name:    "BITFIELD",
		Syntax:  "key [<GET encoding offset|SET encoding offset value|INCRBY encoding offset increment|OVERFLOW <WRAP|SAT|FAIL>> ...]",
		Summary: "Read, write and add to integers of any width at any bit of a string.",
		Arity:   -2, Keys: KeyAt(1, RW|Access|Update|VariableFlags), Flags: Write | DenyOOM | Brief, Run: bitField(true), Events: noEvent,
	},
	{
		Name: "BITFIELD_RO", Syntax: "key [GET encoding offset ...]",
		Summary: "Read integers of any width at any bit of a string.",
		Arity:   -2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Fast, Run: bitField(false),
	},
}

var (
	errBitOffset = errors.New("ERR bit offset is not an integer or out of range")
	errBitValue  = errors.New("ERR bit is not an integer or out of range")
	errBitSought = errors.New("ERR The bit argument must be 1 or 0.")
	errBitOpNot  = errors.New("ERR BITOP NOT must be called with a single source key.")
)

// expectByteWork yields before a pass over more bytes than take a moment.
func expectByteWork(tx *keyspace.Tx, size int) {
	if size > 4<<20 {
		tx.Yield()
	}
}

// parseBitOffset parses a number of units of the given width, and returns it in bits.
func parseBitOffset(tx *keyspace.Tx, arg []byte, width int) (int, error) {
	n, err := parseIntIn(arg, 0, math.MaxInt/64, errBitOffset)
	if n*width/8 >= tx.Limits().StringSize {
		return 0, errBitOffset
	}
	return n * width, err
}

// editBitmap opens a string, and pads it with zeros to at least size bytes.
func editBitmap(tx *keyspace.Tx, key []byte, size int) (o *object.Object, grew bool, err error) {
	o, err = tx.Patch(key)
	growth := size - len(o.Value())
	if err == nil && (growth > 0 || o.Form() != object.Patched) {
		expectByteWork(tx, growth)
		err = extendString(tx, o, int64(size), nil)
	}
	return o, growth > 0, err
}

func runSetBit(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	at, err := parseBitOffset(tx, args[2], 1)
	if err != nil {
		return err
	}
	bit, err := parseIntIn(args[3], 0, 1, errBitValue)
	if err != nil {
		return err
	}
	o, grew, err := editBitmap(tx, args[1], at/8+1)
	if err != nil {
		return err
	}
	was := bitmap.Bit(o.Value(), at)
	if w.Flag(was); grew || was != (bit == 1) {
		tx.Notify(o, "setbit")
	}
	if was == (bit == 1) {
		return nil
	}
	return patchString(o, int64(at/8), []byte{o.Value()[at/8] ^ bitmap.Mask(at)})
}

func runGetBit(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	at, err := parseBitOffset(tx, args[2], 1)
	if err != nil {
		return err
	}
	value, _, err := tx.String(args[1])
	w.Flag(bitmap.Bit(value, at))
	return err
}

// A bitRange is inclusive indexes of bytes or bits, as a command gave them.
type bitRange struct {
	start, end int64
	unit       int // In bits.
}

// parseBitRange parses [start [end [BYTE|BIT]]]. If both end and the unit are
// bad, Redis's commands differ in which they blame.
func parseBitRange(args resp.Args, blameUnit bool) (r bitRange, err error) {
	r = bitRange{end: -1, unit: 8}
	if len(args) > 3 {
		return r, errSyntax
	}
	if len(args) > 0 {
		if r.start, err = parseInt(args[0]); err != nil {
			return r, err
		}
	}
	if len(args) > 1 {
		r.end, err = parseInt(args[1])
	}
	switch {
	case len(args) < 3 || is(args[2], "byte"):
	case is(args[2], "bit"):
		r.unit = 1
	case err == nil || blameUnit:
		err = errSyntax
	}
	return r, err
}

// within returns the half-open range of bits that r selects in value. A range
// that ends before the string starts has its first unit.
func (r bitRange) within(value []byte) (from, to int) {
	units := len(value) * 8 / r.unit
	from, to = clampRange(r.start, max(r.end, -int64(units)), units)
	return from * r.unit, to * r.unit
}

func runBitCount(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	if len(args) == 3 {
		return errSyntax
	}
	r, err := parseBitRange(args[2:], false)
	if err != nil {
		return err
	}
	value, _, err := tx.String(args[1])
	from, to := r.within(value)
	if r.end < r.start && r.start < 0 {
		to = from
	}
	expectByteWork(tx, (to-from)/8)
	w.Int(bitmap.Count(value, from, to))
	return err
}

func runBitPos(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	bit, err := parseInt(args[2])
	if err != nil {
		return err
	}
	if bit != 0 && bit != 1 {
		return errBitSought
	}
	r, err := parseBitRange(args[3:], true)
	if err != nil {
		return err
	}
	value, found, err := tx.String(args[1])
	from, to := r.within(value)
	expectByteWork(tx, (to-from)/8)
	at := bitmap.Index(value, bit == 1, from, to)
	if openEnded := len(args) < 5 && from < to; at < 0 && bit == 0 && (openEnded || !found) {
		at = to // Zeros follow the string.
	}
	w.Int(at)
	return err
}

var bitOperators = []string{
	bitmap.And: "and", bitmap.Or: "or", bitmap.Xor: "xor", bitmap.Not: "not",
	bitmap.Diff: "diff", bitmap.Diff1: "diff1", bitmap.AndOr: "andor", bitmap.One: "one",
}

func parseBitOperator(arg []byte, sources int) (bitmap.Operator, error) {
	op := bitmap.Operator(wordIndex(arg, bitOperators...))
	switch {
	case op < 0:
		return op, errSyntax
	case op == bitmap.Not && sources > 1:
		return op, errBitOpNot
	case (op == bitmap.Diff || op == bitmap.Diff1 || op == bitmap.AndOr) && sources < 2:
		return op, fmt.Errorf("ERR BITOP %s must be called with at least two source keys.", strings.ToUpper(bitOperators[op]))
	}
	return op, nil
}

func runBitOp(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	target, keys := args[2], args[3:]
	op, err := parseBitOperator(args[1], len(keys))
	if err != nil {
		return err
	}
	sources, size := make([][]byte, len(keys)), 0
	var former []byte // The target's value, if that is a source too.
	for i, key := range keys {
		if sources[i], _, err = tx.String(key); err != nil {
			return err
		}
		size = max(size, len(sources[i]))
		expectByteWork(tx, size*len(keys))
		if bytes.Equal(key, target) {
			if former == nil {
				former = bytes.Clone(sources[i])
			}
			sources[i] = former
		}
	}
	tx.Delete(target)
	if w.Int(size); size == 0 {
		return nil
	}
	o, err := tx.Edit(target, object.String)
	op.Apply(o.Reform(object.Patched, size), sources)
	return err
}

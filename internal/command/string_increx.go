package command

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var (
	errInfiniteByFloat = errors.New("ERR BYFLOAT increment cannot be Infinity")
	errInfiniteValue   = errors.New("ERR value cannot be Infinity")
	errCrossedBounds   = errors.New("ERR LBOUND can't be greater than UBOUND")
	errLoneENX         = errors.New("ERR ENX flag requires an expiration")
	errAppliedOverflow = errors.New("ERR applied increment would overflow")
	errAppliedInfinity = errors.New("ERR applied increment would be Infinity")
)

// An arithmetic is what INCREX needs of a kind of number.
type arithmetic[N any] struct {
	step, lowest, highest N // The defaults.
	parse                 func([]byte) (N, bool)
	unparsable            string // What is wrong with a text that parse refuses.
	infinite              func(N) bool
	compare               func(a, b N) int
	add, subtract         func(a, b N) (result N, representable bool)
	errDifference         error
	edit                  func(*keyspace.Tx, []byte) (*object.Object, N, error)
	store                 func(*object.Object, N)
	write                 func(*resp.Writer, N)
}

var integerArithmetic = arithmetic[int64]{
	step: 1, lowest: math.MinInt64, highest: math.MaxInt64,
	parse: number.ParseInt, unparsable: "is not an integer or out of range",
	infinite:      func(int64) bool { return false },
	compare:       cmp.Compare[int64],
	add:           func(a, b int64) (int64, bool) { sum, err := addInts(a, b); return sum, err == nil },
	subtract:      func(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) },
	errDifference: errAppliedOverflow,
	edit:          editInteger, store: storeInteger, write: (*resp.Writer).Int64,
}

var decimalArithmetic = arithmetic[number.Extended]{
	lowest: number.MaxExtended.Neg(), highest: number.MaxExtended,
	parse: number.ParseExtended, unparsable: "is not a valid float",
	infinite:      number.Extended.IsInf,
	compare:       number.Extended.Cmp,
	add:           number.Extended.Add,
	subtract:      func(a, b number.Extended) (number.Extended, bool) { return a.Add(b.Neg()) },
	errDifference: errAppliedInfinity,
	edit:          editDecimal, store: storeDecimal, write: (*resp.Writer).Extended,
}

func runIncrEx(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var opts stringOptions
	malformed := opts.parse(args[2:], optBy|optLBound|optUBound|optSaturate|optExpiry|optPersist|optENX, onceEach)
	if opts.has(optByFloat) {
		return decimalArithmetic.incrEx(tx, args[1], opts, malformed, w)
	}
	return integerArithmetic.incrEx(tx, args[1], opts, malformed, w)
}

// incrEx reports a bad increment rather than a malformed option after it, as Redis does.
func (a *arithmetic[N]) incrEx(tx *keyspace.Tx, key []byte, opts stringOptions, malformed error, w *resp.Writer) error {
	step, errStep := a.operand(&opts, "Increment", optBy, stepOperand, a.step)
	if a.infinite(step) {
		errStep = errInfiniteByFloat
	}
	low, errLow := a.operand(&opts, "LBOUND", optLBound, lowOperand, a.lowest)
	high, errHigh := a.operand(&opts, "UBOUND", optUBound, highOperand, a.highest)
	if err := cmp.Or(errStep, malformed, errLow, errHigh); err != nil {
		return err
	}
	if a.compare(low, high) > 0 {
		return errCrossedBounds
	}
	if opts.has(optENX) && !opts.has(optExpiry) {
		return errLoneENX
	}
	deadline, err := opts.deadline(tx, "increx")
	if err != nil {
		return err
	}
	o, old, err := a.edit(tx, key)
	if err != nil {
		return err
	}
	if a.infinite(old) {
		return errInfiniteValue
	}
	n, within := a.addWithin(old, step, low, high)
	if !within && !opts.has(optSaturate) {
		var zero N
		a.reply(w, old, zero)
		return nil
	}
	applied, ok := a.subtract(n, old)
	if !ok {
		return a.errDifference
	}
	a.store(o, n)
	opts.applyDeadline(tx, o, deadline)
	a.reply(w, n, applied)
	return nil
}

func (a *arithmetic[N]) operand(opts *stringOptions, name string, option stringOption, at operand, otherwise N) (N, error) {
	if !opts.has(option) {
		return otherwise, nil
	}
	n, ok := a.parse(opts.operands[at])
	if !ok {
		return n, fmt.Errorf("ERR %s %s", name, a.unparsable)
	}
	return n, nil
}

// addWithin returns n+step if that lies from low to high, and else the nearer bound.
func (a *arithmetic[N]) addWithin(n, step, low, high N) (sum N, within bool) {
	var zero N
	switch sum, ok := a.add(n, step); {
	case ok && a.compare(sum, high) > 0, !ok && a.compare(step, zero) > 0:
		return high, false
	case !ok || a.compare(sum, low) < 0:
		return low, false
	default:
		return sum, true
	}
}

func (a *arithmetic[N]) reply(w *resp.Writer, value, applied N) {
	w.Array(2)
	a.write(w, value)
	a.write(w, applied)
}

package command

import (
	"errors"
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/zset"
)

var errWeight = errors.New("ERR weight value is not a float")

// A zOperation combines sets. Its value is the name of the command that replies with the result.
type zOperation string

const (
	zUnion zOperation = "zunion"
	zInter zOperation = "zinter"
	zDiff  zOperation = "zdiff"
)

// openZInputs opens the keys that follow their number, and returns the arguments after them.
func openZInputs(tx *keyspace.Tx, args resp.Args, command string) (inputs []zset.Input, options resp.Args, err error) {
	n, err := parseInt(args[0])
	switch {
	case err != nil:
		return nil, nil, err
	case n < 1:
		return nil, nil, fmt.Errorf("ERR at least 1 input key is needed for '%s' command", command)
	case n >= int64(len(args)):
		return nil, nil, errSyntax
	}
	inputs = make([]zset.Input, n)
	for i, key := range args[1 : 1+n] {
		o, err := tx.Read(key, object.ZSet)
		if err != nil && o.Type() != object.Set {
			return nil, nil, err
		}
		inputs[i] = zset.Input{Object: o, Weight: 1}
	}
	return inputs, args[1+n:], nil
}

// apply returns the result of op as a scratch value. args start with the number of keys.
func (op zOperation) apply(tx *keyspace.Tx, args resp.Args, storing bool) (z zset.ZSet, withScores bool, err error) {
	command := string(op)
	if storing {
		command += "store"
	}
	inputs, options, err := openZInputs(tx, args, command)
	how := zset.Sum
	for err == nil && len(options) > 0 {
		switch option, values := options[0], options[1:]; {
		case is(option, "withscores") && !storing:
			withScores, options = true, values
		case is(option, "weights") && op != zDiff && len(values) >= len(inputs):
			err, options = parseWeights(inputs, values), values[len(inputs):]
		case is(option, "aggregate") && op != zDiff && len(values) > 0:
			how, err = parseAggregate(values[0])
			options = values[1:]
		default:
			err = errSyntax
		}
	}
	if err != nil {
		return z, false, err
	}
	cost := op.cost(inputs)
	if err := affordElements(cost); err != nil {
		return z, false, err
	}
	expectWork(tx, cost)
	switch z = zset.Of(tx.Scratch(object.ZSet)); op {
	case zUnion:
		z.Union(inputs, how)
	case zInter:
		z.Intersection(inputs, how)
	case zDiff:
		z.Difference(inputs)
	}
	return z, withScores, nil
}

// cost bounds the number of members that op visits or looks up.
func (op zOperation) cost(inputs []zset.Input) (total int) {
	smallest := math.MaxInt
	for _, in := range inputs {
		total, smallest = total+in.Len(), min(smallest, in.Len())
	}
	switch op {
	case zInter:
		return smallest * len(inputs)
	case zDiff:
		return min(total, inputs[0].Len()*len(inputs))
	}
	return total
}

func parseWeights(inputs []zset.Input, args resp.Args) error {
	for i := range inputs {
		weight, ok := number.ParseFloat(args[i])
		if !ok {
			return errWeight
		}
		inputs[i].Weight = weight
	}
	return nil
}

func parseAggregate(arg []byte) (zset.Aggregate, error) {
	for how, name := range [...]string{zset.Sum: "sum", zset.Min: "min", zset.Max: "max", zset.Tally: "count"} {
		if is(arg, name) {
			return zset.Aggregate(how), nil
		}
	}
	return 0, errSyntax
}

func (op zOperation) read(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	z, withScores, err := op.apply(tx, args[1:], false)
	if err == nil {
		writeMembers(w, z, z.Whole(), fromLowest, withScores)
	}
	return err
}

func (op zOperation) store(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	z, _, err := op.apply(tx, args[2:], true)
	if err == nil {
		z.Pack()
		storeZSet(tx, args[1], z, w)
	}
	return err
}

func runZInterCard(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	inputs, options, err := openZInputs(tx, args[1:], "zintercard")
	limit := 0
	for ; err == nil && len(options) > 0; options = options[2:] {
		if len(options) < 2 || !is(options[0], "limit") {
			return errSyntax
		}
		limit, err = parseIntIn(options[1], 0, math.MaxInt, errNegativeLimit)
	}
	if err == nil {
		expectWork(tx, zInter.cost(inputs))
		w.Int(zset.CountCommon(inputs, limit))
	}
	return err
}

package command

import (
	"errors"
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/hash"
)

// The commands that set field deadlines take their options before or after FIELDS.

var (
	errFieldsTwice     = errors.New("ERR FIELDS keyword specified multiple times")
	errFieldsLacking   = errors.New("ERR missing FIELDS argument")
	errFieldsEmpty     = errors.New("ERR FIELDS requires at least numfields and one field argument")
	errFieldsShort     = errors.New("ERR wrong number of arguments")
	errNumFields       = errors.New("ERR Parameter `numFields` should be greater than 0")
	errInvalidFields   = errors.New("ERR invalid number of fields")
	errManyConditions  = errors.New("ERR Multiple condition flags specified")
	errManyPresences   = errors.New("ERR Only one of FXX or FNX arguments can be specified")
	errMissingLifetime = errors.New("ERR missing expire time")
)

func errUnknownArgument(arg []byte) error {
	return fmt.Errorf("ERR unknown argument: %s", quotableWhole(arg))
}

// cutFields splits args, which follow FIELDS, after a count and that many groups of width.
func cutFields(args resp.Args, width int, badCount error) (fields, rest resp.Args, err error) {
	count, err := parseIntIn(args[0], 1, math.MaxInt32, badCount)
	if err != nil {
		return nil, nil, err
	}
	if end := 1 + count*width; end <= len(args) {
		return args[1:end], args[end:], nil
	}
	return nil, nil, errFieldsShort
}

// parseFieldExpiry reads what follows the time in HEXPIRE and its kin.
func parseFieldExpiry(args resp.Args) (fields resp.Args, c expireCondition, err error) {
	var first expireCondition
	for len(args) > 0 && err == nil {
		arg := args[0]
		switch args = args[1:]; {
		case !is(arg, "fields"):
			if !c.add(arg) {
				err = errUnknownArgument(arg)
			} else if first == (expireCondition{}) {
				first = c
			}
		case fields != nil:
			err = errFieldsTwice
		case len(args) < 2:
			err = errFieldsEmpty
		default:
			fields, args, err = cutFields(args, 1, errNumFields)
		}
	}
	switch {
	case err != nil:
	case fields == nil:
		err = errFieldsLacking
	case c != first:
		err = errManyConditions
	}
	return fields, c, err
}

// A fieldSyntax is what tells the options of HGETEX from those of HSETEX.
type fieldSyntax struct {
	name string
	// width is the number of arguments for each field.
	width int
	// timeless is the lifetime that takes no operand, and stands for deadline.
	timeless      stringOption
	deadline      object.Deadline
	hasPresence   bool
	manyLifetimes error
}

var (
	hgetexSyntax = fieldSyntax{
		name: "hgetex", width: 1, timeless: optPersist, deadline: object.Never,
		manyLifetimes: errors.New("ERR Only one of EX, PX, EXAT, PXAT or PERSIST arguments can be specified"),
	}
	hsetexSyntax = fieldSyntax{
		name: "hsetex", width: 2, timeless: optKeepTTL, deadline: hash.KeepDeadline, hasPresence: true,
		manyLifetimes: errors.New("ERR Only one of EX, PX, EXAT, PXAT or KEEPTTL arguments can be specified"),
	}
)

// fieldOptions are what one call of HGETEX or HSETEX was given.
type fieldOptions struct {
	fields                resp.Args
	deadline              object.Deadline
	hasLifetime           bool
	onlyNew, onlyExisting bool
}

func (o *fieldOptions) parse(tx *keyspace.Tx, args resp.Args, syntax *fieldSyntax) (err error) {
	for len(args) > 0 && err == nil {
		arg := args[0]
		switch args = args[1:]; {
		case is(arg, "fields"):
			args, err = o.parseFields(args, syntax)
		case syntax.hasPresence && (is(arg, "fnx") || is(arg, "fxx")):
			if o.onlyNew || o.onlyExisting {
				return errManyPresences
			}
			o.onlyNew, o.onlyExisting = is(arg, "fnx"), is(arg, "fxx")
		default:
			args, err = o.parseLifetime(tx, arg, args, syntax)
		}
	}
	if err == nil && o.fields == nil {
		err = errFieldsLacking
	}
	return err
}

func (o *fieldOptions) parseFields(args resp.Args, syntax *fieldSyntax) (rest resp.Args, err error) {
	switch {
	case o.fields != nil:
		return nil, errFieldsTwice
	case len(args) == 0:
		return nil, errArity(syntax.name)
	}
	o.fields, rest, err = cutFields(args, syntax.width, errInvalidFields)
	return rest, err
}

func (o *fieldOptions) parseLifetime(tx *keyspace.Tx, name []byte, args resp.Args, syntax *fieldSyntax) (rest resp.Args, err error) {
	rule := findStringOption(name)
	switch {
	case rule == nil || rule.option&(optExpiry|syntax.timeless) == 0:
		return nil, errUnknownArgument(name)
	case o.hasLifetime:
		return nil, syntax.manyLifetimes
	case rule.option == syntax.timeless:
		o.deadline, o.hasLifetime = syntax.deadline, true
		return args, nil
	case len(args) == 0:
		return nil, errMissingLifetime
	}
	o.deadline, err = rule.option.scale().parseForField(tx, args[0], syntax.name)
	o.hasLifetime = true
	return args[1:], err
}

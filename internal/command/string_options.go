package command

import (
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

const (
	expirySyntax     = "EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds"
	comparisonSyntax = "IFEQ value|IFNE value|IFDEQ digest|IFDNE digest"
)

// A stringOption is one or more of the options that string commands share.
type stringOption uint32

const (
	optEX stringOption = 1 << iota
	optPX
	optEXAT
	optPXAT
	optKeepTTL
	optPersist
	optENX
	optNX
	optXX
	optIfEq
	optIfNe
	optIfDEq
	optIfDNe
	optGet
	optByInt
	optByFloat
	optLBound
	optUBound
	optSaturate

	optExpiry     = optEX | optPX | optEXAT | optPXAT
	optLifetime   = optExpiry | optKeepTTL | optPersist
	optPresence   = optNX | optXX
	optComparison = optIfEq | optIfNe | optIfDEq | optIfDNe
	optCondition  = optPresence | optComparison
	optBy         = optByInt | optByFloat
)

// An operand is the argument that follows an option.
type operand uint8

const (
	noOperand operand = iota
	timeOperand
	comparand
	stepOperand
	lowOperand
	highOperand
	operandCount
)

type stringOptionRule struct {
	name    string
	option  stringOption
	rivals  stringOption // Other options that must not come before it.
	operand operand
}

// The commonest come first.
var stringOptionRules = []stringOptionRule{
	{"ex", optEX, optLifetime, timeOperand},
	{"px", optPX, optLifetime, timeOperand},
	{"nx", optNX, optPresence, noOperand},
	{"xx", optXX, optPresence, noOperand},
	{"get", optGet, 0, noOperand},
	{"exat", optEXAT, optLifetime, timeOperand},
	{"pxat", optPXAT, optLifetime, timeOperand},
	{"keepttl", optKeepTTL, optLifetime, noOperand},
	{"persist", optPersist, optLifetime | optENX, noOperand},
	{"enx", optENX, optPersist, noOperand},
	{"ifeq", optIfEq, optCondition, comparand},
	{"ifne", optIfNe, optCondition, comparand},
	{"ifdeq", optIfDEq, optCondition, comparand},
	{"ifdne", optIfDNe, optCondition, comparand},
	{"byint", optByInt, optBy, stepOperand},
	{"byfloat", optByFloat, optBy, stepOperand},
	{"lbound", optLBound, 0, lowOperand},
	{"ubound", optUBound, 0, highOperand},
	{"saturate", optSaturate, 0, noOperand},
}

func findStringOption(name []byte) *stringOptionRule {
	for i := range stringOptionRules {
		if is(name, stringOptionRules[i].name) {
			return &stringOptionRules[i]
		}
	}
	return nil
}

// A repetition says whether a command takes the same option twice.
type repetition bool

const (
	repeatable repetition = true // The last operand counts.
	onceEach   repetition = false
)

// stringOptions are the options that one call was given.
type stringOptions struct {
	given    stringOption
	operands [operandCount][]byte
}

func (o *stringOptions) has(options stringOption) bool { return o.given&options != 0 }

func (o *stringOptions) parse(args resp.Args, allowed stringOption, repeats repetition) error {
	for i := 0; i < len(args); i++ {
		rule := findStringOption(args[i])
		if rule == nil || rule.option&allowed == 0 || o.has(rule.rivals&^rule.option) || repeats == onceEach && o.has(rule.option) {
			return errSyntax
		}
		if rule.operand != noOperand {
			if i++; i == len(args) {
				return errSyntax
			}
			o.operands[rule.operand] = args[i]
		}
		o.given |= rule.option
	}
	return nil
}

// deadline returns the deadline that the options of the named command ask for.
func (o *stringOptions) deadline(tx *keyspace.Tx, name string) (object.Deadline, error) {
	if !o.has(optExpiry) {
		return object.Never, nil
	}
	return o.given.scale().parsePositive(tx, o.operands[timeOperand], name)
}

// scale returns that of the one option of optExpiry that o includes.
func (o stringOption) scale() timeScale {
	return timeScale{inSeconds: o&(optEX|optEXAT) != 0, fromNow: o&(optEX|optPX) != 0}
}

// applyDeadline gives a key that exists the lifetime that the options ask for.
func (o *stringOptions) applyDeadline(tx *keyspace.Tx, key *object.Object, d object.Deadline) {
	switch expiring := key.Deadline() != object.Never; {
	case o.has(optPersist) && expiring:
		key.SetDeadline(object.Never)
	case o.has(optExpiry) && (!expiring || !o.has(optENX)):
		expireAt(tx, key, d)
	}
}

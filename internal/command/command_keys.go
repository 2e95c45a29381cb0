package command

import (
	"iter"

	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/resp"
)

// KeySpecs say which of a command's arguments are keys.
type KeySpecs []KeySpec

// A KeySpec describes one run of keys.
type KeySpec struct {
	// First is the index of the first key or, if Counted, of the number of keys.
	// It is zero if only Locate can tell.
	First int
	// Last is the index of the last key; -1 is the last argument.
	Last    int
	Step    int
	Counted bool
	Use     KeyUse
	// Keyword precedes the keys, and clients are told to seek it from First.
	Keyword string
	// Share, if set, tells clients that keys are the first 1/Share of those arguments.
	Share int
	// Locate finds keys that the fields above can only roughly describe.
	Locate func(args resp.Args) (first, end int)
}

// KeyUse says what a command does to a key, in the terms of Redis's key specs.
type KeyUse uint16

// A use is one of the first four, and any of the rest.
const (
	RO KeyUse = 1 << iota // Only read.
	RW                    // Read and written.
	OW                    // Overwritten.
	RM                    // Removed.
	Access
	Update
	Insert
	Delete
	VariableFlags
	Incomplete
	NotKey
)

// KeyAt declares a single key.
func KeyAt(index int, use KeyUse) KeySpecs { return KeyRange(index, index, 1, use) }

// KeyRange declares every step'th argument from first to last as a key.
func KeyRange(first, last, step int, use KeyUse) KeySpecs {
	return KeySpecs{{First: first, Last: last, Step: step, Use: use}}
}

// KeysCounted declares the keys that follow their number, step arguments apart.
// If that number is bad there are none, so a handler must check it first.
func KeysCounted(numberAt, step int, use KeyUse) KeySpecs {
	return KeySpecs{{First: numberAt, Step: step, Counted: true, Use: use}}
}

// And joins two declarations.
func (specs KeySpecs) And(more KeySpecs) KeySpecs { return append(specs, more...) }

// KeysIn yields the keys among args, which c must accept, with their declared uses.
func (c *Command) KeysIn(args resp.Args) iter.Seq2[[]byte, KeyUse] {
	return func(yield func([]byte, KeyUse) bool) {
		for i := range c.Keys {
			spec := &c.Keys[i]
			for k, end := spec.span(args); k < end; k += spec.Step {
				if !yield(args[k], spec.Use) {
					return
				}
			}
		}
	}
}

// movable reports whether the places of the keys depend on other arguments.
func (spec KeySpec) movable() bool { return spec.Counted || spec.Keyword != "" || spec.First == 0 }

// An optionShape is an option's name, in lower case, and how many arguments it takes.
type optionShape struct {
	name     string
	operands int
}

// keyAfter locates the key that follows the last use of an option, among the
// options that start at the given index.
func keyAfter(name string, start int, options ...optionShape) func(resp.Args) (first, end int) {
	return func(args resp.Args) (first, end int) {
		for i := start; i < len(args)-1; i++ {
			if is(args[i], name) {
				first, end = i+1, i+2
			}
			for _, option := range options {
				if is(args[i], option.name) {
					i += option.operands
					break
				}
			}
		}
		return first, end
	}
}

// span returns the indexes in args between which the keys lie.
func (spec *KeySpec) span(args resp.Args) (first, end int) {
	switch {
	case spec.Locate != nil:
		return spec.Locate(args)
	case spec.Counted:
		first = spec.First + 1
		n, ok := number.ParseInt(args[spec.First])
		if !ok || n < 0 || n > int64((len(args)-first+spec.Step-1)/spec.Step) {
			return first, first
		}
		return first, min(first+int(n)*spec.Step, len(args)) // The last key may lack its value.
	case spec.Last < 0:
		return spec.First, len(args) + spec.Last + 1
	}
	return spec.First, spec.Last + 1
}

// Package cjson is Lua's cjson library, which reads and writes JSON.
package cjson

import (
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/lua"
)

// maxDepth bounds nesting, whatever a script sets.
const maxDepth = 4000

// arrayMark is the field of a metatable that makes a table encode as an array.
const arrayMark = "__is_cjson_array"

// The values of a switch. Only encode_invalid_numbers takes the third.
const (
	off = iota
	on
	asNull
)

type settings struct {
	convertSparse, sparseRatio, sparseSafe int
	encodeDepth, decodeDepth               int
	encodeInvalid, decodeInvalid           int
	precision                              int
	markArrays                             int
	keepBuffer                             int // Changes no result, here or in Redis.
}

var defaults = settings{
	sparseRatio: 2, sparseSafe: 10, encodeDepth: 1000, decodeDepth: 1000,
	decodeInvalid: on, precision: 14, keepBuffer: on,
}

// codec is one instance of the library.
type codec struct {
	settings
	shared  bool // It serves every call, so changes to its settings end with the call.
	changed bool
}

// Open returns the library's table.
func Open(vm *lua.VM) *lua.Table { return (&codec{settings: defaults, shared: true}).table(vm) }

func newInstance(c lua.Call) lua.Value {
	c.Charge(1 << 10)
	return (&codec{settings: defaults}).table(c.VM).Value()
}

func (j *codec) table(vm *lua.VM) *lua.Table {
	t := vm.NewLibrary(lua.Library{
		"encode": j.encode,
		"decode": j.decode,
		"new":    newInstance,

		"encode_sparse_array": j.setter(toggle(&j.convertSparse, on),
			integer(&j.sparseRatio, 0, math.MaxInt32), integer(&j.sparseSafe, 0, math.MaxInt32)),
		"encode_max_depth":           j.setter(integer(&j.encodeDepth, 1, math.MaxInt32)),
		"decode_max_depth":           j.setter(integer(&j.decodeDepth, 1, math.MaxInt32)),
		"encode_number_precision":    j.setter(integer(&j.precision, 1, 14)),
		"encode_keep_buffer":         j.setter(toggle(&j.keepBuffer, on)),
		"encode_invalid_numbers":     j.setter(toggle(&j.encodeInvalid, asNull)),
		"decode_invalid_numbers":     j.setter(toggle(&j.decodeInvalid, on)),
		"decode_array_with_array_mt": j.setter(toggle(&j.markArrays, on)),
	})
	vm.SetField(t, "null", lua.Null)
	vm.SetField(t, "_NAME", lua.String("cjson"))
	vm.SetField(t, "_VERSION", lua.String("2.1.0"))
	return t
}

// option sets itself from argument n, unless that is nil, and returns its value.
type option func(c lua.Call, n int) lua.Value

func (j *codec) setter(options ...option) lua.GoFunc {
	return func(c lua.Call) lua.Value {
		if len(c.Args) > len(options) {
			c.ArgError(len(options)+1, "found too many arguments")
		}
		if j.shared && !j.changed {
			j.changed = true
			c.OnRelease(func() { j.settings, j.changed = defaults, false })
		}
		for i, option := range options {
			c.Push(option(c, i+1))
		}
		return lua.Pushed
	}
}

func integer(setting *int, low, high int) option {
	return func(c lua.Call, n int) lua.Value {
		value := c.OptionalInt32(n, *setting)
		if value < low || value > high {
			c.ArgError(1, fmt.Sprintf("expected integer between %d and %d", low, high))
		}
		*setting = value
		return lua.Int(value)
	}
}

func toggle(setting *int, highest int) option {
	names := []string{off: "off", on: "on", asNull: "null"}[:highest+1]
	return func(c lua.Call, n int) lua.Value {
		switch v := c.Arg(n); {
		case v.IsNil():
		case v.Kind() != lua.KindBool:
			*setting = c.Choice(n, names...)
		case v.Truth():
			*setting = on
		default:
			*setting = off
		}
		if *setting == asNull {
			return lua.String(names[asNull])
		}
		return lua.Bool(*setting == on)
	}
}

func needOneArgument(c lua.Call) {
	if len(c.Args) != 1 {
		c.ArgError(1, "expected 1 argument")
	}
}

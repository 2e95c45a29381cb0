package lua

import (
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/lua/compile"
	"github.com/riffledb/riffle/internal/lua/number"
)

// Call is what a [GoFunc] receives. Its methods number arguments from 1, and
// raise Lua's "bad argument" error if one is not of the kind asked for.
type Call struct {
	*VM
	Args []Value // For reading only.
}

// Arg returns an argument, or nil if there are fewer.
func (c Call) Arg(n int) Value {
	if n > len(c.Args) {
		return Nil
	}
	return c.Args[n-1]
}

// Any returns an argument that must be present, though it may be nil.
func (c Call) Any(n int) Value {
	if n > len(c.Args) {
		c.ArgError(n, "value expected")
	}
	return c.Args[n-1]
}

// Number returns an argument that is a number or spells one.
func (c Call) Number(n int) float64 {
	if v := c.Arg(n); v.isNumber() {
		return v.float()
	}
	f, ok := c.Arg(n).ToNumber()
	if !ok {
		c.TypeError(n, KindNumber)
	}
	c.spendOn(c.Arg(n).length())
	return f
}

// Int returns a number argument, truncated.
func (c Call) Int(n int) int { return int(number.Int(c.Number(n))) }

// OptionalInt is [Call.Int] with a default for a nil or absent argument.
func (c Call) OptionalInt(n, otherwise int) int {
	if c.Arg(n).IsNil() {
		return otherwise
	}
	return c.Int(n)
}

// Int32 is [Call.Int] cut to 32 bits, as where Lua reads a C int.
func (c Call) Int32(n int) int { return int(int32(c.Int(n))) }

// OptionalInt32 is [Call.Int32] with a default for a nil or absent argument.
func (c Call) OptionalInt32(n, otherwise int) int { return int(int32(c.OptionalInt(n, otherwise))) }

// String returns an argument that is a string or a number, without a copy.
func (c Call) String(n int) string {
	v := c.Arg(n)
	if !v.isString() {
		var ok bool
		if v, ok = c.ToString(v); !ok {
			c.TypeError(n, KindString)
		}
	}
	return v.text()
}

// OptionalString is [Call.String] with a default for a nil or absent argument.
func (c Call) OptionalString(n int, otherwise string) string {
	if c.Arg(n).IsNil() {
		return otherwise
	}
	return c.String(n)
}

// Choice returns the index among choices of a string argument.
func (c Call) Choice(n int, choices ...string) int {
	name := CString(c.String(n))
	i := slices.Index(choices, name)
	if i < 0 {
		c.ArgError(n, "invalid option '"+name+"'")
	}
	return i
}

// Table returns an argument that is a table.
func (c Call) Table(n int) *Table {
	t := c.Arg(n).AsTable()
	if t == nil {
		c.TypeError(n, KindTable)
	}
	return t
}

// Function returns an argument that is a function.
func (c Call) Function(n int) *Function {
	f := c.Arg(n).AsFunction()
	if f == nil {
		c.TypeError(n, KindFunction)
	}
	return f
}

// Bound returns the values given to [VM.NewFunction]. The function may keep
// state by overwriting one with a number.
func (c Call) Bound() []Value { return c.frames[c.depth].fn.bound.items }

// Results returns the values pushed so far, for changing in place.
func (c Call) Results() []Value { return c.stack[c.frames[c.depth].slot+1+len(c.Args) : c.top] }

// HasRoom reports whether pushing n more values stays within [MaxResults].
func (c Call) HasRoom(n int) bool {
	return n <= MaxResults && c.top-c.frames[c.depth].slot-1+n <= MaxResults
}

// TypeError raises the error for an argument of the wrong kind.
func (c Call) TypeError(n int, want Kind) {
	got := "no value"
	if n <= len(c.Args) {
		got = c.Args[n-1].Kind().String()
	}
	c.ArgError(n, want.String()+" expected, got "+got)
}

// ArgError raises an error about an argument. It does not return.
func (c Call) ArgError(n int, problem string) Value {
	callee := c.calledAs()
	if callee.Kind == "method" {
		if n--; n == 0 {
			c.Errorf("calling '%s' on bad self (%s)", callee.Name, problem)
		}
	}
	return c.Errorf("bad argument #%d to '%s' (%s)", n, callee.Name, problem)
}

// calledAs returns the name by which the running Go function was called.
func (vm *VM) calledAs() compile.Origin {
	if caller := &vm.frames[vm.depth-1]; caller.fn.proto != nil {
		switch in, pc := caller.instruction(); in.Op {
		case compile.Iterate:
			return compile.Origin{Name: "(for generator)"}
		case compile.Call, compile.TailCall:
			if origin, ok := caller.fn.proto.Origin(pc, int(in.A)); ok {
				return origin
			}
		}
	}
	return compile.Origin{Name: "?"}
}

// CString returns s up to its first NUL, which is all that C would see of it.
func CString(s string) string {
	if end := strings.IndexByte(s, 0); end >= 0 {
		return s[:end]
	}
	return s
}

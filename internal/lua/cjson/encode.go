package cjson

import (
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/number"
)

// escapes holds the spelling of each byte that a string cannot show as it is.
var escapes, needsEscape = func() (spellings [256]string, needed [256]bool) {
	for c := range 0x20 {
		spellings[c] = fmt.Sprintf(`\u%04x`, c)
	}
	spellings[0x7f] = `\u007f`
	for i := range len(escaped) {
		spellings[escaped[i]] = `\` + escapeLetters[i:i+1]
	}
	for c, spelling := range spellings {
		needed[c] = spelling != ""
	}
	return spellings, needed
}()

// The bytes that have a short escape, and the letter for each.
const (
	escaped       = "\"\\/\b\f\n\r\t"
	escapeLetters = `"\/bfnrt`
)

type encoder struct {
	lua.Builder
	*settings
	vm *lua.VM
}

func (j *codec) encode(c lua.Call) lua.Value {
	needOneArgument(c)
	e := encoder{c.NewBuilder(), &j.settings, c.VM}
	e.value(c.Args[0], 1)
	return e.Finish()
}

func (e *encoder) fail(v lua.Value, reason string) {
	e.vm.Errorf("Cannot serialise %s: %s", v.Kind(), reason)
}

func (e *encoder) value(v lua.Value, depth int) {
	switch v.Kind() {
	case lua.KindString:
		s, _ := v.AsString()
		e.string(s)
	case lua.KindNumber:
		e.number(v)
	case lua.KindTable:
		e.table(v.AsTable(), depth)
	case lua.KindNil, lua.KindUserdata:
		e.Add("null")
	case lua.KindBool:
		if v.Truth() {
			e.Add("true")
		} else {
			e.Add("false")
		}
	default:
		e.fail(v, "type not supported")
	}
}

func (e *encoder) string(s string) {
	out := e.Room(len(s) + 2)[:len(s)+2]
	out[0], out[len(s)+1] = '"', '"'
	for i := range len(s) {
		if needsEscape[s[i]] {
			e.Commit(out[:i+1])
			e.finishEscaped(s[i:])
			return
		}
		out[i+1] = s[i]
	}
	e.Commit(out)
}

func (e *encoder) finishEscaped(s string) {
	for i := range len(s) {
		if needsEscape[s[i]] {
			e.Add(escapes[s[i]])
		} else {
			e.AddByte(s[i])
		}
	}
	e.AddByte('"')
}

func (e *encoder) number(v lua.Value) {
	f, _ := v.AsNumber()
	switch finite := number.IsFinite(f); {
	case finite && e.precision == defaults.precision:
		e.AddValue(v)
	case !finite && e.encodeInvalid == off:
		e.fail(v, "must not be NaN or Inf")
	case !finite && e.encodeInvalid == asNull:
		e.Add("null")
	case math.IsNaN(f):
		e.Add("nan")
	default:
		e.Commit(number.AppendDigits(e.Room(number.MaxLen), f, e.precision))
	}
}

func (e *encoder) table(t *lua.Table, depth int) {
	if depth > min(e.encodeDepth, maxDepth) {
		e.vm.Errorf("Cannot serialise, excessive nesting (%d)", depth)
	}
	e.vm.Spend(1 + t.Capacity())
	if meta := t.Metatable(); meta != nil && meta.Field(arrayMark).Truth() {
		e.array(t, t.Len(), depth)
	} else if n := e.arrayLength(t); n > 0 {
		e.array(t, n, depth)
	} else {
		e.object(t, depth)
	}
}

// arrayLength returns the largest key of t, or no more than zero if t is an object.
func (e *encoder) arrayLength(t *lua.Table) int {
	count, last := 0, 0
	for key := range t.All() {
		f, ok := key.AsNumber()
		if !ok || f < 1 || f != math.Floor(f) {
			return 0
		}
		if count++; f > math.MaxInt32 {
			last = math.MinInt32 // As in Redis, where it overflows.
		} else {
			last = max(last, int(f))
		}
	}
	if e.sparseRatio > 0 && last > count*e.sparseRatio && last > e.sparseSafe {
		if e.convertSparse == off {
			e.fail(t.Value(), "excessively sparse array")
		}
		return 0
	}
	return last
}

func (e *encoder) array(t *lua.Table, length, depth int) {
	e.AddByte('[')
	for i := range length {
		if i > 0 {
			e.AddByte(',')
		}
		e.vm.Spend(1)
		e.value(t.Item(i+1), depth+1)
	}
	e.AddByte(']')
}

func (e *encoder) object(t *lua.Table, depth int) {
	e.AddByte('{')
	first := true
	for key, value := range t.All() {
		if !first {
			e.AddByte(',')
		}
		first = false
		e.key(key)
		e.AddByte(':')
		e.value(value, depth+1)
	}
	e.AddByte('}')
}

func (e *encoder) key(key lua.Value) {
	if s, ok := key.AsString(); ok {
		e.string(s)
		return
	}
	if key.Kind() != lua.KindNumber {
		e.fail(key, "table key must be a number or string")
	}
	e.AddByte('"')
	e.number(key)
	e.AddByte('"')
}

package script

import (
	"bytes"
	"math/bits"
	"strconv"

	"github.com/riffledb/riffle/internal/lua"
)

// decode converts the reply at the start of in, and returns what follows it.
// It trusts in, which a command wrote.
func decode(vm *lua.VM, in []byte) (v lua.Value, rest []byte) {
	kind := in[0]
	switch kind {
	case '$', '=', ':', '*', '%', '~':
		n, rest := cutInteger(in[1:])
		switch {
		case kind == ':':
			return lua.Int(n), rest
		case n < 0:
			return lua.False, rest
		case kind == '$':
			return vm.NewBytes(rest[:n]), rest[n+2:]
		case kind == '=':
			return decodeVerbatim(vm, rest[:n]), rest[n+2:]
		case kind == '*':
			return decodeArray(vm, int(n), rest)
		}
		return decodeKeyed(vm, kind == '%', int(n), rest)
	}
	end := bytes.IndexByte(in, '\r')
	return decodeLine(vm, kind, in[1:end]), in[end+2:]
}

// cutInteger reads a line that holds an integer.
func cutInteger(in []byte) (n int64, rest []byte) {
	sign, i := int64(1), 0
	if in[0] == '-' {
		sign, i = -1, 1
	}
	for ; in[i] != '\r'; i++ {
		n = 10*n + int64(in[i]-'0')
	}
	return sign * n, in[i+2:]
}

func decodeLine(vm *lua.VM, kind byte, line []byte) lua.Value {
	switch kind {
	case '+':
		return wrap(vm, "ok", vm.NewBytes(line))
	case '-':
		failure := errorTable(vm, string(line))
		vm.SetField(failure.AsTable(), "ignore_error_stats_update", lua.True)
		return failure
	case ',':
		f, _ := strconv.ParseFloat(string(line), 64)
		return wrap(vm, "double", lua.Number(f))
	case '(':
		return wrap(vm, "big_number", vm.NewBytes(line))
	case '#':
		return lua.Bool(line[0] == 't')
	}
	return lua.Nil
}

func decodeVerbatim(vm *lua.VM, content []byte) lua.Value {
	t := vm.NewTable(0, 0)
	vm.SetField(t, "string", vm.NewBytes(content[len("txt:"):]))
	vm.SetField(t, "format", vm.NewBytes(content[:len("txt")]))
	return wrap(vm, "verbatim_string", t.Value())
}

// decodeArray gives the table the shape that setting its items one by one
// would, as Redis does. The shape decides what # makes of holes.
func decodeArray(vm *lua.VM, n int, in []byte) (item lua.Value, rest []byte) {
	if n == 0 {
		return vm.NewTable(0, 0).Value(), in
	}
	t, dense := vm.NewTable(1<<bits.Len(uint(n-1)), 0), true
	for i := 1; i <= n; i++ {
		if item, in = decode(vm, in); item.IsNil() && dense {
			t, dense = regrow(vm, t), false
		}
		vm.SetItem(t, i, item)
	}
	return t.Value(), in
}

// regrow returns a copy of t that has no more room than its items have asked for.
func regrow(vm *lua.VM, t *lua.Table) *lua.Table {
	grown := vm.NewTable(0, 0)
	for key, item := range t.All() {
		vm.Set(grown, key, item)
	}
	return grown
}

// decodeKeyed converts a map or a set. There the shape decides the order of pairs.
func decodeKeyed(vm *lua.VM, isMap bool, n int, in []byte) (lua.Value, []byte) {
	t, name := vm.NewTable(0, 0), "set"
	if isMap {
		name = "map"
	}
	for range n {
		key, rest := decode(vm, in)
		value := lua.True
		if isMap {
			value, rest = decode(vm, rest)
		}
		vm.Set(t, key, value)
		in = rest
	}
	return wrap(vm, name, t.Value()), in
}

// wrap returns a table of one field, which is how Lua marks a kind of reply.
func wrap(vm *lua.VM, name string, v lua.Value) lua.Value {
	t := vm.NewTable(0, 1)
	vm.SetField(t, name, v)
	return t.Value()
}

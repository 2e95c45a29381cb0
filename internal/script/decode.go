package script

import (
	"bytes"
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

func decodeArray(vm *lua.VM, n int, in []byte) (item lua.Value, rest []byte) {
	t := vm.NewTable(n, 0)
	for i := range n {
		item, in = decode(vm, in)
		vm.SetItem(t, i+1, item)
	}
	return t.Value(), in
}

// decodeKeyed converts a map or a set. The table grows as Redis's does, which
// decides the order of pairs.
func decodeKeyed(vm *lua.VM, isMap bool, n int, in []byte) (lua.Value, []byte) {
	t, name := vm.NewTable(0, 0), "set"
	if isMap {
		name = "map"
	}
	for range n {
		key, value := lua.Nil, lua.True
		if key, in = decode(vm, in); isMap {
			value, in = decode(vm, in)
		}
		vm.Set(t, key, value)
	}
	return wrap(vm, name, t.Value()), in
}

// wrap returns a table of one field, which is how Lua marks a kind of reply.
func wrap(vm *lua.VM, name string, v lua.Value) lua.Value {
	t := vm.NewTable(0, 1)
	vm.SetField(t, name, v)
	return t.Value()
}

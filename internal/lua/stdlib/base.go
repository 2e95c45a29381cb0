package stdlib

import (
	"math"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/number"
)

func openBase(vm *lua.VM) *lua.Table {
	t := vm.NewLibrary(lua.Library{
		"assert":         assert,
		"collectgarbage": collectGarbage,
		"error":          raise,
		"gcinfo":         func(c lua.Call) lua.Value { return lua.Int(c.MemoryInUse() >> 10) },
		"getmetatable":   getMetatable,
		"load":           load,
		"loadstring":     loadString,
		"pcall":          pcall,
		"rawequal":       rawEqual,
		"rawget":         func(c lua.Call) lua.Value { return c.Get(c.Table(1), c.Any(2)) },
		"rawset":         rawSet,
		"select":         selectArgs,
		"setmetatable":   setMetatable,
		"tonumber":       toNumber,
		"tostring":       toString,
		"type":           func(c lua.Call) lua.Value { return lua.String(c.Any(1).Kind().String()) },
		"unpack":         unpack,
		"xpcall":         xpcall,
	})
	vm.SetField(t, "_VERSION", lua.String("Lua 5.1"))
	vm.SetField(t, "next", vm.NewNext())
	vm.SetField(t, "pairs", vm.NewFunction(traversal(vm.NewNext(), lua.Nil)))
	vm.SetField(t, "ipairs", vm.NewFunction(traversal(vm.NewNextItem(), lua.Int(0))))
	return t
}

func traversal(iterator, start lua.Value) lua.GoFunc {
	return func(c lua.Call) lua.Value { return c.Return(iterator, c.Table(1).Value(), start) }
}

func collectGarbage(c lua.Call) lua.Value {
	option := "collect"
	if !c.Arg(1).IsNil() {
		options := []string{"collect", "stop", "restart", "count", "step", "setpause", "setstepmul"}
		option = options[c.Choice(1, options...)]
	}
	c.OptionalInt(2, 0)
	// Go's collector needs no steering, so the rest only answer as an untuned Lua does.
	switch option {
	case "count":
		return lua.Number(float64(c.MemoryInUse()) / 1024)
	case "step":
		return lua.True
	case "setpause", "setstepmul":
		return lua.Int(200)
	}
	return lua.Int(0)
}

// metaField returns a field of the metatable of v.
func metaField(c lua.Call, v lua.Value, name string) lua.Value {
	if meta := c.Metatable(v); meta != nil {
		return meta.Field(name)
	}
	return lua.Nil
}

func getMetatable(c lua.Call) lua.Value {
	meta := c.Metatable(c.Any(1))
	if meta == nil {
		return lua.Nil
	}
	if mask := meta.Field("__metatable"); !mask.IsNil() {
		return mask
	}
	return meta.Value()
}

func setMetatable(c lua.Call) lua.Value {
	t, meta := c.Table(1), c.Arg(2).AsTable()
	if meta == nil && (len(c.Args) < 2 || !c.Arg(2).IsNil()) {
		c.ArgError(2, "nil or table expected")
	}
	if !metaField(c, t.Value(), "__metatable").IsNil() {
		c.Errorf("cannot change a protected metatable")
	}
	c.SetMetatable(t, meta)
	return t.Value()
}

func rawEqual(c lua.Call) lua.Value {
	c.Spend(len(c.Any(1).Bytes()) / 64)
	return lua.Bool(lua.RawEqual(c.Arg(1), c.Any(2)))
}

func rawSet(c lua.Call) lua.Value {
	c.Set(c.Table(1), c.Any(2), c.Any(3))
	return c.Arg(1)
}

func selectArgs(c lua.Call) lua.Value {
	if s, _ := c.Arg(1).AsString(); strings.HasPrefix(s, "#") {
		return lua.Int(len(c.Args) - 1)
	}
	i := c.Int32(1)
	if i < 0 {
		i += len(c.Args)
	}
	if i < 1 {
		c.ArgError(1, "index out of range")
	}
	return c.Return(c.Args[min(i, len(c.Args)):]...)
}

// lastIndex returns an optional argument that defaults to #t.
func lastIndex(c lua.Call, n int, t *lua.Table) int {
	if c.Arg(n).IsNil() {
		return t.Len()
	}
	return c.Int32(n)
}

func unpack(c lua.Call) lua.Value {
	t := c.Table(1)
	first, last := c.OptionalInt32(2, 1), lastIndex(c, 3, t)
	if !c.HasRoom(max(last-first+1, 0)) {
		c.Errorf("too many results to unpack")
	}
	c.Spend(max(last-first, 0) / 4)
	for i := first; i <= last; i++ {
		c.Push(t.Item(i))
	}
	return lua.Pushed
}

func toNumber(c lua.Call) lua.Value {
	base := c.OptionalInt32(2, 10)
	if base == 10 {
		c.Spend(len(c.Any(1).Bytes()) / 16)
		if f, ok := c.Arg(1).ToNumber(); ok {
			return lua.Number(f)
		}
		return lua.Nil
	}
	s := c.String(1)
	if base < 2 || base > 36 {
		c.ArgError(2, "base out of range")
	}
	c.Spend(len(s) / 4)
	return parseInteger(s, base)
}

// parseInteger follows C's strtoul: a minus sign wraps, and overflow saturates.
func parseInteger(s string, base int) lua.Value {
	s, negative := strings.CutPrefix(number.TrimLeadingSpace(s), "-")
	if !negative {
		s = strings.TrimPrefix(s, "+")
	}
	if base == 16 && number.HasPrefixFold(s, "0x") {
		s = s[2:]
	}
	digits := number.CountDigits(s, base)
	if digits == 0 || !number.IsBlank(s[digits:]) {
		return lua.Nil
	}
	n, err := strconv.ParseUint(s[:digits], base, 64)
	if err != nil {
		n = math.MaxUint64
	} else if negative {
		n = -n
	}
	return lua.Number(float64(n))
}

func toString(c lua.Call) lua.Value {
	v := c.Any(1)
	if s, ok := c.ToString(v); ok {
		return s
	}
	if handler := metaField(c, v, "__tostring"); !handler.IsNil() {
		return c.Call(handler, v)
	}
	switch v.Kind() {
	case lua.KindNil:
		return lua.String("nil")
	case lua.KindBool:
		return lua.String(strconv.FormatBool(v.Truth()))
	case lua.KindUserdata:
		return lua.String("userdata: (nil)")
	}
	return c.NewString(v.Kind().String() + ": 0x" + strconv.FormatUint(uint64(v.Address()), 16))
}

package stdlib

import "github.com/riffledb/riffle/internal/lua"

func openString(vm *lua.VM) *lua.Table {
	t := vm.NewLibrary(lua.Library{
		"byte":    byteCodes,
		"char":    fromByteCodes,
		"dump":    dump,
		"find":    find,
		"format":  format,
		"gmatch":  gmatch,
		"gsub":    gsub,
		"len":     func(c lua.Call) lua.Value { return lua.Int(len(c.String(1))) },
		"lower":   func(c lua.Call) lua.Value { return flipCase(c, 'A') },
		"match":   match,
		"rep":     repeat,
		"reverse": reverse,
		"sub":     substring,
		"upper":   func(c lua.Call) lua.Value { return flipCase(c, 'a') },
	})
	vm.SetField(t, "gfind", t.Field("gmatch"))
	return t
}

func dump(c lua.Call) lua.Value {
	f := c.Function(1)
	if f.IsGo() {
		return c.Errorf("unable to dump given function")
	}
	chunk := f.Dump()
	c.Spend(len(chunk))
	return c.NewBytes(chunk)
}

// fromStart turns a position that may count from the end into one from the start.
func fromStart(position int, s string) int {
	if position < 0 {
		return max(position+len(s)+1, 0)
	}
	return position
}

// between returns the part of s from first to last, which count from one.
func between(s string, first, last int) string {
	first, last = max(fromStart(first, s), 1), min(fromStart(last, s), len(s))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

func substring(c lua.Call) lua.Value {
	return c.NewString(between(c.String(1), c.Int(2), c.OptionalInt(3, -1)))
}

func byteCodes(c lua.Call) lua.Value {
	s := c.String(1)
	first := fromStart(c.OptionalInt(2, 1), s)
	s = between(s, first, c.OptionalInt(3, first))
	if len(s) == 1 {
		return lua.Int(int(s[0]))
	}
	if !c.HasRoom(len(s)) {
		c.Errorf("stack overflow (string slice too long)")
	}
	c.Spend(len(s) / 4)
	for i := range len(s) {
		c.Push(lua.Int(int(s[i])))
	}
	return lua.Pushed
}

func fromByteCodes(c lua.Call) lua.Value {
	v, b := c.AllocateString(len(c.Args))
	for i := range b {
		code := c.Int32(i + 1)
		if code < 0 || code > 255 {
			c.ArgError(i+1, "invalid value")
		}
		b[i] = byte(code)
	}
	return v
}

// flipCase changes the case of the 26 letters that start at first.
func flipCase(c lua.Call, first byte) lua.Value {
	s := c.String(1)
	v, b := c.AllocateString(len(s))
	for i := range b {
		if b[i] = s[i]; b[i]-first < 26 {
			b[i] ^= 'a' - 'A'
		}
	}
	return v
}

func repeat(c lua.Call) lua.Value {
	s := c.String(1)
	v, b := c.AllocateString(len(s) * max(c.Int32(2), 0))
	for filled := copy(b, s); filled < len(b); {
		filled += copy(b[filled:], b[:filled])
	}
	return v
}

func reverse(c lua.Call) lua.Value {
	s := c.String(1)
	v, b := c.AllocateString(len(s))
	for i := range b {
		b[i] = s[len(s)-1-i]
	}
	return v
}

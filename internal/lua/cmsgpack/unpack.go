package cmsgpack

import (
	"math"

	"github.com/riffledb/riffle/internal/lua"
)

func unpackOne(c lua.Call) lua.Value {
	offset := c.OptionalInt(2, 0)
	return unpack(c, 1, offset)
}

func unpackLimit(c lua.Call) lua.Value { return unpack(c, c.Int(2), c.OptionalInt(3, 0)) }

// unpack returns up to limit values from an offset on, after the offset of the
// next one, or -1. If both are zero it returns all values, and no offset.
func unpack(c lua.Call, limit, offset int) lua.Value {
	data := c.String(1)
	if offset < 0 || limit < 0 {
		// Redis prints the length in place of the limit.
		c.Errorf("Invalid request to unpack with offset of %d and limit of %d.", int32(offset), len(data))
	}
	if offset > len(data) {
		c.Errorf("Start offset %d greater than input length %d.", int32(offset), len(data))
	}
	all := limit == 0 && offset == 0
	if !all {
		c.Push(lua.Int(-1))
	}
	u := unpacker{c, data[offset:]}
	for n := 0; u.rest != "" && (all || n < limit); n++ {
		c.Push(u.value())
	}
	if !all && u.rest != "" {
		c.Results()[0] = lua.Int(len(data) - len(u.rest))
	}
	return lua.Pushed
}

// unpacker keeps unfinished tables on the stack. There the memory limit sees
// them, and the limit on results bounds their nesting.
type unpacker struct {
	lua.Call
	rest string
}

func (u *unpacker) take(n int) string {
	if n > len(u.rest) {
		u.Errorf("Missing bytes in input.")
	}
	taken := u.rest[:n]
	u.rest = u.rest[n:]
	return taken
}

func (u *unpacker) unsigned(width int) (n uint64) {
	for _, b := range []byte(u.take(width)) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (u *unpacker) needRoom(reason string) {
	if !u.HasRoom(1) {
		u.Errorf("stack overflow (%s)", reason)
	}
}

func (u *unpacker) value() lua.Value {
	u.Spend(1)
	tag := int(u.take(1)[0])
	u.needRoom("too many return values at once; use unpack_one or unpack_limit instead.")
	switch {
	case tag < fixMap || tag >= fixNegative:
		return lua.Int(int(int8(tag)))
	case tag < fixArray:
		return u.pairs(tag - fixMap)
	case tag < fixString:
		return u.list(tag - fixArray)
	case tag < null:
		return u.NewString(u.take(tag - fixString))
	case tag == null:
		return lua.Nil
	case tag == falseTag || tag == trueTag:
		return lua.Bool(tag == trueTag)
	case tag == float32Tag:
		return lua.Number(float64(math.Float32frombits(uint32(u.unsigned(4)))))
	case tag == float64Tag:
		return lua.Number(math.Float64frombits(u.unsigned(8)))
	case tag >= map16:
		return u.pairs(int(u.unsigned(2 << (tag - map16))))
	case tag >= array16:
		return u.list(int(u.unsigned(2 << (tag - array16))))
	case tag >= string8:
		return u.NewString(u.take(int(u.unsigned(1 << (tag - string8)))))
	case tag >= int8Tag && tag < int8Tag+4:
		width := 1 << (tag - int8Tag)
		return lua.Int(int64(u.unsigned(width)) << (64 - 8*width) >> (64 - 8*width))
	case tag >= uint8Tag && tag < int8Tag:
		return lua.Int(int64(u.unsigned(1 << (tag - uint8Tag)))) // From 2^63 it wraps, as in Redis.
	}
	return u.Errorf("Bad data format in input.")
}

func (u *unpacker) list(count int) lua.Value {
	t := u.NewTable(0, 0)
	u.Push(t.Value())
	u.needRoom("in function mp_decode_to_lua_array")
	for i := range count {
		u.fill(t, lua.Int(i+1))
	}
	return u.Pop()
}

func (u *unpacker) pairs(count int) lua.Value {
	t := u.NewTable(0, 0)
	u.Push(t.Value())
	for range count {
		u.fill(t, u.value())
	}
	return u.Pop()
}

// fill reads the value for a key.
func (u *unpacker) fill(t *lua.Table, key lua.Value) {
	u.Push(key)
	u.Set(t, key, u.value())
	u.Pop()
}

// Package cmsgpack is Lua's cmsgpack library, which reads and writes
// MessagePack without its binary and extension types.
package cmsgpack

import (
	"math"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/number"
)

// Open returns the library's table.
func Open(vm *lua.VM) *lua.Table {
	t := vm.NewLibrary(lua.Library{
		"pack":         pack,
		"unpack":       func(c lua.Call) lua.Value { return unpack(c, 0, 0) },
		"unpack_one":   unpackOne,
		"unpack_limit": unpackLimit,
	})
	vm.SetField(t, "_NAME", lua.String("cmsgpack"))
	vm.SetField(t, "_VERSION", lua.String("lua-cmsgpack 0.4.0"))
	return t
}

// The first bytes of MessagePack's formats. Where a format comes in several
// widths, each next byte stands for twice the width.
const (
	fixMap      = 0x80
	fixArray    = 0x90
	fixString   = 0xa0
	null        = 0xc0
	falseTag    = 0xc2
	trueTag     = 0xc3
	float32Tag  = 0xca
	float64Tag  = 0xcb
	uint8Tag    = 0xcc
	int8Tag     = 0xd0
	string8     = 0xd9
	array16     = 0xdc
	map16       = 0xde
	fixNegative = 0xe0
)

// maxPackDepth is the nesting from which a table is written as nil.
const maxPackDepth = 16

type packer struct {
	lua.Builder
	vm *lua.VM
}

func pack(c lua.Call) lua.Value {
	if len(c.Args) == 0 {
		c.ArgError(0, "MessagePack pack needs input.")
	}
	p := packer{c.NewBuilder(), c.VM}
	for _, v := range c.Args {
		p.value(v, 0)
	}
	return p.Finish()
}

func (p packer) value(v lua.Value, depth int) {
	switch kind := v.Kind(); {
	case kind == lua.KindString:
		s, _ := v.AsString()
		p.header(len(s), 32, fixString, string8, 1)
		p.Add(s)
	case kind == lua.KindNumber:
		f, _ := v.AsNumber()
		p.number(f)
	case kind == lua.KindBool && v.Truth():
		p.AddByte(trueTag)
	case kind == lua.KindBool:
		p.AddByte(falseTag)
	case kind == lua.KindTable && depth < maxPackDepth:
		p.table(v.AsTable(), depth+1)
	default:
		p.AddByte(null)
	}
}

// tagged writes a tag and the low bytes of n.
func (p packer) tagged(tag byte, n uint64, width int) {
	out := append(p.Room(1+width), tag)
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		out = append(out, byte(n>>shift))
	}
	p.Commit(out)
}

// header writes n in the narrowest format of a family: inside the fixed tag if
// below fixedLimit, or else after tag in the given width or a wider one.
func (p packer) header(n, fixedLimit int, fixed, tag byte, width int) {
	if n < fixedLimit {
		p.AddByte(fixed | byte(n))
		return
	}
	for n>>(8*width) != 0 {
		tag, width = tag+1, width*2
	}
	p.tagged(tag, uint64(n), width)
}

func (p packer) number(f float64) {
	n := number.Int(f)
	switch {
	case float64(n) != f && float64(float32(f)) == f:
		p.tagged(float32Tag, uint64(math.Float32bits(float32(f))), 4)
	case float64(n) != f:
		p.tagged(float64Tag, math.Float64bits(f), 8)
	case n >= 0:
		p.header(int(n), fixMap, 0, uint8Tag, 1)
	case n >= -32:
		p.AddByte(byte(n))
	default:
		tag, width := byte(int8Tag), 1
		for n>>(8*width-1) != -1 {
			tag, width = tag+1, width*2
		}
		p.tagged(tag, uint64(n), width)
	}
}

func (p packer) table(t *lua.Table, depth int) {
	p.vm.Spend(1 + t.Capacity())
	count, last, isList := 0, 0.0, true
	for key := range t.All() {
		f, ok := key.AsNumber()
		count, last, isList = count+1, max(last, f), isList && ok && f >= 1 && f == math.Trunc(f)
	}
	if isList && last == float64(count) {
		p.header(count, 16, fixArray, array16, 2)
		for i := range count {
			p.value(t.Item(i+1), depth)
		}
		return
	}
	p.header(count, 16, fixMap, map16, 2)
	for key, value := range t.All() {
		p.value(key, depth)
		p.value(value, depth)
	}
}

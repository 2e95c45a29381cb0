// Package structlib is Lua's struct library, which packs values into C's
// binary layouts, with the sizes they have on x86-64.
package structlib

import (
	"math"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/number"
)

// Open returns the library's table.
func Open(vm *lua.VM) *lua.Table {
	return vm.NewLibrary(lua.Library{"pack": pack, "unpack": unpack, "size": size})
}

const (
	maxIntegerSize = 32
	naturalAlign   = 8
)

// layout reads a format, one field at a time.
type layout struct {
	c         lua.Call
	rest      string
	bigEndian bool
	align     int
	lenient   bool // Unknown letters and digits are empty fields, as struct.size has it.

	code byte // Of the current field.
	size int
}

func newLayout(c lua.Call) layout { return layout{c: c, rest: lua.CString(c.String(1)), align: 1} }

// next moves to the next field, and reports whether there is one.
func (l *layout) next() bool {
	for l.rest != "" {
		l.c.Spend(1)
		l.code, l.rest = l.rest[0], l.rest[1:]
		switch l.code {
		case ' ':
		case '<', '>':
			l.bigEndian = l.code == '>'
		case '!':
			if l.align = l.count(naturalAlign); l.align == 0 || l.align&(l.align-1) != 0 {
				l.c.Errorf("alignment %d is not a power of 2", l.align)
			}
		default:
			l.size = l.fieldSize()
			return true
		}
	}
	return false
}

func (l *layout) fieldSize() int {
	switch l.code {
	case 's':
		return 0
	case 'b', 'B', 'x':
		return 1
	case 'h', 'H':
		return 2
	case 'f':
		return 4
	case 'l', 'L', 'T', 'd':
		return 8
	case 'c':
		return l.count(1)
	case 'i', 'I':
		n := l.count(4)
		if n > maxIntegerSize {
			l.c.Errorf("integral size %d is larger than limit of %d", n, maxIntegerSize)
		}
		return n
	}
	if !l.lenient || number.Digit(l.code) >= 36 {
		l.c.ArgError(1, "invalid format option '"+string([]byte{l.code})+"'")
	}
	return 0
}

// count reads the number after a code.
func (l *layout) count(otherwise int) int {
	if l.rest == "" || l.rest[0]-'0' > 9 {
		return otherwise
	}
	n := 0
	for ; l.rest != "" && l.rest[0]-'0' <= 9; l.rest = l.rest[1:] {
		if n = n*10 + int(l.rest[0]-'0'); n > math.MaxInt32 {
			l.c.Errorf("integral size overflow")
		}
	}
	return n
}

// padding returns the gap before the current field, were it to start at offset.
func (l *layout) padding(offset int) int {
	if l.size == 0 || l.code == 'c' {
		return 0
	}
	unit := min(l.size, l.align)
	return (unit - offset&(unit-1)) & (unit - 1)
}

func size(c lua.Call) lua.Value {
	l, total := newLayout(c), 0
	for l.lenient = true; l.next(); total += l.padding(total) + l.size {
		if l.code == 's' {
			c.ArgError(1, "option 's' has no fixed size")
		}
		if l.code == 'c' && l.size == 0 {
			c.ArgError(1, "option 'c0' has no fixed size")
		}
	}
	return lua.Int(total)
}

func pack(c lua.Call) lua.Value {
	l, b, arg := newLayout(c), c.NewBuilder(), 1
	for l.next() {
		for range l.padding(b.Len()) {
			b.AddByte(0)
		}
		if l.code == 'x' {
			b.AddByte(0)
			continue
		}
		if arg++; arg > len(c.Args) {
			c.Args = append(slices.Clip(c.Args), lua.Nil) // Redis says "got nil" here, not "no value".
		}
		if l.code == 'c' || l.code == 's' {
			l.packString(b, c, arg)
		} else {
			l.packNumber(b, c.Number(arg))
		}
	}
	return b.Finish()
}

func (l *layout) packString(b lua.Builder, c lua.Call, arg int) {
	s := c.String(arg)
	if len(s) < l.size {
		c.ArgError(arg+1, "string too short") // Redis blames the next argument.
	}
	if l.size > 0 {
		s = s[:l.size]
	}
	b.Add(s)
	if l.code == 's' {
		b.AddByte(0)
	}
}

func (l *layout) packNumber(b lua.Builder, f float64) {
	var bits uint64
	switch l.code {
	case 'f':
		bits = uint64(math.Float32bits(float32(f)))
	case 'd':
		bits = math.Float64bits(f)
	default:
		bits = number.Uint(f)
	}
	field := b.Room(l.size)[:l.size]
	for i := range field {
		field[i], bits = byte(bits), bits>>8
	}
	if l.bigEndian {
		slices.Reverse(field)
	}
	b.Commit(field)
}

func unpack(c lua.Call) lua.Value {
	l, data := newLayout(c), c.String(2)
	at := c.OptionalInt(3, 1) - 1
	if at == -1 {
		c.ArgError(3, "offset must be 1 or greater")
	}
	take := func(n int) string {
		if at < 0 || n < 0 || n > len(data)-at {
			c.ArgError(2, "data string too short")
		}
		at += n
		return data[at-n : at]
	}
	if l.rest != "" {
		take(0) // Even a format without fields needs an offset within the data.
	}
	for l.next() {
		at += l.padding(at)
		field := take(l.size)
		if !c.HasRoom(2) {
			c.Errorf("stack overflow (too many results)")
		}
		switch l.code {
		case 'x':
		case 'c':
			if l.size == 0 {
				field = take(previousSize(c))
			}
			c.Push(c.NewString(field))
		case 's':
			end := strings.IndexByte(data[at:], 0)
			if end < 0 {
				c.Errorf("unfinished string in data")
			}
			c.Push(c.NewString(take(end + 1)[:end]))
		default:
			c.Push(lua.Number(l.unpackNumber(field)))
		}
	}
	return c.Return(lua.Int(at + 1))
}

// previousSize takes back the last result, which is the length of a c0 field.
func previousSize(c lua.Call) int {
	if len(c.Results()) > 0 {
		if n, ok := c.Pop().ToNumber(); ok {
			return int(number.Uint(n))
		}
	}
	c.Errorf("format 'c0' needs a previous size")
	return 0
}

func (l *layout) unpackNumber(field string) float64 {
	var bits uint64
	for i := range len(field) {
		if !l.bigEndian {
			i = len(field) - 1 - i
		}
		bits = bits<<8 | uint64(field[i])
	}
	switch l.code {
	case 'f':
		return float64(math.Float32frombits(uint32(bits)))
	case 'd':
		return math.Float64frombits(bits)
	case 'B', 'H', 'I', 'L', 'T':
		return float64(bits)
	}
	// Past eight bytes the sign's place wraps around, as a shift does on x86-64.
	if sign := ^uint64(0) << ((l.size*8 - 1) & 63); bits&sign != 0 {
		bits |= sign
	}
	return float64(int64(bits))
}

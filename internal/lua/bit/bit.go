// Package bit is Lua's bit library: operations on signed 32-bit integers.
package bit

import (
	"math"
	"math/bits"

	"github.com/riffledb/riffle/internal/lua"
)

// Open returns the library's table.
func Open(vm *lua.VM) *lua.Table {
	return vm.NewLibrary(lua.Library{
		"tobit": func(c lua.Call) lua.Value { return result(arg(c, 1)) },
		"bnot":  func(c lua.Call) lua.Value { return result(^arg(c, 1)) },
		"bswap": func(c lua.Call) lua.Value { return result(bits.ReverseBytes32(arg(c, 1))) },
		"tohex": toHex,

		"band": fold(func(a, b uint32) uint32 { return a & b }),
		"bor":  fold(func(a, b uint32) uint32 { return a | b }),
		"bxor": fold(func(a, b uint32) uint32 { return a ^ b }),

		"lshift":  shift(func(a uint32, n int) uint32 { return a << n }),
		"rshift":  shift(func(a uint32, n int) uint32 { return a >> n }),
		"arshift": shift(func(a uint32, n int) uint32 { return uint32(int32(a) >> n) }),
		"rol":     shift(bits.RotateLeft32),
		"ror":     shift(func(a uint32, n int) uint32 { return bits.RotateLeft32(a, -n) }),
	})
}

// arg rounds a number to an integer modulo 2^32: the sum has no bits to spare
// for a fraction, so that integer is the low end of its mantissa.
func arg(c lua.Call, n int) uint32 { return uint32(math.Float64bits(c.Number(n) + 3<<51)) }

func result(n uint32) lua.Value { return lua.Int(int32(n)) }

func fold(op func(a, b uint32) uint32) lua.GoFunc {
	return func(c lua.Call) lua.Value {
		total := arg(c, 1)
		for n := len(c.Args); n > 1; n-- {
			total = op(total, arg(c, n))
		}
		return result(total)
	}
}

func shift(op func(a uint32, n int) uint32) lua.GoFunc {
	return func(c lua.Call) lua.Value { return result(op(arg(c, 1), int(arg(c, 2)%32))) }
}

func toHex(c lua.Call) lua.Value {
	n, width, digits := arg(c, 1), 8, "0123456789abcdef"
	if len(c.Args) > 1 {
		width = int(int32(arg(c, 2)))
	}
	if width < 0 {
		width, digits = -width, "0123456789ABCDEF"
	}
	v, text := c.AllocateString(min(width, 8))
	for i := len(text) - 1; i >= 0; i-- {
		text[i], n = digits[n%16], n/16
	}
	return v
}

package stdlib

import (
	"math"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/number"
)

const radiansPerDegree = float64(math.Pi) / 180

func openMath(vm *lua.VM) *lua.Table {
	random := &generator{state: 0x1234ABCD330E}
	invalid := number.Invalid()
	t := vm.NewLibrary(lua.Library{
		"abs":   func(c lua.Call) lua.Value { return lua.Number(math.Abs(c.Number(1))) },
		"ceil":  func(c lua.Call) lua.Value { return lua.Number(math.Ceil(c.Number(1))) },
		"floor": func(c lua.Call) lua.Value { return lua.Number(math.Floor(c.Number(1))) },
		"deg":   func(c lua.Call) lua.Value { return lua.Number(c.Number(1) / radiansPerDegree) },
		"rad":   func(c lua.Call) lua.Value { return lua.Number(c.Number(1) * radiansPerDegree) },

		"acos": unary(math.Acos, math.NaN()), "asin": unary(math.Asin, math.NaN()), "atan": unary(math.Atan, invalid),
		"cos": unary(math.Cos, invalid), "sin": unary(math.Sin, invalid), "tan": unary(math.Tan, invalid),
		"cosh": unary(math.Cosh, invalid), "sinh": unary(math.Sinh, invalid), "tanh": unary(math.Tanh, invalid),
		"log": unary(math.Log, math.NaN()), "log10": unary(log10, math.NaN()),
		"exp": unary(math.Exp, invalid), "sqrt": unary(math.Sqrt, invalid),

		"atan2": binary(math.Atan2), "fmod": binary(remainder), "mod": binary(remainder), "pow": binary(number.Pow),

		"frexp": frexp, "ldexp": binary(ldexp), "modf": modf, "max": largest, "min": smallest,
		"random": random.draw, "randomseed": random.seed,
	})
	vm.SetField(t, "pi", lua.Number(math.Pi))
	vm.SetField(t, "huge", lua.Number(math.Inf(1)))
	return t
}

// unary adapts f, which gives undefined outside its domain: a NaN prints with its sign.
func unary(f func(float64) float64, undefined float64) lua.GoFunc {
	return func(c lua.Call) lua.Value {
		x := c.Number(1)
		if math.IsNaN(x) {
			return lua.Number(x)
		}
		if y := f(x); !math.IsNaN(y) {
			return lua.Number(y)
		}
		return lua.Number(undefined)
	}
}

func binary(f func(x, y float64) float64) lua.GoFunc {
	return func(c lua.Call) lua.Value {
		y := c.Number(2) // Redis checks the second first.
		return lua.Number(f(c.Number(1), y))
	}
}

func remainder(x, y float64) float64 {
	if i, j := int64(x), int64(y); float64(i) == x && float64(j) == y && i > 0 && j > 0 && max(i, j) < 1<<62 {
		return float64(i % j) // math.Mod takes a step for every bit.
	}
	switch r := math.Mod(x, y); {
	case math.IsNaN(x) || math.IsNaN(y):
		return x + y
	case math.IsNaN(r):
		return number.Invalid()
	default:
		return r
	}
}

// log10 is exact for powers of ten, as math.Log10 is not.
func log10(x float64) float64 {
	y := math.Log(x) / math.Ln10
	if whole := math.Round(y); number.IsFinite(y) && number.Pow(10, whole) == x {
		return whole
	}
	return y
}

func ldexp(x, exponent float64) float64 { return math.Ldexp(x, int(int32(number.Int(exponent)))) }

func frexp(c lua.Call) lua.Value {
	fraction, exponent := math.Frexp(c.Number(1))
	return c.Return(lua.Number(fraction), lua.Int(exponent))
}

func modf(c lua.Call) lua.Value {
	x := c.Number(1)
	whole, fraction := math.Modf(x)
	if math.IsInf(x, 0) {
		fraction = math.Copysign(0, x)
	}
	return c.Return(lua.Number(whole), lua.Number(fraction))
}

func largest(c lua.Call) lua.Value {
	best := c.Number(1)
	for n := 2; n <= len(c.Args); n++ {
		if x := c.Number(n); x > best {
			best = x
		}
	}
	return lua.Number(best)
}

func smallest(c lua.Call) lua.Value {
	best := c.Number(1)
	for n := 2; n <= len(c.Args); n++ {
		if x := c.Number(n); x < best {
			best = x
		}
	}
	return lua.Number(best)
}

// generator is POSIX's rand48, which Redis uses. As there, its sequence goes
// on from call to call. Unlike there, a seed lasts only for the call that set it.
type generator struct {
	state  uint64
	seeded bool
}

func (g *generator) seed(c lua.Call) lua.Value {
	seed := uint32(c.Int32(1))
	if !g.seeded {
		before := *g
		c.OnRelease(func() { *g = before })
	}
	g.state, g.seeded = uint64(seed)<<16|0x330E, true
	return lua.Pushed
}

func (g *generator) draw(c lua.Call) lua.Value {
	g.state = (g.state*0x5DEECE66D + 0xB) & (1<<48 - 1)
	r := float64(g.state>>17%math.MaxInt32) / math.MaxInt32
	low := 1
	switch len(c.Args) {
	case 0:
		return lua.Number(r)
	case 1:
	case 2:
		low = c.Int32(1)
	default:
		c.Errorf("wrong number of arguments")
	}
	high := c.Int32(len(c.Args))
	if low > high {
		c.ArgError(len(c.Args), "interval is empty")
	}
	return lua.Number(math.Floor(r*float64(int32(high-low+1))) + float64(low))
}

package bitmap

import (
	"bytes"
	"math/big"
	"math/rand/v2"
	"testing"
)

// randomBitmap has long runs as well as noise, at any alignment.
func randomBitmap(r *rand.Rand) []byte {
	b := bytes.Repeat([]byte{byte(-r.IntN(2))}, 64+r.IntN(1<<r.IntN(14)))[r.IntN(64):]
	for range r.IntN(1 << r.IntN(12)) {
		b[r.IntN(len(b))] = byte(r.Uint32())
	}
	return b
}

func TestCountAndIndex(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		b := randomBitmap(r)
		from := r.IntN(len(b) * 8)
		to := from + r.IntN(len(b)*8-from+1)
		count, firstSet, firstClear := 0, -1, -1
		for i := to - 1; i >= from; i-- {
			if Bit(b, i) {
				count, firstSet = count+1, i
			} else {
				firstClear = i
			}
		}
		got := [3]int{Count(b, from, to), Index(b, true, from, to), Index(b, false, from, to)}
		if want := [3]int{count, firstSet, firstClear}; got != want {
			t.Fatalf("bits %d..%d of %x: got %d, want %d", from, to, b, got, want)
		}
	}
}

func TestOperators(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	for range 100 {
		sources := [][]byte{randomBitmap(r), randomBitmap(r), randomBitmap(r), nil}[:2+r.IntN(3)]
		for op := And; op <= One; op++ {
			sources := sources
			if op == Not {
				sources = sources[:1]
			}
			size := 0
			for _, source := range sources {
				size = max(size, len(source))
			}
			result := bytes.Repeat([]byte{0x5a}, size)
			op.Apply(result, sources)
			for i := r.IntN(7); i < size*8; i += 7 {
				first, n := Bit(sources[0], i), 0
				for _, source := range sources {
					n += Count(source, i, min(i+1, len(source)*8))
				}
				want := [...]bool{
					And: n == len(sources), Or: n > 0, Xor: n%2 == 1, Not: !first,
					Diff: first && n == 1, Diff1: !first && n > 0, AndOr: first && n > 1, One: n == 1,
				}
				if Bit(result, i) != want[op] {
					t.Fatalf("operator %d is wrong at bit %d of %d", op, i, size*8)
				}
			}
		}
	}
}

func TestFields(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 0))
	for range 20000 {
		f := Field{Offset: r.IntN(20), Width: 1 + r.IntN(64)}
		f.Signed = f.Width == 64 || r.IntN(2) == 0
		b := make([]byte, f.End())
		for i := range b {
			b[i] = byte(r.Uint32())
		}
		before, old, step := bytes.Clone(b), f.Get(b), int64(r.Uint64())>>r.IntN(64)
		exact := new(big.Int).Add(big.NewInt(old), big.NewInt(step))
		want, fits := exact.Int64(), true
		for side, limit := range map[int]int64{-1: f.limit(false), 1: f.limit(true)} {
			if exact.Cmp(big.NewInt(limit)) == side {
				want, fits = limit, false
			}
		}
		n, _ := f.Add(old, step, Saturate)
		if _, ok := f.Add(old, step, Fail); n != want || ok != fits {
			t.Fatalf("%+v: %d + %d gave %d and %v, want %d and %v", f, old, step, n, ok, want, fits)
		}
		copy(b[f.Offset/8:], f.Patch(b, n, new(Window)))
		for i := range len(b) * 8 {
			want := Bit(before, i)
			if place := f.Offset + f.Width - 1 - i; 0 <= place && place < f.Width {
				want = n>>place&1 == 1
			}
			if Bit(b, i) != want {
				t.Fatalf("%+v: writing %d made %x of %x", f, n, b, before)
			}
		}
	}
}

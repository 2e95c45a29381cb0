package bitmap

import (
	"encoding/binary"
	"math"
)

// A Field is an integer at any bit of a bitmap, highest bit first. It has up to
// 64 bits if it is signed, and otherwise up to 63.
type Field struct {
	Offset, Width int
	Signed        bool
}

// Overflow is what becomes of a number that a field cannot hold.
type Overflow int

// A number loses its high bits, becomes the nearest that fits, or is refused.
const (
	Wrap Overflow = iota
	Saturate
	Fail
)

// A Window holds the bytes that a field touches.
type Window [9]byte

// End returns the length of the shortest bitmap that holds all of f.
func (f Field) End() int { return (f.Offset + f.Width + 7) / 8 }

// Get returns the value of f in b, which counts as padded with zeros.
func (f Field) Get(b []byte) int64 {
	var w Window
	copy(w[:], b[min(f.Offset/8, len(b)):])
	lead := f.Offset & 7
	return f.fromTop(binary.BigEndian.Uint64(w[:])<<lead | uint64(w[8])>>(8-lead))
}

func (f Field) fromTop(word uint64) int64 {
	if f.Signed {
		return int64(word) >> (64 - f.Width)
	}
	return int64(word >> (64 - f.Width))
}

// Patch returns the bytes that, written at f's first byte in b, make f hold n.
func (f Field) Patch(b []byte, n int64, w *Window) []byte {
	patch := w[:copy(w[:], b[f.Offset/8:f.End()])]
	flips, lead := uint64(f.Get(b)^n)<<(64-f.Width), f.Offset&7
	binary.BigEndian.PutUint64(w[:], binary.BigEndian.Uint64(w[:])^flips>>lead)
	w[8] ^= byte(flips << (8 - lead))
	return patch
}

// Add returns what f is to hold for n+step, where n fits in f.
func (f Field) Add(n, step int64, overflow Overflow) (sum int64, ok bool) {
	sum = n + step
	wrapped := f.fromTop(uint64(sum) << (64 - f.Width))
	if wrapped == sum && (sum < n) == (step < 0) {
		return sum, true
	}
	if overflow == Saturate {
		return f.limit(step > 0), true
	}
	return wrapped, overflow == Wrap
}

// Fit returns what f is to hold for n. An unsigned field reads n as unsigned too.
func (f Field) Fit(n int64, overflow Overflow) (fitted int64, ok bool) {
	if !f.Signed && n < 0 && overflow == Saturate {
		return f.limit(true), true
	}
	return f.Add(0, n, overflow)
}

func (f Field) limit(upper bool) int64 {
	switch {
	case f.Signed && upper:
		return f.fromTop(math.MaxInt64)
	case f.Signed:
		return f.fromTop(1 << 63)
	case upper:
		return f.fromTop(math.MaxUint64)
	}
	return 0
}

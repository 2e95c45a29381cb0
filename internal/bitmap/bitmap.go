// Package bitmap treats a string of bytes as a string of bits. Bit 0 is the
// highest bit of the first byte.
package bitmap

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Mask selects bit i within its byte.
func Mask(i int) byte { return 0x80 >> (i & 7) }

// Bit returns bit i of b. Those beyond its end are clear.
func Bit(b []byte, i int) bool { return i/8 < len(b) && b[i/8]&Mask(i) != 0 }

// fromBit and throughBit select bit i, and those after or before it in its byte.
func fromBit(i int) byte    { return 0xff >> (i & 7) }
func throughBit(i int) byte { return 0xff << (7 - i&7) }

// Count returns the number of set bits from one bit up to, but without, another.
func Count(b []byte, from, to int) int {
	if from >= to {
		return 0
	}
	last := to - 1
	b = b[from/8 : last/8+1]
	return count(b) - bits.OnesCount8(b[0]&^fromBit(from)) - bits.OnesCount8(b[len(b)-1]&^throughBit(last))
}

func countWords(b []byte) (n int) {
	for ; len(b) >= 8; b = b[8:] {
		n += bits.OnesCount64(binary.LittleEndian.Uint64(b))
	}
	for _, x := range b {
		n += bits.OnesCount8(x)
	}
	return n
}

// Index returns the first bit in the same kind of range that is set or clear
// as asked, or -1.
func Index(b []byte, set bool, from, to int) int {
	if from >= to {
		return -1
	}
	filler := ones[:runSize]
	if set {
		filler = zeros[:runSize]
	}
	b = b[:(to+7)/8]
	i := from / 8
	wanted := (b[i] ^ filler[0]) & fromBit(from)
	if wanted == 0 {
		if i += 1 + skip(b[i+1:], filler); i == len(b) {
			return -1
		}
		wanted = b[i] ^ filler[0]
	}
	if at := i*8 + bits.LeadingZeros8(wanted); at < to {
		return at
	}
	return -1
}

// runSize is how much skip compares at once, which bytes.Equal does with vectors.
const runSize = 1024

var zeros, ones = make([]byte, runSize), bytes.Repeat([]byte{0xff}, blockSize)

// skip returns the length of the run of filler's byte that b starts with.
func skip(b, filler []byte) (n int) {
	for len(b)-n >= runSize && bytes.Equal(b[n:n+runSize], filler) {
		n += runSize
	}
	for word := binary.LittleEndian.Uint64(filler); len(b)-n >= 8 && binary.LittleEndian.Uint64(b[n:]) == word; {
		n += 8
	}
	for n < len(b) && b[n] == filler[0] {
		n++
	}
	return n
}

package bitmap

import (
	"crypto/subtle"
	"encoding/binary"
)

// An Operator makes one bitmap of several.
type Operator int

// Each operator sets the bits that are set in the sources that it names.
const (
	And   Operator = iota // All.
	Or                    // Any.
	Xor                   // An odd number.
	Not                   // Not the only one.
	Diff                  // The first and no other.
	Diff1                 // Another, but not the first.
	AndOr                 // The first and another.
	One                   // Exactly one.
)

// blockSize keeps a block of the result in the nearest cache while every
// source passes over it.
const blockSize = 4096

// Apply fills result, which overlaps no source and is as long as the longest.
// Shorter sources count as padded with zeros.
func (op Operator) Apply(result []byte, sources [][]byte) {
	for at := 0; at < len(result); at += blockSize {
		op.applyBlock(result[at:min(at+blockSize, len(result))], sources, at)
	}
}

func (op Operator) applyBlock(block []byte, sources [][]byte, at int) {
	part := func(source []byte) []byte { return source[min(at, len(source)):min(at+len(block), len(source))] }
	fold := func(sources [][]byte, with func(dst, src []byte)) {
		clear(block[copy(block, part(sources[0])):])
		for _, source := range sources[1:] {
			with(block, part(source))
		}
	}
	first := part(sources[0])
	switch op {
	case And:
		fold(sources, intersect)
	case Or:
		fold(sources, or)
	case Xor:
		fold(sources, xor)
	case Not:
		subtle.XORBytes(block, first, ones)
	case Diff:
		fold(sources, andNot)
	case Diff1:
		fold(sources[1:], or)
		andNot(block, first)
	case AndOr:
		fold(sources[1:], or)
		intersect(block, first)
	case One:
		var repeated, common [blockSize]byte
		fold(sources, func(seen, src []byte) {
			again := common[:copy(common[:], src)]
			and(again, seen[:len(src)])
			or(repeated[:], again)
			or(seen, src)
		})
		andNot(block, repeated[:len(block)])
	}
}

// These change dst, which is at least as long as src.

func intersect(dst, src []byte) {
	and(dst, src)
	clear(dst[len(src):])
}

func xor(dst, src []byte) { subtle.XORBytes(dst, dst, src) }

func and(dst, src []byte) {
	combineWords(dst, src, andVectors(dst, src), func(a, b uint64) uint64 { return a & b })
}

func or(dst, src []byte) {
	combineWords(dst, src, orVectors(dst, src), func(a, b uint64) uint64 { return a | b })
}

func andNot(dst, src []byte) {
	combineWords(dst, src, andNotVectors(dst, src), func(a, b uint64) uint64 { return a &^ b })
}

// combineWords does what vector instructions have left, from byte i on.
func combineWords(dst, src []byte, i int, f func(a, b uint64) uint64) {
	for le := binary.LittleEndian; i+8 <= len(src); i += 8 {
		le.PutUint64(dst[i:], f(le.Uint64(dst[i:]), le.Uint64(src[i:])))
	}
	for ; i < len(src); i++ {
		dst[i] = byte(f(uint64(dst[i]), uint64(src[i])))
	}
}

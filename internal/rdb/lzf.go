package rdb

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// LZF is a sequence of literal runs and references to earlier output:
//
//	000LLLLL bytes              L+1 literal bytes
//	LLLddddd dddddddd           L+2 bytes from d+1 back, for L from 1 to 6
//	111ddddd LLLLLLLL dddddddd  L+9 bytes from d+1 back
const (
	longestRun    = 32
	longestMatch  = 264
	farthestMatch = 1 << 13
)

// expandedSize returns the length of the output, if in is sound.
func expandedSize(in []byte) (size uint64) {
	for at := 0; at+1 < len(in); {
		switch control := int(in[at]); {
		case control < longestRun:
			size, at = size+uint64(control+1), at+control+2
		case control>>5 < 7:
			size, at = size+uint64(control>>5+2), at+2
		default:
			size, at = size+uint64(in[at+1])+9, at+3
		}
	}
	return size
}

// Most runs and matches are short. Moving a whole block, and then stepping less
// far, costs much less than a call of copy.
const blockSize = 16

func blockAt(b []byte, at int) *[blockSize]byte {
	return (*[blockSize]byte)(b[at : at+blockSize : at+blockSize])
}

func wordAt(b []byte, at int) uint64 { return binary.LittleEndian.Uint64(b[at : at+8 : at+8]) }

// decompress reports whether in expands to exactly fill out.
func decompress(out, in []byte) bool {
	at, i := expandByBlocks(out, in, 0, 0)
	for i+1 < len(in) {
		control := int(in[i])
		if i++; control < longestRun {
			if i+control >= len(in) || at+control >= len(out) {
				return false
			}
			copy(out[at:], in[i:i+control+1])
			at, i = expandByBlocks(out, in, at+control+1, i+control+1)
			continue
		}
		n := control>>5 + 2
		if n == 9 {
			if n, i = n+int(in[i]), i+1; i == len(in) {
				return false
			}
		}
		from, end := at-(control&0x1f<<8|int(in[i]))-1, at+n
		if from < 0 || end > len(out) {
			return false
		}
		for at < end { // A match may overlap its own output.
			at += copy(out[at:end], out[from:at])
		}
		at, i = expandByBlocks(out, in, at, i+1)
	}
	return i == len(in) && at == len(out)
}

// expandByBlocks goes on from out[at] and in[i] for as long as whole blocks will
// do, and returns both places. It calls nothing, so its variables stay in registers.
func expandByBlocks(out, in []byte, at, i int) (int, int) {
	for i+blockSize < len(in) && at+blockSize <= len(out) {
		next := (*[1 + blockSize]byte)(in[i : i+1+blockSize : i+1+blockSize])
		control := int(next[0])
		if control < blockSize {
			*blockAt(out, at) = [blockSize]byte(next[1:])
			at, i = at+control+1, i+control+2
			continue
		}
		n, low, size := control>>5+2, next[1], 2
		if n == 9 {
			n, low, size = n+int(low), next[2], 3
		}
		distance, end := (control&0x1f<<8|int(low))+1, at+n
		if control < longestRun || distance > at || distance < blockSize && distance < n || end+blockSize > len(out) {
			break
		}
		for ; at < end; at += blockSize {
			*blockAt(out, at) = *blockAt(out, at-distance)
		}
		at, i = end, i+size
	}
	return at, i
}

const compressorBits = 13

// A compressor remembers where each hash of four bytes was last seen, modulo 2¹⁶.
type compressor [1 << compressorBits]uint16

// compress appends the compressed form of in to out.
func (c *compressor) compress(out, in []byte) []byte {
	slots := 1 << min(bits.Len(uint(len(in)/2)), compressorBits)
	clear(c[:slots])
	used, literals, last := len(out), 0, len(in)-8
	out = out[:cap(out)]
	for at := 1; at <= last; {
		word := uint32(wordAt(in, at))
		seen := &c[word*0x9e3779b1>>(32-compressorBits)&uint32(slots-1)]
		distance := int(uint16(at) - *seen)
		*seen = uint16(at)
		if uint(distance-1) >= farthestMatch || uint32(wordAt(in, at-distance)) != word {
			if at++; at-literals > 16 {
				at += min((at-literals)>>4, 32) // Hurry through what does not compress.
			}
			continue
		}
		if n := at - literals; n > 8 || used+2*blockSize > len(out) {
			out = slices.Grow(appendLiterals(out[:used], in[literals:at]), blockSize)
			used, out = len(out), out[:cap(out)]
		} else if n > 0 {
			run := blockAt(out, used)
			binary.LittleEndian.PutUint64(run[1:], wordAt(in, literals))
			run[0], used = byte(n-1), used+1+n
		}
		literals = matchEnd(in, at+4, distance, min(last, at+longestMatch-8))
		used, at = used+putMatch(blockAt(out, used), distance-1, literals-at), literals
	}
	return appendLiterals(out[:used], in[literals:])
}

// matchEnd returns where in, from at on, stops repeating what lies a distance
// before. It compares words, of which none starts after last.
func matchEnd(in []byte, at, distance, last int) int {
	for ; at <= last; at += 8 {
		if differing := wordAt(in, at) ^ wordAt(in, at-distance); differing != 0 {
			return at + bits.TrailingZeros64(differing)>>3
		}
	}
	return at
}

func appendLiterals(out, text []byte) []byte {
	for len(text) > 0 {
		n := min(len(text), longestRun)
		out, text = append(append(out, byte(n-1)), text[:n]...), text[n:]
	}
	return out
}

func putMatch(to *[blockSize]byte, distance, n int) (size int) {
	if n < 9 {
		to[0], to[1] = byte((n-2)<<5|distance>>8), byte(distance)
		return 2
	}
	to[0], to[1], to[2] = byte(7<<5|distance>>8), byte(n-9), byte(distance)
	return 3
}

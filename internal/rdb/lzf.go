package rdb

import (
	"encoding/binary"
	"math/bits"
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

func copyBlock(to, from []byte) { *(*[blockSize]byte)(to) = [blockSize]byte(from) }

// decompress reports whether in expands to exactly fill out.
func decompress(out, in []byte) bool {
	at, i := 0, 0
	for i+1 < len(in) {
		control := int(in[i])
		if i++; control < longestRun {
			switch n := control + 1; {
			case n <= blockSize && i+blockSize <= len(in) && at+blockSize <= len(out):
				copyBlock(out[at:at+blockSize], in[i:i+blockSize])
			case i+n <= len(in) && at+n <= len(out):
				copy(out[at:], in[i:i+n])
			default:
				return false
			}
			at, i = at+control+1, i+control+1
			continue
		}
		n := control>>5 + 2
		if n == 9 {
			if n, i = n+int(in[i]), i+1; i == len(in) {
				return false
			}
		}
		from, end := at-(control&0x1f<<8|int(in[i]))-1, at+n
		if i++; from < 0 || end > len(out) {
			return false
		}
		if at-from >= min(n, blockSize) && end+blockSize <= len(out) {
			for ; at < end; at, from = at+blockSize, from+blockSize {
				copyBlock(out[at:at+blockSize], out[from:from+blockSize])
			}
		}
		for at < end { // A match may overlap its own output.
			at += copy(out[at:end], out[from:at])
		}
		at = end
	}
	return i == len(in) && at == len(out)
}

const compressorBits = 13

// A compressor remembers where each hash of four bytes was last seen.
type compressor [1 << compressorBits]uint32

// compress appends the compressed form of in to out.
func (c *compressor) compress(out, in []byte) []byte {
	width := min(bits.Len(uint(len(in)/2)), compressorBits)
	clear(c[:1<<width])
	literals := 0
	for at := 1; at+4 <= len(in); {
		word := binary.LittleEndian.Uint32(in[at : at+4])
		seen := &c[word*0x9e3779b1>>((32-width)&31)%uint32(len(c))]
		from := int(*seen)
		*seen = uint32(at)
		if at-from > farthestMatch || binary.LittleEndian.Uint32(in[from:from+4]) != word {
			at += 1 + min((at-literals)>>4, 32) // Hurry through what does not compress.
			continue
		}
		if n := at - literals; 0 < n && n <= 8 && literals+8 <= len(in) {
			out = binary.LittleEndian.AppendUint64(append(out, byte(n-1)), binary.LittleEndian.Uint64(in[literals:]))[:len(out)+1+n]
		} else {
			out = appendLiterals(out, in[literals:at])
		}
		n := commonPrefix(in[at:min(len(in), at+longestMatch)], in[from:])
		out = appendMatch(out, at-from-1, n)
		at += n
		literals = at
	}
	return appendLiterals(out, in[literals:])
}

// commonPrefix returns how many bytes a and b, which is no shorter, start alike.
func commonPrefix(a, b []byte) (n int) {
	for ; n+8 <= len(a); n += 8 {
		if differing := binary.LittleEndian.Uint64(a[n:n+8]) ^ binary.LittleEndian.Uint64(b[n:n+8]); differing != 0 {
			return n + bits.TrailingZeros64(differing)/8
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}

func appendLiterals(out, text []byte) []byte {
	for len(text) > 0 {
		n := min(len(text), longestRun)
		out, text = append(append(out, byte(n-1)), text[:n]...), text[n:]
	}
	return out
}

func appendMatch(out []byte, distance, n int) []byte {
	if n < 9 {
		return append(out, byte((n-2)<<5|distance>>8), byte(distance))
	}
	return append(out, byte(7<<5|distance>>8), byte(n-9), byte(distance))
}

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

// decompress reports whether in expands to exactly fill out.
func decompress(out, in []byte) bool {
	at := 0
	for len(in) > 1 {
		control := int(in[0])
		if control < longestRun {
			n := control + 1
			if n >= len(in) || n > len(out)-at {
				return false
			}
			at, in = at+copy(out[at:], in[1:1+n]), in[1+n:]
			continue
		}
		n := control>>5 + 2
		if n == 9 && len(in) > 2 {
			n, in = n+int(in[1]), in[1:]
		} else if n == 9 {
			return false
		}
		from, end := at-(control&0x1f<<8|int(in[1]))-1, at+n
		if in = in[2:]; from < 0 || end > len(out) {
			return false
		}
		for at < end { // A match may overlap its own output.
			at += copy(out[at:end], out[from:at])
		}
	}
	return len(in) == 0 && at == len(out)
}

const compressorBits = 13

// A compressor remembers where each hash of four bytes was last seen.
type compressor [1 << compressorBits]uint32

// compress appends the compressed form of in to out.
func (c *compressor) compress(out, in []byte) []byte {
	width := min(bits.Len(uint(len(in))), compressorBits)
	clear(c[:1<<width])
	literals := 0
	for at := 1; at+4 <= len(in); {
		word := binary.LittleEndian.Uint32(in[at:])
		seen := &c[word*0x9e3779b1>>(32-width)]
		from := int(*seen)
		*seen = uint32(at)
		if at-from > farthestMatch || binary.LittleEndian.Uint32(in[from:]) != word {
			at += 1 + min((at-literals)>>4, 32) // Hurry through what does not compress.
			continue
		}
		n, most := 4, min(len(in)-at, longestMatch)
		for n < most && in[from+n] == in[at+n] {
			n++
		}
		out = appendMatch(appendLiterals(out, in[literals:at]), at-from-1, n)
		at += n
		literals = at
	}
	return appendLiterals(out, in[literals:])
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

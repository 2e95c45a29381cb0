//go:build !purego

package bitmap

import "golang.org/x/sys/cpu"

var hasAVX2, hasVectorCount = cpu.X86.HasAVX2, cpu.X86.HasAVX512VPOPCNTDQ

func count(b []byte) int {
	const stride, cacheLine = 256, 64
	if !hasAVX2 || len(b) < stride+cacheLine {
		return countWords(b)
	}
	// A load that straddles two cache lines costs as much as two.
	start := -lowAddress(b) & (cacheLine - 1)
	end := start + (len(b)-start)&^(stride-1)
	edges := countWords(b[:start]) + countWords(b[end:])
	if hasVectorCount {
		return edges + countAVX512(b[start:end])
	}
	return edges + countAVX2(b[start:end])
}

//go:noescape
func lowAddress(b []byte) int

// These need a positive multiple of 256 bytes.

//go:noescape
func countAVX512(b []byte) int

//go:noescape
func countAVX2(b []byte) int

// These combine as much of src into dst as suits them, and return how much.

//go:noescape
func andVectors(dst, src []byte) int

//go:noescape
func orVectors(dst, src []byte) int

//go:noescape
func andNotVectors(dst, src []byte) int

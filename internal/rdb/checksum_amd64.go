package rdb

import "golang.org/x/sys/cpu"

var canFold = cpu.X86.HasPCLMULQDQ

// fold returns 16 bytes whose checksum is the one that sum and b lead to. The
// length of b is a multiple of 16, and at least 32.
//
//go:noescape
func fold(sum uint64, b []byte, factors *[2]uint64) (first, second uint64)

package rdb

import (
	"encoding/binary"
	"hash/crc64"
)

const jonesPolynomial = 0x95ac9329ac4bc9b5

// jones[n][b] is the checksum of the byte b followed by n zeros. Package crc64
// makes such tables at each call, and so not for anything as short as a payload.
var jones = func() (tables [8]crc64.Table) {
	tables[0] = *crc64.MakeTable(jonesPolynomial)
	for n := 1; n < len(tables); n++ {
		for b, sum := range tables[n-1] {
			tables[n][b] = tables[0][byte(sum)] ^ sum>>8
		}
	}
	return tables
}()

// foldFactors move the halves of 16 bytes on by 16 bytes. They are x¹⁹¹ and x¹²⁷,
// since a carry-less product of reflected numbers gains a factor of x.
var foldFactors = [2]uint64{shiftChecksum(1<<(63-7), 23), shiftChecksum(1<<(63-7), 15)}

// checksum continues Redis's CRC-64, which lacks the inversions of Go's.
func checksum(sum uint64, b []byte) uint64 {
	for canFold && len(b) >= 32 {
		n := min(len(b), windowSize) &^ 15 // Assembly cannot be preempted.
		first, second := fold(sum, b[:n], &foldFactors)
		sum, b = sumOfWord(sumOfWord(first)^second), b[n:]
	}
	for ; len(b) >= 8; b = b[8:] {
		sum = sumOfWord(sum ^ binary.LittleEndian.Uint64(b))
	}
	for _, c := range b {
		sum = jones[0][byte(sum)^c] ^ sum>>8
	}
	return sum
}

func sumOfWord(w uint64) uint64 {
	return (jones[7][byte(w)] ^ jones[6][byte(w>>8)]) ^ (jones[5][byte(w>>16)] ^ jones[4][byte(w>>24)]) ^
		((jones[3][byte(w>>32)] ^ jones[2][byte(w>>40)]) ^ (jones[1][byte(w>>48)] ^ jones[0][w>>56]))
}

// A summer is the checksum of what has been written to it.
type summer uint64

func (s *summer) Write(b []byte) (int, error) {
	*s = summer(checksum(uint64(*s), b))
	return len(b), nil
}

// shiftChecksum returns the checksum that n more zeros lead to. The checksum is
// linear, so that of a file is the XOR of its parts' own, each so shifted.
func shiftChecksum(sum uint64, n int64) uint64 {
	const oneByte = 1 << (63 - 8) // x⁸, since the top bit is x⁰.
	for power := uint64(oneByte); n > 0; n, power = n>>1, multiply(power, power) {
		if n&1 != 0 {
			sum = multiply(sum, power)
		}
	}
	return sum
}

// multiply multiplies polynomials, modulo the checksum's.
func multiply(a, b uint64) (product uint64) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 63)
		b = b>>1 ^ jonesPolynomial*(b&1)
	}
	return product
}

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

// checksum continues Redis's CRC-64, which lacks the inversions of Go's.
func checksum(sum uint64, b []byte) uint64 {
	for ; len(b) >= 8; b = b[8:] {
		w := sum ^ binary.LittleEndian.Uint64(b)
		sum = (jones[7][byte(w)] ^ jones[6][byte(w>>8)]) ^ (jones[5][byte(w>>16)] ^ jones[4][byte(w>>24)]) ^
			((jones[3][byte(w>>32)] ^ jones[2][byte(w>>40)]) ^ (jones[1][byte(w>>48)] ^ jones[0][w>>56]))
	}
	return ^crc64.Update(^sum, &jones[0], b)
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

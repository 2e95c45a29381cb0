package rdb

import (
	"hash/crc64"
	"math/rand/v2"
	"testing"
)

func TestTheChecksumOfEveryLength(t *testing.T) {
	random, table := rand.NewChaCha8([32]byte{}), crc64.MakeTable(jonesPolynomial)
	for n := range 300 {
		b, sum := make([]byte, n), random.Uint64()
		_, _ = random.Read(b) // It cannot fail.
		if got, want := checksum(sum, b), ^crc64.Update(^sum, table, b); got != want {
			t.Errorf("%d bytes: got %x, want %x", n, got, want)
		}
	}
}

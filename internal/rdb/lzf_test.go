package rdb

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// The compressor keeps only the low bits of positions, which a long text reuses.
func TestLongTextsSurviveLZF(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var c compressor
	for _, period := range []int{1, blockSize - 1, blockSize, farthestMatch, farthestMatch + 1, 1 << 16} {
		text := make([]byte, 3<<16)
		for i := range text {
			if text[i] = byte(r.Uint32()); i >= period && r.IntN(100) > 0 {
				text[i] = text[i-period]
			}
		}
		packed, out := c.compress(nil, text), make([]byte, len(text))
		if !decompress(out, packed) || !bytes.Equal(out, text) {
			t.Errorf("a text with a period of %d came back changed", period)
		}
	}
}

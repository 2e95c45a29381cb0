package process

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestAppendIsTheBuiltIn(t *testing.T) {
	data := make([]byte, 5*copyStep)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	sizes := []int{0, 1, copyStep, copyStep + 1, 2*copyStep + 7}
	for _, have := range sizes {
		for _, more := range sizes {
			b := Append(bytes.Clone(data[:have]), data[have:have+more])
			if !bytes.Equal(b, data[:have+more]) {
				t.Errorf("%d bytes and %d more differ", have, more)
			}
			if b = Append(b[:0], b[have:]); !bytes.Equal(b, data[have:have+more]) {
				t.Errorf("%d bytes moved down by %d differ", more, have)
			}
		}
	}
}

//go:build !purego

package bitmap

import "testing"

func TestOlderProcessors(t *testing.T) {
	defer func(avx2, count bool) { hasAVX2, hasVectorCount = avx2, count }(hasAVX2, hasVectorCount)
	hasVectorCount = false
	t.Run("AVX2", TestCountAndIndex)
	hasAVX2 = false
	t.Run("words", func(t *testing.T) {
		TestCountAndIndex(t)
		TestOperators(t)
	})
}

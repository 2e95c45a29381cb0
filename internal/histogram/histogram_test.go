package histogram

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestAgainstSorting(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var h Histogram
	all := make([]time.Duration, 1024)
	for i := range all {
		all[i] = time.Duration(rng.Int64N(1 << rng.IntN(longestBits+1)))
		h.Add(all[i], 1)
	}
	slices.Sort(all)
	for i, want := range all {
		if got := h.Percentile(100 * float64(i+1) / 1024); got < want || got > want+want/steps {
			t.Errorf("rank %d is %v, want %v", i, got, want)
		}
	}
	for limit := time.Duration(1); limit < 4*longest; limit *= 2 {
		if want, _ := slices.BinarySearch(all, limit); h.Below(limit) != int64(want) {
			t.Errorf("%d are below %v, want %d", h.Below(limit), limit, want)
		}
	}
}

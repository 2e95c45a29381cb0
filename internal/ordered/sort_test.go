package ordered

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortByKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	compare := func(a, b Keyed[int]) int { return cmp.Or(cmp.Compare(a.Key, b.Key), a.Value-b.Value) }
	for range 300 {
		all, mask := make([]Keyed[int], random.IntN(1<<random.IntN(12))), random.Uint64()&random.Uint64()>>random.IntN(64)
		for i := range all {
			all[i] = Keyed[int]{random.Uint64() & mask, i}
		}
		want := slices.SortedFunc(slices.Values(all), compare)
		SortByKey(all, func(ties []Keyed[int]) {
			slices.SortFunc(ties, func(a, b Keyed[int]) int { return a.Value - b.Value })
		})
		if !slices.Equal(all, want) {
			t.Fatalf("%d keys within %#x are out of order", len(all), mask)
		}
	}
}

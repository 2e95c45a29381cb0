package interop

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/vfs"
)

func TestSorterOrdersMoreThanItHolds(t *testing.T) {
	ranks := rapid.Custom(func(t *rapid.T) rank {
		return rank{rapid.IntRange(0, 3).Draw(t, "value"), rapid.Uint64().Draw(t, "part")}
	})
	rapid.Check(t, func(t *rapid.T) {
		dir := vfs.NewMem(1)
		s := sorter{fs: dir, name: "scratch", runSize: rapid.IntRange(1, 5000).Draw(t, "run size")}
		for range 2 {
			added := map[rank][]byte{}
			for i, at := range rapid.SliceOfNDistinct(ranks, 0, 200, rapid.ID).Draw(t, "ranks") {
				added[at] = bytes.Repeat([]byte{byte(i)}, rapid.IntRange(1, 2*leastBuffer).Draw(t, "size"))
				if err := s.add(at, added[at]); err != nil {
					t.Fatal(err)
				}
			}
			var got, want []byte
			for _, at := range slices.SortedFunc(maps.Keys(added), rank.compare) {
				want = append(want, added[at]...)
			}
			if err := s.drain(func(_ rank, b []byte) { got = append(got, b...) }); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("the bytes are out of order: %v", err)
			}
		}
		closing := s.close()
		if left, err := dir.List("."); cmp.Or(closing, err) != nil || len(left) > 0 {
			t.Fatalf("left %q behind: %v", left, cmp.Or(closing, err))
		}
	})
}

package table

import (
	"testing"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

func TestFilterLeavesATableOfTheRightSize(t *testing.T) {
	f := newFixture(t, Hasher{Secret: 1})
	each(0, 5*splitAt, f.put)
	for _, kept := range []int{4 * splitAt, splitAt, 10, 0} {
		f.Filter(f.arena, f.hasher, func(e entry.Entry) bool {
			id := idOf(e)
			if id >= kept {
				delete(f.model, id)
				f.arena.Free(arena.Ref(e))
			}
			return id < kept
		})
		if f.check(); f.Len() != kept || f.Overhead() > 32*kept {
			t.Fatalf("%d of %d entries stayed, with %d bytes of table", f.Len(), kept, f.Overhead())
		}
	}
}

package table

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// Add is Insert for a name that may be in the table, and reports whether it was not.
// It searches only once if that ends at a vacant slot, as it mostly does in a table
// that is being loaded, and always if the names come in order.
func (t *Table) Add(a *arena.Arena, h Hasher, pos Position, e entry.Entry) (added bool) {
	if seg := t.owner(pos); !seg.full() {
		f, slots := seg.fragmentOf(pos), seg.slots()
		if i := seg.indexAt(seg.seek(f)); slots[i] == vacant && i < len(slots)-1 && i-seg.homeOf(f) <= crowdedAt {
			slots[i] = makeSlot(f, e)
			seg.count++
			t.count++
			return true
		}
	}
	if t.Find(pos, e.Name()) != 0 {
		return false
	}
	t.Insert(a, h, pos, e)
	return true
}

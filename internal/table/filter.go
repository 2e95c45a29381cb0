package table

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// Filter takes out the entries that do not stay, in one pass that hashes no
// name. Stays may free those.
func (t *Table) Filter(a *arena.Arena, h Hasher, stays func(entry.Entry) bool) {
	if t.count == 0 {
		return
	}
	t.count, t.longest = 0, 0
	for i := 0; i < 1<<t.depth; {
		old := *t.segmentAt(i)
		kept := filterSlots(old.squeeze(), stays)
		t.count += len(kept)
		i = t.install(i, buildSegment(a, old.depth, kept, 0))
		a.Free(old.block())
	}
	if t.count == 0 {
		t.Free(a)
	}
	for pos := Position(0); t.depth > 0 && pos < End; {
		t.merge(a, h, pos)
		_, end := t.spanOf(t.indexOf(pos))
		pos = Position(end) << (PositionBits - t.depth)
	}
}

func filterSlots(slots []slot, stays func(entry.Entry) bool) []slot {
	kept := slots[:0]
	for i, s := range slots {
		if ahead := i + lookahead/2; ahead < len(slots) {
			arena.PrefetchRange(arena.Ref(slots[ahead].entry()), nameReach)
		}
		if stays(s.entry()) {
			kept = append(kept, s)
		}
	}
	return kept
}

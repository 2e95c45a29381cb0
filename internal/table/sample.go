package table

import (
	"math/rand/v2"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// sampleRun is how many neighbouring slots are drawn together, since one cache
// miss brings them all. If longer runs were deleted, the table would get lumpy.
const sampleRun = 4

// Sample visits about n entries, each with the same chance and perhaps twice, or
// all of them if there are no more than that. It overlaps their cache misses.
func (t *Table) Sample(n int, visit func(entry.Entry)) {
	if n >= t.count {
		for e := range t.All {
			visit(e)
		}
		return
	}
	var runs [lookahead / sampleRun][]slot
	var found [lookahead]arena.Ref
	for n > 0 {
		drawn := runs[:min(len(runs), n/(sampleRun-1)+1)]
		for i := range drawn {
			drawn[i] = t.randomRun()
		}
		entries := found[:0]
		for _, run := range drawn {
			for _, s := range run {
				if s != vacant {
					entries = append(entries, arena.Ref(s.entry()))
				}
			}
		}
		arena.Prefetch(entries, nameReach)
		for _, r := range entries {
			visit(entry.Entry(r))
		}
		n -= len(entries)
	}
}

// randomRun returns a few slots, and starts loading them.
func (t *Table) randomRun() []slot {
	seg, i := t.randomSlot()
	i -= i % sampleRun
	arena.PrefetchRange(seg.block()+arena.Ref(i*slotSize), sampleRun*slotSize)
	slots := seg.slots()
	return slots[i:min(i+sampleRun, len(slots))]
}

// randomSlot returns a slot, each with the same chance. The table must not be empty.
func (t *Table) randomSlot() (seg *segment, index int) {
	if t.depth == 0 {
		return &t.only, rand.IntN(len(t.only.slots()))
	}
	for {
		chance := rand.Uint64()
		i := int(chance >> (64 - t.depth))
		if first, _ := t.spanOf(i); first != i {
			continue
		}
		seg = t.segmentAt(i)
		// As if all segments were equally long.
		if index = int(uint64(uint32(chance)) * uint64(max(len(seg.slots()), int(t.longest))) >> 32); index < len(seg.slots()) {
			return seg, index
		}
	}
}

// Random returns an entry, each with the same chance. The table must not be empty.
func (t *Table) Random() entry.Entry {
	for {
		if seg, i := t.randomSlot(); seg.slots()[i] != vacant {
			return seg.slots()[i].entry()
		}
	}
}

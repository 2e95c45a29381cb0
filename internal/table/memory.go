package table

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// Footprint returns the bytes that the table and its entries occupy. It judges
// the entries by the first samples of them, which are as good as random.
func (t *Table) Footprint(samples int) (size int) {
	for seg := range t.segments {
		size += seg.block().Size()
	}
	if t.depth > 0 {
		size += t.directory.Size()
	}
	sum, seen := 0, 0
	for e := range t.All {
		if sum, seen = sum+arena.Ref(e).Size(), seen+1; seen == samples {
			break
		}
	}
	return size + int(float64(sum)*float64(t.Len())/float64(max(seen, 1)))
}

// Compact visits about n entries from position from on, and moves the table's
// own blocks in that stretch out of condemned slabs. It returns the position to
// go on from. The entries are the caller's to move, once it has returned.
func (t *Table) Compact(a *arena.Arena, h Hasher, from Position, n int, visit func(entry.Entry)) (next Position) {
	if t.count == 0 {
		return End
	}
	next = t.Scan(h, from, n, func(e entry.Entry) bool {
		visit(e)
		n--
		return n > 0
	})
	if t.depth > 0 {
		t.directory = a.Rescue(t.directory)
	}
	for i, _ := t.spanOf(t.indexOf(from)); i <= t.indexOf(min(next, End-1)); {
		seg := *t.segmentAt(i)
		seg.setBlock(a.Rescue(seg.block()))
		i = t.install(i, seg)
	}
	return next
}

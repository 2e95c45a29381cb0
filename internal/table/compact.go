package table

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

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

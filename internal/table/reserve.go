package table

import "github.com/riffledb/riffle/internal/arena"

// Reserve gives an empty table the shape for n entries, which the caller must
// go on to insert. Filled in position order, a table that grows by itself
// ends up with small segments.
func (t *Table) Reserve(a *arena.Arena, n int) {
	t.Free(a)
	for n>>t.depth >= splitAt && t.depth < maxDepth {
		t.depth++
	}
	if t.depth > 0 {
		t.directory, t.deepest = a.Alloc(segmentSize<<t.depth), 1<<t.depth
	}
	for i := range 1 << t.depth {
		t.install(i, buildSegment(a, t.depth, nil, n>>t.depth*4/3))
	}
}

package ordered

import (
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// An Item is an element that is on its way into a tree.
type Item struct {
	Key   uint64
	Entry entry.Entry
}

// InsertAll is like Insert for each item, but waits for their leaves together.
func (t *Tree) InsertAll(a *arena.Arena, items []Item) {
	var entries [fanout]arena.Ref
	var p path
	for batch := range slices.Chunk(items, len(entries)) {
		for i, item := range batch {
			entries[i] = arena.Ref(item.Entry)
		}
		arena.Prefetch(entries[:len(batch)], 0)
		for _, item := range batch {
			t.descend(&p, item.Key, nil)
		}
		for _, item := range batch {
			t.Insert(a, item.Key, item.Entry)
		}
	}
}

package list

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
)

// Footprint returns the bytes in the blocks that a value in the Linked form
// owns. Chunks are few, so it needs no samples.
func Footprint(value []byte, _ int) int {
	d := directoryOf(value)
	size := d.block.Size()
	for _, link := range d.links() {
		size += arena.Ref(link.chunk).Size()
	}
	return size
}

// Compact moves a linked list's chunks out of condemned slabs, with about the
// work of moving n small blocks. It starts at a cursor, which is zero at first,
// and returns the next, or zero at the end. The list may change between calls.
func Compact(o *object.Object, cursor uint64, n int) uint64 {
	d := directoryOf(o.Value())
	d.block = o.Arena.Rescue(d.block)
	end := min(int(cursor)+n/blocksPerChunk+1, d.len())
	for i := int(cursor); i < end; i++ {
		d.link(i).chunk = chunk(o.Arena.Rescue(arena.Ref(d.link(i).chunk)))
	}
	return uint64(end % d.len())
}

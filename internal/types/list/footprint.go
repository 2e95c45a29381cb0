package list

import "github.com/riffledb/riffle/internal/arena"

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

package dict

import "github.com/riffledb/riffle/internal/arena"

// Footprint returns the bytes in the blocks that a value in the Linked form
// owns, judging its entries by so many samples.
func Footprint(value []byte, samples int) int {
	l := linkedOf(value)
	size := l.table.Footprint(samples)
	for block := l.indexes; block != 0; block = arena.At[index](block).next {
		size += block.Size() + arena.At[index](block).tree.Footprint()
	}
	return size
}

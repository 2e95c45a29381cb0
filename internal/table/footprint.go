package table

import "github.com/riffledb/riffle/internal/arena"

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

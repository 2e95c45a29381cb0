package keyspace

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
)

// Heap returns the memory that the data lies in, to which loans are returned.
func (ks *Keyspace) Heap() *arena.Heap { return ks.heap }

// Footprint returns the bytes that a key and its value occupy. The elements of
// a large hash, set or sorted set are judged by so many samples, or with zero by all.
func (tx *Tx) Footprint(r object.Record, samples int) int {
	const weighedInline = 1 << 16
	size := arena.Ref(r.Entry).Size()
	if r.Form() != object.Linked {
		return size
	}
	if linkedTypes[r.Type()].count(r.Value()) > weighedInline {
		tx.Yield()
	}
	return size + linkedTypes[r.Type()].footprint(r.Value(), samples)
}

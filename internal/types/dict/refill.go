package dict

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/table"
)

// Refill gives a linked dict, which has neither guard nor index, a new table of
// n entries: at least one, with distinct names, and each in a block of its own.
// Of the entries that it had, those that at does not return are the caller's.
func (d Dict) Refill(n int, at func(i int) entry.Entry) {
	t := d.Table()
	t.Reserve(d.Arena, n)
	var positions [table.BatchSize]table.Position
	for from := 0; from < n; from += len(positions) {
		batch := positions[:min(n-from, len(positions))]
		for i := range batch {
			batch[i] = d.Hasher.Position(at(from + i).Name())
			d.Batch.Add(t, batch[i])
		}
		d.Batch.Reset()
		for i, pos := range batch {
			t.Insert(d.Arena, d.Hasher, pos, at(from+i))
		}
	}
	d.MarkChanged()
}

// Load gives a linked dict, which has neither guard nor index, the entry that build
// allocates for each name. If one of those is not new it stops, and reports false.
// The dict is then good only for freeing.
func (d Dict) Load(names [][]byte, build func(i int) entry.Entry) (distinct bool) {
	d.MarkChanged()
	var positions [table.BatchSize]table.Position
	for from := 0; from < len(names); from += len(positions) {
		batch, t := positions[:min(len(names)-from, len(positions))], d.Table()
		for i := range batch {
			batch[i] = d.Hasher.Position(names[from+i])
			d.Batch.Add(t, batch[i])
		}
		d.Batch.Reset()
		for i, pos := range batch {
			if e := build(from + i); !d.Table().Add(d.Arena, d.Hasher, pos, e) { // Build may move the record.
				d.Arena.Free(arena.Ref(e))
				return false
			}
		}
	}
	return true
}

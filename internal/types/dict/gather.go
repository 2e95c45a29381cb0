package dict

import (
	"slices"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/table"
)

// InsertAll adds entries with new and distinct names, each in a block of its own,
// to a linked dict that has neither guard nor index. The table is made anew at
// its final size, so this is for a dict that has few entries so far.
func (d Dict) InsertAll(entries []entry.Entry) {
	if len(entries) == 0 {
		return
	}
	t := d.Table()
	for e := range t.All {
		entries = append(entries, e)
	}
	t.Reserve(d.Arena, len(entries))
	var positions [table.BatchSize]table.Position
	for batch := range slices.Chunk(entries, len(positions)) {
		for i, e := range batch {
			positions[i] = d.Hasher.Position(e.Name())
			d.Batch.Add(t, positions[i])
		}
		d.Batch.Reset()
		for i, e := range batch {
			t.Insert(d.Arena, d.Hasher, positions[i], e)
		}
	}
	d.MarkChanged()
}

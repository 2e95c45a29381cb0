package hash

import (
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
)

// Footprint is like [dict.Footprint].
func Footprint(value []byte, samples int) int {
	size := dict.Footprint(value, samples)
	if agenda := agendaOf(value); agenda != nil {
		size += agenda.Footprint()
	}
	return size
}

// Compact is like [dict.Compact], for a linked hash.
func Compact(o *object.Object, cursor uint64, n int) uint64 {
	return Of(o).Compact(cursor, n, agendaOf(o.Value()), func(e entry.Entry) (uint64, bool) {
		t := tailOf(e)
		return agendaKey(t.deadline(), t.added), t.deadline() != object.Never
	})
}

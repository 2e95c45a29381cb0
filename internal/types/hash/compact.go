package hash

import (
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
)

// Compact is like [dict.Compact], for a linked hash.
func Compact(o *object.Object, cursor uint64, n int) uint64 {
	return Of(o).Compact(cursor, n, agendaOf(o.Value()), func(e entry.Entry) (uint64, bool) {
		t := tailOf(e)
		return agendaKey(t.deadline(), t.added), t.deadline() != object.Never
	})
}

package object

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// Relocate moves a record out of a condemned slab. That is no change to the key.
func (o *Object) Relocate() {
	old := o.record
	o.record = RecordAt(entry.Entry(o.Arena.Refuge(arena.Ref(old.Entry))))
	o.value = o.record.Value()
	o.relink(old)
}

package object

import (
	"encoding/binary"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// This file spares large values from being copied: to a client, or to a new key.

// keyRoom is how much longer a large record's key can become, at least.
const keyRoom = 128

// newLargeRecord leaves room before the key, and starts the value on a cache line.
func (o *Object) newLargeRecord(header, size int) Record {
	before := entry.TextSize(o.key) + header
	room := keyRoom + -before&(arena.CacheLine-1)
	start, _ := o.Arena.Alloc(room + before + size).Shift(room)
	return Record{entry.Entry(start), entry.PutText(start, o.key)}
}

// CanRename reports whether an object for key can [Object.Take] the record of o.
func (o *Object) CanRename(key []byte) bool {
	_, ok := o.record.startFor(key)
	return ok && len(o.value) > arena.LargeBlock && o.Guard == nil
}

func (r Record) startFor(key []byte) (_ arena.Ref, ok bool) {
	start := arena.Ref(r.Entry)
	return start.Shift(int(r.payload-start) - entry.TextSize(key))
}

// Take deletes from, and makes its record the one of o, with the given deadline.
// Blocks that o's old value owned are the caller's to free.
func (o *Object) Take(from *Object, d Deadline) {
	old, usage := o.record, o.Usage
	if old.Exists() {
		usage = old.Usage()
	}
	r := from.Detach()
	start, _ := r.startFor(o.key)
	o.hold(Record{entry.Entry(start), entry.PutText(start, o.key)})
	o.record.Touch(usage)
	o.stamp(d)
	o.relink(old)
}

// stamp writes the deadline and the epoch of a record that has a long layout.
func (o *Object) stamp(d Deadline) {
	binary.LittleEndian.PutUint64(o.record.header()[deadlineOffset:], uint64(d))
	o.record.SetEpoch(o.Epoch)
	o.changed = true
}

// Lend keeps the bytes of a string's value, of at least [arena.MinLoan], as they
// are until the ticket is returned to the heap. A write meanwhile moves the key
// to another block.
func (r Record) Lend() (ticket uint64) { return arena.Ref(r.Entry).Lend() }

func (o *Object) lent() bool {
	return len(o.value) >= arena.MinLoan && arena.Ref(o.record.Entry).Lent()
}

package hash

import (
	"encoding/binary"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
)

// A field's payload is
//
//	value     text
//	added     varint
//	deadline  6 bytes, only if the varint ends in a needless zero byte
//
// so that a field without a deadline spends not even a bit on saying so.
const (
	deadlineSize = 6
	deadlineBits = 46
	more         = 0x80 // In a byte of a varint.
)

// LastDeadline is the latest that a field can have, as in Redis. It is in the year 4199.
const LastDeadline object.Deadline = 1<<deadlineBits - 1

// Field returns the name and value of one of a hash's entries.
func Field(e entry.Entry) (name, value []byte) {
	name, payload := e.Split()
	value, _ = entry.Text(payload)
	return name, value
}

// Parts returns all that one of a hash's entries holds.
func Parts(e entry.Entry) (name, value []byte, added uint64, d object.Deadline) {
	name, payload := e.Split()
	value, r := entry.Text(payload)
	t := tailAt(r)
	return name, value, t.added, t.deadline()
}

// Value returns the value of one of a hash's entries.
func Value(e entry.Entry) []byte {
	_, value := Field(e)
	return value
}

// Added returns a number that is greater for a field that was added later.
func Added(e entry.Entry) uint64 { return tailOf(e).added }

// ByAdded is the order in which fields were added.
var ByAdded = ordered.ByStoredKey(Added)

// Deadline returns when one of a hash's entries expires.
func Deadline(e entry.Entry) object.Deadline { return tailOf(e).deadline() }

func expired(e entry.Entry, now object.Deadline) bool { return Deadline(e).Passed(now) }

// A tail is what follows a field's value.
type tail struct {
	added uint64
	slot  arena.Ref // Where the deadline is, if there is one.
}

func tailOf(e entry.Entry) tail {
	_, payload := e.Split()
	_, r := entry.Text(payload)
	return tailAt(r)
}

func tailAt(r arena.Ref) (t tail) {
	for shift := 0; ; shift += 7 {
		b := *arena.At[byte](r)
		r++
		t.added |= uint64(b&^more) << (shift & 63)
		if b == 0 && shift > 0 {
			t.slot = r
		}
		if b < more {
			return t
		}
	}
}

func (t tail) deadline() object.Deadline {
	if t.slot == 0 {
		return object.Never
	}
	b := t.slot.Bytes(deadlineSize)
	return object.Deadline(binary.LittleEndian.Uint32(b)) | object.Deadline(binary.LittleEndian.Uint16(b[4:]))<<32
}

func putDeadline(slot arena.Ref, d object.Deadline) {
	b := slot.Bytes(deadlineSize)
	binary.LittleEndian.PutUint32(b, uint32(d))
	binary.LittleEndian.PutUint16(b[4:], uint16(d>>32))
}

func payloadSize(value []byte, added uint64, d object.Deadline) int {
	size := entry.TextSize(value) + entry.VarintSize(added)
	if d != object.Never {
		size += 1 + deadlineSize
	}
	return size
}

func putPayload(payload arena.Ref, value []byte, added uint64, d object.Deadline) {
	r := entry.PutText(payload, value)
	b := r.Tail()
	if n := binary.PutUvarint(b, added); d != object.Never {
		b[n-1], b[n] = b[n-1]|more, 0
		putDeadline(r+arena.Ref(n+1), d)
	}
}

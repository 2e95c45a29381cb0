// Package hash is Redis's hash type: a dict whose payload is a value, followed
// by the field's place in the order in which fields were added, and by its
// deadline if it has one.
//
// A packed hash is in that order already. The number keeps it once the hash
// has moved into a table, and gives a page a bookmark that deletions leave alone.
//
// The package keeps deadlines, but has no clock. The keyspace deletes the
// fields that have expired.
package hash

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
)

// A Hash views an object as a hash. The dict's word counts the fields ever added.
type Hash struct {
	dict.Dict
	asOf object.Deadline
}

// Of returns the hash that o holds, or would hold.
func Of(o *object.Object) Hash { return Hash{Dict: dict.Dict{Object: o}} }

// KeepDeadline stands for whichever deadline a field has.
const KeepDeadline object.Deadline = -1

// Set gives a field a value, and reports whether the field is new. It keeps its deadline.
func (h Hash) Set(name, value []byte) (added bool) {
	return h.put(h.Dict.Find(name), name, value, KeepDeadline)
}

// SetAll sets the fields of pairs, which are each a name and then a value, gives
// them a deadline, and returns how many are new.
func (h Hash) SetAll(pairs [][]byte, d object.Deadline) (added int) {
	if h.IsPacked() && len(pairs)/2 > h.Limits.HashEntries {
		h.Unpack()
	}
	h.Dict.FindEach(pairs, 2, func(i int, at dict.Spot) {
		if h.put(at, pairs[i], pairs[i+1], d) {
			added++
		}
	})
	return added
}

// SetFieldDeadline changes the deadline of the field that a search for name found.
func (h Hash) SetFieldDeadline(at dict.Spot, name []byte, d object.Deadline) {
	switch t := tailOf(at.Entry); {
	case t.slot != 0 && d != object.Never:
		h.reschedule(at.Entry, t, d)
	case t.slot != 0 || d != object.Never:
		var room [128]byte
		h.put(at, name, append(room[:0], Value(at.Entry)...), d)
	}
}

// Delete removes the field that a search found.
func (h Hash) Delete(at dict.Spot) {
	if !h.Due().Pending() {
		h.Dict.Delete(at)
		return
	}
	was := h.unschedule(at.Entry)
	h.Dict.Delete(at)
	h.redate(was, object.Never)
}

// DeleteAll removes the fields names[0], names[step] and so on, and returns how many there were.
func (h Hash) DeleteAll(names [][]byte, step int) (deleted int) {
	h.Dict.FindEach(names, step, func(_ int, at dict.Spot) {
		if at.Entry != 0 {
			h.Delete(at)
			deleted++
		}
	})
	return deleted
}

func (h Hash) put(at dict.Spot, name, value []byte, d object.Deadline) (added bool) {
	if h.IsPacked() && !h.staysPacked(at, name, value) {
		h.Unpack()
		at = h.Dict.Find(name)
	}
	if at.Entry == 0 {
		var number uint64
		if h.Exists() {
			number = *h.Word()
		}
		h.insert(at, name, value, number, max(d, object.Never))
		return true
	}
	if old := Value(at.Entry); len(old) == len(value) && (d == KeepDeadline || d == object.Never && !h.Due().Pending()) {
		copy(old, value)
		h.MarkChanged()
	} else {
		h.rewrite(at, name, value, d)
	}
	return false
}

func (h Hash) insert(at dict.Spot, name, value []byte, number uint64, d object.Deadline) {
	e, payload := h.Insert(at, name, payloadSize(value, number, d))
	h.complete(e, payload, value, number, d)
}

// complete writes the payload of a new entry, and accounts for it.
func (h Hash) complete(e entry.Entry, payload arena.Ref, value []byte, number uint64, d object.Deadline) {
	putPayload(payload, value, number, d)
	word := h.Word()
	if *word = max(*word, number+1); d != object.Never {
		h.schedule(e, number, d)
	}
}

func (h Hash) rewrite(at dict.Spot, name, value []byte, d object.Deadline) {
	t := tailOf(at.Entry)
	was := t.deadline()
	if d == KeepDeadline {
		d = was
	}
	if old := Value(at.Entry); len(old) == len(value) && was != object.Never && d != object.Never {
		copy(old, value)
		h.reschedule(at.Entry, t, d)
		return
	}
	if was != object.Never {
		h.unschedule(at.Entry)
	}
	payload := h.Rewrite(at, name, payloadSize(value, t.added, d))
	if putPayload(payload, value, t.added, d); d != object.Never {
		h.schedule(entry.Entry(payload-arena.Ref(entry.TextSize(name))), t.added, d)
	}
	h.redate(was, object.Never)
}

func (h Hash) staysPacked(at dict.Spot, name, value []byte) bool {
	return max(len(name), len(value)) <= h.Limits.HashValue &&
		(at.Entry != 0 || h.Dict.Len() < h.Limits.HashEntries) &&
		h.Room(len(name)+len(value))
}

// Package hash is Redis's hash type: a dict whose payload is a value, followed
// by the field's place in the order in which fields were added.
//
// A packed hash is in that order already. The number keeps it once the hash
// has moved into a table, and gives a page a bookmark that deletions leave alone.
package hash

import (
	"encoding/binary"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/types/dict"
)

// A Hash views an object as a hash. The dict's word counts the fields ever added.
type Hash struct{ dict.Dict }

// Of returns the hash that o holds, or would hold.
func Of(o *object.Object) Hash { return Hash{dict.Dict{Object: o}} }

// Field returns the name and value of one of a hash's entries.
func Field(e entry.Entry) (name, value []byte) {
	name, payload := e.Split()
	value, _ = entry.Text(payload)
	return name, value
}

// Value returns the value of one of a hash's entries.
func Value(e entry.Entry) []byte {
	_, value := Field(e)
	return value
}

// Added returns a number that is greater for a field that was added later.
func Added(e entry.Entry) uint64 {
	_, payload := e.Split()
	_, after := entry.Text(payload)
	added, _ := binary.Uvarint(after.Tail())
	return added
}

// ByAdded is the order in which fields were added.
var ByAdded = ordered.ByStoredKey(Added)

// Get returns the value of a field.
func (h Hash) Get(name []byte) (value []byte, found bool) {
	if e := h.Find(name).Entry; e != 0 {
		return Value(e), true
	}
	return nil, false
}

// Set gives a field a value, and reports whether the field is new.
func (h Hash) Set(name, value []byte) (added bool) { return h.put(h.Find(name), name, value) }

// SetAll sets the fields of pairs, which are each a name and then a value, and
// returns how many are new.
func (h Hash) SetAll(pairs [][]byte) (added int) {
	if h.IsPacked() && len(pairs)/2 > h.Limits.HashEntries {
		h.Unpack()
	}
	h.FindEach(pairs, 2, func(i int, at dict.Spot) {
		if h.put(at, pairs[i], pairs[i+1]) {
			added++
		}
	})
	return added
}

func (h Hash) put(at dict.Spot, name, value []byte) (added bool) {
	if h.IsPacked() && !h.staysPacked(at, name, value) {
		h.Unpack()
		at = h.Find(name)
	}
	if at.Entry == 0 {
		h.add(at, name, value)
		return true
	}
	if old := Value(at.Entry); len(old) == len(value) {
		copy(old, value)
		h.MarkChanged()
		return false
	}
	number := Added(at.Entry)
	payload := h.Rewrite(at, name, entry.TextSize(value)+entry.VarintSize(number))
	binary.PutUvarint(entry.PutText(payload, value).Tail(), number)
	return false
}

func (h Hash) add(at dict.Spot, name, value []byte) {
	var number uint64
	if h.Exists() {
		number = *h.Word()
	}
	_, payload := h.Insert(at, name, entry.TextSize(value)+entry.VarintSize(number))
	binary.PutUvarint(entry.PutText(payload, value).Tail(), number)
	*h.Word() = number + 1
}

func (h Hash) staysPacked(at dict.Spot, name, value []byte) bool {
	return max(len(name), len(value)) <= h.Limits.HashValue &&
		(at.Entry != 0 || h.Len() < h.Limits.HashEntries) &&
		h.Room(len(name)+len(value))
}

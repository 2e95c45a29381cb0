package hash

import (
	"sort"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
)

// Reserve readies a missing hash for the n fields that are about to be loaded.
func (h Hash) Reserve(n int) {
	if n > h.Limits.HashEntries {
		h.Unpack()
		h.Table().Reserve(h.Arena, n)
	}
}

// Load adds a field that a search did not find, with the number that [Added]
// is to return and its deadline. Fields may be loaded in any order.
func (h Hash) Load(at dict.Spot, name, value []byte, number uint64, d object.Deadline) {
	if h.IsPacked() && !h.staysPacked(at, name, value) {
		h.Unpack()
	}
	if n := h.Len(); h.IsPacked() && n > 0 && number < *h.Word() {
		at.Index = sort.Search(n, func(i int) bool { return Added(h.At(i)) > number })
	}
	h.insert(at, name, value, number, min(d, LastDeadline))
}

// NewField returns a field that a hash that is not packed must take by [dict.Dict.Load].
func (h Hash) NewField(name, value []byte, number uint64, d object.Deadline) entry.Entry {
	d = min(d, LastDeadline)
	e, payload := entry.New(h.Arena, name, payloadSize(value, number, d))
	h.complete(e, payload, value, number, d)
	return e
}

// LoadPacked gives a missing hash n fields with one allocation. It does nothing
// unless they stay packed, have no deadlines, are in added order and differ.
func (h Hash) LoadPacked(n int, field func(i int) (name, value []byte, number uint64, d object.Deadline)) (loaded bool) {
	size, counter := 0, uint64(0)
	for i := range n {
		name, value, number, d := field(i)
		if d != object.Never || number < counter || i == h.Limits.HashEntries || max(len(name), len(value)) > h.Limits.HashValue {
			return false
		}
		size, counter = size+entry.TextSize(name)+payloadSize(value, number, d), number+1
	}
	packer, ok := h.Pack(n, size)
	if !ok {
		return false
	}
	for i := range n {
		name, value, number, d := field(i)
		payload := packer.Add(h.Hasher.Position(name), name, payloadSize(value, number, d))
		if payload == 0 {
			h.Remove()
			return false
		}
		putPayload(payload, value, number, d)
	}
	*h.Word() = counter
	return true
}

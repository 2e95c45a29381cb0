package hash

import (
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
)

// AsOf returns a view of a linked hash whose Get, Find, FindEach, Len and All
// pass over the fields that expired before now. It is only for reading.
func (h Hash) AsOf(now object.Deadline) Hash { return Hash{h.Dict, now} }

// Get returns the value of a field.
func (h Hash) Get(name []byte) (value []byte, found bool) {
	if e := h.Find(name).Entry; e != 0 {
		return Value(e), true
	}
	return nil, false
}

// Find is [dict.Dict.Find].
func (h Hash) Find(name []byte) dict.Spot { return h.shown(h.Dict.Find(name)) }

func (h Hash) shown(at dict.Spot) dict.Spot {
	if h.asOf != object.Never && at.Entry != 0 && expired(at.Entry, h.asOf) {
		at.Entry = 0
	}
	return at
}

// FindEach is [dict.Dict.FindEach].
func (h Hash) FindEach(names [][]byte, step int, found func(i int, at dict.Spot)) {
	if h.asOf == object.Never {
		h.Dict.FindEach(names, step, found)
	} else {
		h.Dict.FindEach(names, step, func(i int, at dict.Spot) { found(i, h.shown(at)) })
	}
}

// Len returns the number of fields.
func (h Hash) Len() int {
	if h.asOf == object.Never {
		return h.Dict.Len()
	}
	return h.Dict.Len() - h.countExpired(h.asOf)
}

// All is [dict.Dict.All].
func (h Hash) All(yield func(entry.Entry) bool) {
	if h.asOf == object.Never {
		h.Dict.All(yield)
	} else {
		h.Dict.All(func(e entry.Entry) bool { return expired(e, h.asOf) || yield(e) })
	}
}

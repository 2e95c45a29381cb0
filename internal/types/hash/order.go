package hash

import (
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/scratch"
)

var fieldLists scratch.Pool[arena.Ref]

// InAddedOrder yields every field, without an index. The hash must not change meanwhile.
func (h Hash) InAddedOrder(yield func(entry.Entry) bool) {
	if h.IsPacked() {
		h.All(yield)
		return
	}
	const batchSize, reach = 32, 55
	fields := fieldLists.Get()
	defer fieldLists.Put(fields)
	*fields = h.byNumber(*fields)
	for batch := range slices.Chunk(*fields, batchSize) {
		arena.Prefetch(batch, reach)
		for _, r := range batch {
			if r != 0 && !yield(entry.Entry(r)) {
				return
			}
		}
	}
}

// byNumber fills room with the fields in added order, and perhaps zeros among them.
func (h Hash) byNumber(room []arena.Ref) []arena.Ref {
	// Unless most fields have been deleted, a number can be an index.
	if *h.Word() <= 2*uint64(h.Len()) {
		if room = append(room, make([]arena.Ref, *h.Word())...); h.placeByNumber(room) {
			return room
		}
		room = room[:0]
	}
	numbered := make([]ordered.Keyed[entry.Entry], 0, h.Len())
	for e := range h.All {
		numbered = append(numbered, ordered.Keyed[entry.Entry]{Key: Added(e), Value: e})
	}
	ordered.SortByKey(numbered, func([]ordered.Keyed[entry.Entry]) {})
	for _, field := range numbered {
		room = append(room, arena.Ref(field.Value))
	}
	return room
}

// placeByNumber fails if numbers repeat, which nothing checks in a snapshot.
func (h Hash) placeByNumber(fields []arena.Ref) bool {
	for e := range h.All {
		n := Added(e)
		if n >= uint64(len(fields)) || fields[n] != 0 {
			return false
		}
		fields[n] = arena.Ref(e)
	}
	return true
}

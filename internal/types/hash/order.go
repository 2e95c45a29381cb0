package hash

import (
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
)

// InAddedOrder yields every field, without an index. The hash must not change meanwhile.
func (h Hash) InAddedOrder(yield func(entry.Entry) bool) {
	if h.IsPacked() {
		h.All(yield)
		return
	}
	const batchSize, reach = 32, 55
	for batch := range slices.Chunk(h.byNumber(), batchSize) {
		arena.Prefetch(batch, reach)
		for _, r := range batch {
			if r != 0 && !yield(entry.Entry(r)) {
				return
			}
		}
	}
}

// byNumber returns the fields in added order, with zeros among them.
func (h Hash) byNumber() []arena.Ref {
	// Unless most fields have been deleted, a number can be an index.
	if *h.Word() <= 2*uint64(h.Len()) {
		if fields, ok := h.placeByNumber(); ok {
			return fields
		}
	}
	numbered := make([]ordered.Keyed[entry.Entry], 0, h.Len())
	for e := range h.All {
		numbered = append(numbered, ordered.Keyed[entry.Entry]{Key: Added(e), Value: e})
	}
	ordered.SortByKey(numbered, func([]ordered.Keyed[entry.Entry]) {})
	fields := make([]arena.Ref, len(numbered))
	for i, field := range numbered {
		fields[i] = arena.Ref(field.Value)
	}
	return fields
}

// placeByNumber fails if numbers repeat, which nothing checks in a snapshot.
func (h Hash) placeByNumber() (fields []arena.Ref, ok bool) {
	fields = make([]arena.Ref, *h.Word())
	for e := range h.All {
		n := Added(e)
		if n >= uint64(len(fields)) || fields[n] != 0 {
			return nil, false
		}
		fields[n] = arena.Ref(e)
	}
	return fields, true
}

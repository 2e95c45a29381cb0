package hash

import (
	"encoding/binary"
	"sort"

	"github.com/riffledb/riffle/internal/entry"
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
// is to return. Fields may be loaded in any order.
func (h Hash) Load(at dict.Spot, name, value []byte, number uint64) {
	if h.IsPacked() && !h.staysPacked(at, name, value) {
		h.Unpack()
	}
	if n := h.Len(); h.IsPacked() && n > 0 && number < *h.Word() {
		at.Index = sort.Search(n, func(i int) bool { return Added(h.At(i)) > number })
	}
	_, payload := h.Insert(at, name, entry.TextSize(value)+entry.VarintSize(number))
	binary.PutUvarint(entry.PutText(payload, value).Tail(), number)
	*h.Word() = max(*h.Word(), number+1)
}

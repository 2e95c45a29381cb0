package hash

import (
	"sort"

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

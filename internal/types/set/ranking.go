package set

import (
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/types/dict"
)

// Ranked is [dict.Dict.Ranking] for a set in any form. The ranking lasts until read returns.
func (s Set) Ranked(order ordered.Order, read func(dict.Ranking)) {
	if !s.isIntegers() {
		read(s.Dict().Ranking(order))
		return
	}
	block := s.Arena.Alloc(s.Len() * (1 + s.integers().longest()))
	defer s.Arena.Free(block)
	entries, next := make([]entry.Entry, 0, s.Len()), block
	for member := range s.All {
		entries = append(entries, entry.Entry(next))
		next = entry.PutText(next, member)
	}
	read(dict.Sort(entries, order))
}

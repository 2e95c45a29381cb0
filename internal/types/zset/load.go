package zset

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/types/dict"
)

// A Loader fills a missing sorted set. It ranks a large set's members only at
// the end, because one sort costs less than a cache miss for each in the tree.
// Until Finish the set is good only for freeing.
type Loader struct {
	ZSet
	unranked []ranking
}

type ranking struct {
	key   uint64
	entry entry.Entry
}

// NewLoader returns a loader for the n members of z, of which at least one must follow.
func NewLoader(z ZSet, n int) Loader {
	if z.Reserve(n); z.dict.IsPacked() {
		return Loader{ZSet: z}
	}
	z.dict.Table().Reserve(z.dict.Arena, n)
	return Loader{z, make([]ranking, 0, n)}
}

// Load adds a member that a search did not find.
func (l *Loader) Load(at dict.Spot, member []byte, score float64) {
	if l.unranked == nil {
		l.Put(at, member, score)
	} else {
		l.unranked = append(l.unranked, ranking{keyOf(score), l.insert(at, member, score)})
	}
}

// Finish makes the set ready for use.
func (l *Loader) Finish() {
	sortRankings(l.unranked, 64-8)
	for _, r := range l.unranked {
		l.tree().Insert(l.dict.Arena, r.key, r.entry)
	}
	l.unranked = nil
}

// sortRankings is a radix sort, in place, of rankings whose keys agree above
// the byte at shift. It orders equal keys by name.
func sortRankings(all []ranking, shift int) {
	if shift < 0 || len(all) < 48 {
		slices.SortFunc(all, func(a, b ranking) int {
			if a.key != b.key {
				return cmp.Compare(a.key, b.key)
			}
			return bytes.Compare(a.entry.Name(), b.entry.Name())
		})
		return
	}
	var next, end [256]int
	for _, r := range all {
		end[byte(r.key>>shift)]++
	}
	for digit := 1; digit < len(end); digit++ {
		next[digit] = end[digit-1]
		end[digit] += end[digit-1]
	}
	start := 0
	for digit := range end {
		for i := next[digit]; i < end[digit]; i = next[digit] {
			home := &next[byte(all[i].key>>shift)]
			all[i], all[*home] = all[*home], all[i]
			*home++
		}
		if end[digit]-start > 1 {
			sortRankings(all[start:end[digit]], shift-8)
		}
		start = end[digit]
	}
}

package zset

import (
	"bytes"
	"cmp"
	"encoding/binary"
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
// A gradual one ranks each as it comes.
func NewLoader(z ZSet, n int, gradual bool) Loader {
	if z.Reserve(n); z.dict.IsPacked() {
		return Loader{ZSet: z}
	}
	z.dict.Table().Reserve(z.dict.Arena, n)
	if gradual {
		return Loader{ZSet: z}
	}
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
	if all := l.unranked; len(all) > 0 {
		sortRankings(all, topByte, 0)
		l.tree().Fill(l.dict.Arena, len(all), func(i int) (uint64, entry.Entry) { return all[i].key, all[i].entry })
	}
	l.unranked = nil
}

const (
	topByte = 56
	// Fewer than fewRankings are sorted by comparison, as are names that agree
	// for more than longPrefix bytes.
	fewRankings = 48
	longPrefix  = 64
)

// sortRankings is a radix sort, in place, by key and then by name. The keys
// agree above the byte at shift, and names with equal keys in their first shared bytes.
func sortRankings(all []ranking, shift, shared int) {
	switch {
	case len(all) < fewRankings || shared > longPrefix:
		slices.SortFunc(all, compareRankings)
	case shift < 0:
		sortTies(all, shared)
	default:
		sortByByte(all, shift, shared)
	}
}

func compareRankings(a, b ranking) int {
	if a.key != b.key {
		return cmp.Compare(a.key, b.key)
	}
	return bytes.Compare(a.entry.Name(), b.entry.Name())
}

// sortTies sorts rankings with one key, by letting the next bytes of their names stand in for it.
func sortTies(all []ranking, shared int) {
	key := all[0].key
	for i := range all {
		var next [8]byte
		name := all[i].entry.Name()
		copy(next[:], name[min(shared, len(name)):])
		all[i].key = binary.BigEndian.Uint64(next[:])
	}
	sortRankings(all, topByte, shared+8)
	for i := range all {
		all[i].key = key
	}
}

func sortByByte(all []ranking, shift, shared int) {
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
			sortRankings(all[start:end[digit]], shift-8, shared)
		}
		start = end[digit]
	}
}

package zset

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/types/dict"
)

// A Loader fills a missing sorted set. It ranks a large set's members only at
// the end, because one sort costs less than a cache miss for each in the tree.
// Until Finish the set is good only for freeing.
type Loader struct {
	ZSet
	unranked []ranking
}

type ranking = ordered.Keyed[entry.Entry]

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

// Load adds members, and reports whether all were new. If not, the set is good only for freeing.
func (l *Loader) Load(members [][]byte, score func(i int) float64) (distinct bool) {
	if l.unranked == nil {
		return l.dict.FindNew(members, func(i int, at dict.Spot) { l.Put(at, members[i], score(i)) })
	}
	return l.dict.Load(members, func(i int) entry.Entry {
		e, payload := entry.New(l.dict.Arena, members[i], scoreSize)
		*arena.At[float64](payload) = score(i)
		l.unranked = append(l.unranked, ranking{Key: keyOf(Score(e)), Value: e})
		return e
	})
}

// Finish makes the set ready for use.
func (l *Loader) Finish() {
	if len(l.unranked) > 0 {
		fillTree(l.dict.Arena, l.tree(), l.unranked)
	}
	l.unranked = nil
}

// fillTree gives an empty tree its members, at least one, which are in any order.
func fillTree(a *arena.Arena, t *ordered.Tree, all []ranking) {
	sortRankings(all, 0)
	t.Fill(a, len(all), func(i int) (uint64, entry.Entry) { return all[i].Key, all[i].Value })
}

// LoadPacked gives a missing set n members with one allocation. It does nothing
// unless they stay packed, are in the order of their ranks and differ.
func (z ZSet) LoadPacked(n int, at func(i int) (member []byte, score float64)) (loaded bool) {
	d, size := z.dict, 0
	var lastKey uint64
	var last []byte
	for i := range n {
		member, score := at(i)
		key := keyOf(score)
		if i == d.Limits.ZSetEntries || len(member) > d.Limits.ZSetValue || key < lastKey || key == lastKey && string(member) < string(last) {
			return false
		}
		size, lastKey, last = size+entry.TextSize(member)+scoreSize, key, member
	}
	packer, ok := d.Pack(n, size)
	for i := 0; ok && i < n; i++ {
		member, score := at(i)
		payload := packer.Add(d.Hasher.Position(member), member, scoreSize)
		if payload == 0 {
			d.Remove()
			return false
		}
		*arena.At[float64](payload) = packedScore(score)
	}
	return ok
}

// Fewer than fewTies are sorted by comparison, as are names that agree for more
// than longPrefix bytes.
const fewTies, longPrefix = 8, 64

// sortRankings sorts by key and then by name. Names with equal keys agree in their first shared bytes.
func sortRankings(all []ranking, shared int) {
	ordered.SortByKey(all, func(ties []ranking) { sortTies(ties, shared) })
}

// sortTies sorts rankings with one key, by letting the next bytes of their names stand in for it.
func sortTies(all []ranking, shared int) {
	if len(all) < fewTies || shared > longPrefix {
		slices.SortFunc(all, func(a, b ranking) int { return bytes.Compare(a.Value.Name(), b.Value.Name()) })
		return
	}
	key := all[0].Key
	for i := range all {
		var next [8]byte
		name := all[i].Value.Name()
		copy(next[:], name[min(shared, len(name)):])
		all[i].Key = binary.BigEndian.Uint64(next[:])
	}
	sortRankings(all, shared+8)
	for i := range all {
		all[i].Key = key
	}
}

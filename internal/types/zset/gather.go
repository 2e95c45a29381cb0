package zset

import (
	"iter"
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/scratch"
)

var rankings scratch.Pool[ranking]

// A gathering is entries that are on their way into a set all at once.
type gathering struct {
	ZSet
	all *[]ranking
}

func (z ZSet) gather() gathering { return gathering{z, rankings.Get()} }
func (g gathering) release()     { rankings.Put(g.all) }

// add makes an entry for a member that is not among the others.
func (g gathering) add(member []byte, score float64) bool {
	e, payload := entry.New(g.dict.Arena, member, scoreSize)
	*arena.At[float64](payload) = score
	*g.all = append(*g.all, ranking{Key: keyOf(score), Value: e})
	return true
}

func (g gathering) keep(e entry.Entry) bool {
	*g.all = append(*g.all, ranking{Key: keyOf(Score(e)), Value: e})
	return true
}

func (g gathering) refillTable() {
	all := *g.all
	g.dict.Refill(len(all), func(i int) entry.Entry { return all[i].Value })
}

// finish makes a missing set of the entries. It is packed if that changes no score.
func (g gathering) finish() {
	all := *g.all
	if len(all) == 0 {
		return
	}
	if len(all) <= g.dict.Limits.ZSetEntries && !slices.ContainsFunc(all, hasNegativeZero) && g.pack() {
		for _, r := range all {
			g.dict.Arena.Free(arena.Ref(r.Value))
		}
		return
	}
	g.Link()
	g.refillTable()
	fillTree(g.dict.Arena, g.tree(), all)
}

func hasNegativeZero(r ranking) bool { return r.Key == keyOf(0) && 1/Score(r.Value) < 0 }

// pack fills a missing set with copies of the entries, if they stay packed.
func (g gathering) pack() bool {
	all := *g.all
	sortRankings(all, 0)
	return g.LoadPacked(len(all), func(i int) ([]byte, float64) { return Split(all[i].Value) })
}

// Fill gives a missing set members that differ, and packs it if the limits allow.
func (z ZSet) Fill(members iter.Seq2[[]byte, float64]) {
	g := z.gather()
	defer g.release()
	members(g.add)
	g.finish()
	z.Pack()
}

// AddAll adds members that differ, to a set that is missing or has just been
// linked. It is much quicker than Set for each.
func (z ZSet) AddAll(members iter.Seq2[[]byte, float64]) {
	g := z.gather()
	defer g.release()
	members(func(member []byte, score float64) bool {
		if z.dict.IsPacked() {
			z.Set(member, score)
			return true
		}
		return g.add(member, score)
	})
	if len(*g.all) > 0 {
		z.Walk(z.Whole(), false, g.keep)
		z.tree().Free(z.dict.Arena)
		g.refillTable()
		fillTree(z.dict.Arena, z.tree(), *g.all)
	}
}

// rankAll gives t, whose contents are undefined, n entries that come in any order.
func rankAll(a *arena.Arena, t *ordered.Tree, n int, entries iter.Seq[entry.Entry]) {
	g := ZSet{}.gather()
	defer g.release()
	*g.all = slices.Grow(*g.all, n)
	entries(g.keep)
	if *t = (ordered.Tree{}); n > 0 {
		fillTree(a, t, *g.all)
	}
}

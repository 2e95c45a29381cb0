package zset

import (
	"bytes"
	"sort"

	"github.com/riffledb/riffle/internal/entry"
)

// A Span is the members whose ranks are From or more, and less than To.
type Span struct{ From, To int }

func spanOf(from, to int) Span { return Span{from, max(from, to)} }

// Len returns the number of members in s.
func (s Span) Len() int { return s.To - s.From }

// Slice skips offset members of s and keeps at most count, neither of which is
// negative. It counts from the end of s if reverse is set.
func (s Span) Slice(offset, count int, reverse bool) Span {
	offset = min(offset, s.Len())
	count = min(count, s.Len()-offset)
	if reverse {
		return Span{s.To - offset - count, s.To - offset}
	}
	return Span{s.From + offset, s.From + offset + count}
}

// Whole returns the span of every member.
func (z ZSet) Whole() Span { return Span{0, z.Len()} }

// Walk yields the entries in s, the last one first if reverse is set, until
// yield returns false. The set must not change meanwhile.
func (z ZSet) Walk(s Span, reverse bool, yield func(entry.Entry) bool) {
	if !z.dict.IsPacked() {
		z.tree().Walk(s.From, s.To, reverse, yield)
		return
	}
	rank, step := s.From, 1
	if reverse {
		rank, step = s.To-1, -1
	}
	for left := s.Len(); left > 0 && yield(z.dict.At(rank)); left-- {
		rank += step
	}
}

// At returns the entry with the given rank, which must be below Len.
func (z ZSet) At(rank int) entry.Entry {
	if z.dict.IsPacked() {
		return z.dict.At(rank)
	}
	return z.tree().At(rank)
}

// rankOf returns the number of members that sort before the given key and name.
func (z ZSet) rankOf(key uint64, name []byte) int {
	if !z.dict.IsPacked() {
		return z.tree().Rank(key, name)
	}
	return sort.Search(z.Len(), func(i int) bool {
		member, score := Split(z.dict.At(i))
		k := keyOf(score)
		return k > key || k == key && bytes.Compare(member, name) >= 0
	})
}

// A ScoreCut divides the members just before those with a score, or just after them.
type ScoreCut struct {
	Score float64
	After bool
}

// ByScore returns the members between two cuts.
func (z ZSet) ByScore(low, high ScoreCut) Span {
	return spanOf(z.rankOf(low.key(), nil), z.rankOf(high.key(), nil))
}

func (c ScoreCut) key() uint64 {
	if c.After {
		return keyOf(c.Score) + 1
	}
	return keyOf(c.Score)
}

// A NameCut divides the members just before a name, or just after it. The zero
// value comes before every name.
type NameCut struct {
	Name  []byte
	After bool
	// End puts the cut after every name.
	End bool
}

// precedes reports whether the cut comes before the member e.
func (c NameCut) precedes(e entry.Entry) bool {
	order := bytes.Compare(c.Name, e.Name())
	return !c.End && (order < 0 || order == 0 && !c.After)
}

// ByName returns the members between two cuts. That has a meaning only if rank
// order is also name order, as it is when all scores are equal. Otherwise the
// result depends on the end from which the caller will walk it.
func (z ZSet) ByName(low, high NameCut, reverse bool) Span {
	n := z.Len()
	if n == 0 {
		return Span{}
	}
	first, last := z.At(0), z.At(n-1)
	switch key := keyOf(Score(first)); {
	case !low.precedes(last) || high.precedes(first):
		return Span{}
	case key == keyOf(Score(last)):
		return spanOf(z.rankAmongEqual(key, low), z.rankAmongEqual(key, high))
	case z.dict.IsPacked():
		return z.firstRun(low, high, reverse)
	}
	rankOf := func(c NameCut) int { return sort.Search(n, func(i int) bool { return c.precedes(z.At(i)) }) }
	return spanOf(rankOf(low), rankOf(high))
}

// rankAmongEqual returns the place of c in a set whose scores all have the given key.
func (z ZSet) rankAmongEqual(key uint64, c NameCut) int {
	if c.End {
		return z.Len()
	}
	rank := z.rankOf(key, c.Name)
	if c.After && rank < z.Len() && !c.precedes(z.At(rank)) {
		rank++
	}
	return rank
}

// firstRun does what Redis does with a small set whose names may be in any
// order: it starts at the first member past one cut, and stops at the first
// past the other.
func (z ZSet) firstRun(low, high NameCut, reverse bool) Span {
	skipped, count := 0, 0
	z.Walk(z.Whole(), reverse, func(e entry.Entry) bool {
		entered, inside := low.precedes(e), !high.precedes(e)
		if reverse {
			entered, inside = inside, entered
		}
		if count == 0 && !entered {
			skipped++
			return true
		}
		if inside {
			count++
		}
		return inside
	})
	return z.Whole().Slice(skipped, count, reverse)
}

// RankOf returns the number of members before the place of one with the given
// score and name. If through is set, it counts a member at that place too.
func (z ZSet) RankOf(score float64, name []byte, through bool) int {
	rank := z.rankOf(keyOf(score), name)
	if through && rank < z.Len() {
		if member, s := Split(z.At(rank)); s == score && string(member) == string(name) {
			rank++
		}
	}
	return rank
}

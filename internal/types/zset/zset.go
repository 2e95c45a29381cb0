// Package zset is the sorted set: a dict whose payloads are scores, with its
// members ranked by score and then by name.
//
// A packed set keeps its entries in that order, so an index is a rank. A linked
// set has an [ordered.Tree] at the end of its value, over the entries that the
// dict's table owns. Every range, whether of scores or of names, is first
// turned into a [Span] of ranks, and is then read or removed in one way.
package zset

import (
	"math"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/types/dict"
)

// A ZSet views an object as a sorted set. A missing object is an empty set,
// and a set that becomes empty removes its object.
type ZSet struct{ dict dict.Dict }

// Of returns the sorted set that o holds.
func Of(o *object.Object) ZSet { return ZSet{dict.Dict{Object: o}} }

// Dict returns the set's entries, for reading. [Score] reads their payloads.
func (z ZSet) Dict() dict.Dict { return z.dict }

// Len returns the number of members.
func (z ZSet) Len() int { return z.dict.Len() }

func (z ZSet) tree() *ordered.Tree { return treeOf(z.dict.Value()) }

func treeOf(value []byte) *ordered.Tree {
	return arena.At[ordered.Tree](arena.RefOf(value[len(value)-arena.SizeOf[ordered.Tree]():]))
}

// Find returns the score of a member, if it is in the set.
func (z ZSet) Find(member []byte) (score float64, found bool) {
	if e := z.dict.Find(member).Entry; e != 0 {
		return Score(e), true
	}
	return 0, false
}

// Rank returns the number of members before the one that a search found or,
// if reverse is set, after it.
func (z ZSet) Rank(at dict.Spot, reverse bool) int {
	rank := at.Index
	if !z.dict.IsPacked() {
		member, score := Split(at.Entry)
		rank = z.tree().Rank(keyOf(score), member)
	}
	if reverse {
		return z.Len() - 1 - rank
	}
	return rank
}

// Reserve unpacks the set at once if n members that are about to be put into it
// could not all be packed. If the set is missing, at least one must follow.
func (z ZSet) Reserve(n int) {
	if n > z.dict.Limits.ZSetEntries {
		z.Link()
	}
}

// Link gives the set the Linked form. If it is missing, a member must follow.
func (z ZSet) Link() {
	if z.dict.IsPacked() {
		z.unpack()
	}
}

// Set gives member a score, which is not NaN.
func (z ZSet) Set(member []byte, score float64) { z.Put(z.dict.Find(member), member, score) }

// Put is like Set, after a search for member. It reports whether the set changed.
func (z ZSet) Put(at dict.Spot, member []byte, score float64) bool {
	switch d := z.dict; {
	case at.Entry != 0 && Score(at.Entry) == score:
		return false
	case d.IsPacked():
		z.putPacked(at, member, score)
	case at.Entry == 0:
		z.tree().Insert(d.Arena, keyOf(score), z.insert(at, member, score))
	default:
		stored := scoreOf(at.Entry)
		z.tree().Move(d.Arena, keyOf(*stored), keyOf(score), at.Entry)
		*stored = score
		d.MarkChanged()
	}
	return true
}

func (z ZSet) putPacked(at dict.Spot, member []byte, score float64) {
	if at.Entry == 0 && !z.staysPacked(member) {
		z.unpack()
		z.Put(at, member, score)
		return
	}
	score = packedScore(score)
	rank := z.rankOf(keyOf(score), member)
	if at.Entry == 0 {
		at.Index = rank
		z.insert(at, member, score)
		return
	}
	if rank > at.Index {
		rank-- // The member itself was counted.
	}
	*scoreOf(z.dict.Move(at.Index, rank)) = score
}

func (z ZSet) staysPacked(added []byte) bool {
	d := z.dict
	return d.Len() < d.Limits.ZSetEntries && len(added) <= d.Limits.ZSetValue && d.Room(len(added))
}

// insert adds a member to the dict, but not to the tree.
func (z ZSet) insert(at dict.Spot, member []byte, score float64) entry.Entry {
	e, payload := z.dict.Insert(at, member, scoreSize)
	*arena.At[float64](payload) = score
	return e
}

func (z ZSet) unpack() {
	z.dict.Unpack()
	z.addTree()
}

// addTree ranks the members of a linked dict.
func (z ZSet) addTree() {
	z.dict.Resize(len(z.dict.Value()) + arena.SizeOf[ordered.Tree]())
	rankAll(z.dict.Arena, z.tree(), z.Len(), z.dict.All)
}

// Delete removes the member that a search found.
func (z ZSet) Delete(at dict.Spot) {
	if !z.dict.IsPacked() {
		z.tree().Remove(z.dict.Arena, keyOf(Score(at.Entry)), at.Entry)
	}
	z.dict.Delete(at)
}

// DeleteSpan removes the members in s.
func (z ZSet) DeleteSpan(s Span) {
	switch d := z.dict; {
	case s.Len() == 0:
	case s.Len() == d.Len():
		z.Clear()
	case d.IsPacked():
		d.DeleteRange(s.From, s.To)
	default:
		z.deleteEntries(s)
		z.tree().RemoveRange(d.Arena, s.From, s.To)
	}
}

// deleteEntries removes the members in s from the dict, but not from the tree.
func (z ZSet) deleteEntries(s Span) {
	d := z.dict
	switch {
	case s.Len() == 1:
		d.Delete(d.Find(z.At(s.From).Name()))
		return
	case s.Len() > d.Len()/4 && d.Guard == nil && !dict.Indexed(d.Value()):
		z.filterEntries(s)
		return
	}
	var room [64]entry.Entry
	batch := room[:0]
	z.Walk(s, false, func(e entry.Entry) bool {
		if batch = append(batch, e); len(batch) == len(room) {
			d.DeleteEach(batch)
			batch = batch[:0]
		}
		return true
	})
	d.DeleteEach(batch)
}

// filterEntries is deleteEntries in one pass over the table, at no cost for finding each.
func (z ZSet) filterEntries(s Span) {
	d := z.dict
	z.Walk(s, false, func(e entry.Entry) bool {
		*scoreOf(e) = math.NaN()
		return true
	})
	d.Table().Filter(d.Arena, d.Hasher, func(e entry.Entry) bool {
		stays := !math.IsNaN(Score(e))
		if !stays {
			d.Arena.Free(arena.Ref(e))
		}
		return stays
	})
	d.MarkChanged()
}

// Clear removes every member.
func (z ZSet) Clear() {
	if z.dict.Guard != nil {
		z.dict.Guard.BeforeAll()
	}
	if !z.dict.IsPacked() {
		Free(z.dict.Arena, z.dict.Value())
	}
	z.dict.Remove()
}

// Free frees the blocks that a value in the Linked form owns.
func Free(a *arena.Arena, value []byte) {
	treeOf(value).Free(a)
	dict.Free(a, value)
}

// Unshare gives a bytewise copy of a value in the Linked form blocks of its own.
func Unshare(env *object.Env, value []byte) {
	dict.Unshare(env, value)
	rankAll(env.Arena, treeOf(value), Count(value), dict.Entries(value))
}

// Count returns the number of members of a value in the Linked form.
func Count(value []byte) int { return dict.Count(value) }

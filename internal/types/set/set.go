// Package set is a collection of distinct strings.
//
// A set has three forms, which it passes through where Redis's does: Integers
// (intset), a packed dict in order of arrival (listpack), and a linked dict
// (hashtable). The entries of its dicts have no payload. Removing members never
// changes the form; only a set that is built anew can have an earlier one.
package set

import (
	"math/rand/v2"
	"strconv"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
)

// A Set views an object. A missing object is an empty set, and a set that
// becomes empty removes its object.
type Set struct{ *object.Object }

// Digits is room for the text of a member that is stored as an integer.
type Digits [20]byte

// Of returns the set that o holds.
func Of(o *object.Object) Set { return Set{o} }

// Dict returns the members of a set whose form is not Integers.
func (s Set) Dict() dict.Dict { return dict.Dict{Object: s.Object} }

// Len returns the number of members.
func (s Set) Len() int {
	if s.isIntegers() {
		return s.integers().len()
	}
	return s.Dict().Len()
}

// Has reports whether member is in the set.
func (s Set) Has(member []byte) bool {
	if !s.isIntegers() {
		return s.Dict().Find(member).Entry != 0
	}
	_, found := s.findInteger(member)
	return found
}

func (s Set) findInteger(member []byte) (i int, found bool) {
	if n, ok := number.ParseInt(member); ok {
		return s.integers().search(n)
	}
	return 0, false
}

// HasEach calls answer for each of members in turn, and overlaps their cache misses.
func (s Set) HasEach(members [][]byte, answer func(i int, has bool)) {
	if !s.isIntegers() {
		s.Dict().FindEach(members, 1, func(i int, at dict.Spot) { answer(i, at.Entry != 0) })
		return
	}
	for i, member := range members {
		answer(i, s.Has(member))
	}
}

// All yields every member, each valid until the next. The set must not change meanwhile.
func (s Set) All(yield func(member []byte) bool) {
	if !s.isIntegers() {
		for e := range s.Dict().All {
			if !yield(e.Name()) {
				return
			}
		}
		return
	}
	s.yieldIntegers(yield, func(int64) bool { return true })
}

// A Handle stands for a member until the set changes. It is the member itself
// in the Integers form, and otherwise its entry.
type Handle uint64

// Handles yields the handle of every member, in the order of All.
func (s Set) Handles(yield func(Handle) bool) {
	if !s.isIntegers() {
		s.Dict().All(func(e entry.Entry) bool { return yield(Handle(e)) })
		return
	}
	v := s.integers()
	for i := range v.len() {
		if !yield(Handle(v.at(i))) {
			return
		}
	}
}

// Random picks a member of a set that exists, each with the same chance.
func (s Set) Random() Handle {
	if s.isIntegers() {
		return Handle(s.integers().at(rand.IntN(s.Len())))
	}
	return Handle(s.Dict().Random())
}

// Text returns a member, which is valid until the set or room changes.
func (s Set) Text(h Handle, room *Digits) []byte {
	if s.isIntegers() {
		return strconv.AppendInt(room[:0], int64(h), 10)
	}
	return entry.Entry(h).Name()
}

// Add adds one or more members, and returns how many were new. Their number
// decides the form beforehand, as if all were.
func (s Set) Add(members ...[]byte) (added int) {
	s.expect(len(members), members[0])
	return s.putAll(members)
}

func (s Set) putEach(members [][]byte) (added int) {
	s.Dict().FindEach(members, 1, func(i int, at dict.Spot) {
		if s.putAt(at, members[i]) {
			added++
		}
	})
	return added
}

// put adds a member to the set in the form that it has, where a missing set
// counts as packed, and reports whether it was new.
func (s Set) put(member []byte) bool {
	if s.isIntegers() {
		if n, ok := number.ParseInt(member); ok {
			added := s.addInteger(n)
			if added && s.Len() > s.Limits.SetIntegers {
				s.spellOut(object.Linked)
			}
			return added
		}
		if s.staysPacked(max(len(member), s.integers().longest())) {
			s.spellOut(object.Packed)
		} else {
			s.spellOut(object.Linked)
		}
	}
	return s.putAt(s.Dict().Find(member), member)
}

func (s Set) putAt(at dict.Spot, member []byte) bool {
	if at.Entry != 0 {
		return false
	}
	d := s.Dict()
	if d.IsPacked() && (!s.staysPacked(len(member)) || !d.Room(len(member))) {
		d.Unpack()
	}
	d.Insert(at, member, 0)
	return true
}

// Delete removes members, and returns how many were in the set. Unlike the
// arguments of other changes, a lone member may lie in the set itself.
func (s Set) Delete(members ...[]byte) (deleted int) {
	if !s.isIntegers() {
		s.Dict().FindEach(members, 1, func(_ int, at dict.Spot) {
			if at.Entry != 0 {
				s.Dict().Delete(at)
				deleted++
			}
		})
		return deleted
	}
	for _, member := range members {
		if !s.Exists() {
			break
		}
		if i, found := s.findInteger(member); found {
			s.deleteIntegerAt(i)
			deleted++
		}
	}
	return deleted
}

// Pop removes count random members, no more than the set has, and visits each first.
func (s Set) Pop(count int, visit func(member []byte)) {
	if s.Form() == object.Linked && count > 1+s.Len()/8 {
		s.popInOnePass(count, visit)
	} else {
		s.popOneByOne(count, visit)
	}
	// Redis makes a new set of the members that stay, if they are this few.
	form := s.Form()
	mayChange := form == object.Integers || form == object.Linked && s.Len() <= s.Limits.SetEntries
	if s.Len()*5 <= count && mayChange {
		s.rebuild(form)
	}
}

func (s Set) popOneByOne(count int, visit func(member []byte)) {
	room := s.Arena.Alloc(len(Digits{}))
	defer s.Arena.Free(room)
	for range count {
		member := s.Text(s.Random(), arena.At[Digits](room))
		visit(member)
		s.Delete(member)
	}
}

// popInOnePass goes through a table in order, which costs less than jumping about in much of it.
func (s Set) popInOnePass(count int, visit func(member []byte)) {
	chosen, left := make([]entry.Entry, 0, count), s.Len()
	for e := range s.Dict().All {
		if rand.IntN(left) < count-len(chosen) {
			visit(e.Name())
			chosen = append(chosen, e)
		}
		left--
	}
	s.Dict().DeleteEach(chosen)
}

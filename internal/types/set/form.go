package set

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
)

// expect gives the set the form for count more members, of which first is one.
func (s Set) expect(count int, first []byte) {
	if s.Form() == object.Linked {
		return
	}
	if !s.Exists() && count <= s.Limits.SetIntegers {
		if _, ok := number.ParseInt(first); ok {
			s.startIntegers()
		}
	}
	switch {
	case s.isIntegers() && count > s.Limits.SetIntegers:
		s.spellOut(object.Linked)
	case !s.isIntegers() && count > s.Limits.SetEntries:
		s.Dict().Unpack()
	}
}

// staysPacked reports whether a packed dict may hold the members and one more,
// the longest of them having the given length.
func (s Set) staysPacked(length int) bool {
	return s.Len() < s.Limits.SetEntries && length <= s.Limits.SetValue
}

// spellOut turns a set in the Integers form into a dict of the given form. If
// it is empty, the caller must go on to add a member.
func (s Set) spellOut(form object.Form) {
	built := Of(object.New(s.Env, object.Set))
	d := built.Dict()
	if form == object.Linked {
		d.Unpack()
	}
	var room Digits
	for i := range s.Len() {
		member := s.integers().text(i, &room)
		if d.IsPacked() && !d.Room(len(member)) {
			d.Unpack()
		}
		d.Insert(d.Find(member), member, 0)
	}
	s.become(built)
}

// rebuild gives a set the form that its members call for when they are added
// one by one to an empty set: in the Integers form if start is that, else packed.
func (s Set) rebuild(start object.Form) {
	built := Of(object.New(s.Env, object.Set))
	if start == object.Integers {
		built.startIntegers()
	}
	for member := range s.All {
		built.put(member)
	}
	s.become(built)
}

// become moves the value of built, which belongs to no table, into s, which
// keeps its deadline.
func (s Set) become(built Set) {
	if !built.Exists() {
		s.clear()
		return
	}
	s.freeTable()
	copy(s.Reform(built.Form(), len(built.Value())), built.Value())
	s.Arena.Free(arena.Ref(built.Detach().Entry))
}

func (s Set) clear() {
	s.freeTable()
	s.Remove()
}

func (s Set) freeTable() {
	if s.Guard != nil {
		s.Guard.BeforeAll()
	}
	if s.Form() == object.Linked {
		dict.Free(s.Arena, s.Value())
	}
}

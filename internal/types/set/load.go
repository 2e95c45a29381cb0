package set

import (
	"slices"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
)

// Reserve readies a missing set for the n members that are about to be loaded,
// starting with those in first.
func (s Set) Reserve(n int, first [][]byte) {
	switch {
	case n <= s.Limits.SetIntegers && !slices.ContainsFunc(first, isText):
		s.startIntegers()
	case n > s.Limits.SetEntries:
		s.Dict().Unpack()
		s.Dict().Table().Reserve(s.Arena, n)
	}
}

// LoadPacked gives a missing set its members with one allocation. It does
// nothing unless they make a packed dict, and differ.
func (s Set) LoadPacked(members [][]byte) (loaded bool) {
	if len(members) > s.Limits.SetEntries || !slices.ContainsFunc(members, isText) {
		return false
	}
	size := 0
	for _, member := range members {
		if size += entry.TextSize(member); len(member) > s.Limits.SetValue {
			return false
		}
	}
	packer, ok := s.Dict().Pack(len(members), size)
	if ok && slices.ContainsFunc(members, func(member []byte) bool { return packer.Add(s.Hasher.Position(member), member, 0) == 0 }) {
		s.Remove()
	}
	return s.Exists()
}

func isText(member []byte) bool {
	_, isInteger := number.ParseInt(member)
	return !isInteger
}

// Load adds members to a set that has neither guard nor index, and reports whether
// all were new. If not, the set is good only for freeing.
func (s Set) Load(members [][]byte) (distinct bool) {
	if s.Form() != object.Linked {
		return s.putAll(members) == len(members)
	}
	return s.Dict().Load(members, func(i int) entry.Entry {
		e, _ := entry.New(s.Arena, members[i], 0)
		return e
	})
}

// putAll is Add for a set that has been given its form already.
func (s Set) putAll(members [][]byte) (added int) {
	for len(members) > 0 && s.isIntegers() {
		if s.put(members[0]) {
			added++
		}
		members = members[1:]
	}
	return added + s.putEach(members)
}

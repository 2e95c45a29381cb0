package set

import (
	"slices"

	"github.com/riffledb/riffle/internal/number"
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

func isText(member []byte) bool {
	_, isInteger := number.ParseInt(member)
	return !isInteger
}

// Load is Add for a set that has been given its form already.
func (s Set) Load(members [][]byte) (added int) {
	for len(members) > 0 && s.isIntegers() {
		if s.put(members[0]) {
			added++
		}
		members = members[1:]
	}
	return added + s.putEach(members)
}

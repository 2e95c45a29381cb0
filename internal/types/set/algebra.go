package set

import (
	"slices"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/scratch"
	"github.com/riffledb/riffle/internal/table"
	"github.com/riffledb/riffle/internal/types/dict"
)

// An Operation combines one or more sets. Its methods may reorder them.
type Operation uint8

// The result has the members that are in all the sets, in any, or in the first alone.
const (
	Intersection Operation = iota
	Union
	Difference
)

// Cost returns about how many members the operation goes through.
func (op Operation) Cost(sets []Set) (members int) {
	switch {
	case op == Intersection:
		return slices.MinFunc(sets, byLen).Len()
	case op == Difference && worthSifting(sets):
		return sets[0].Len()
	}
	for _, s := range sets {
		members += s.Len()
	}
	return members
}

// Each yields the members of the result, each valid until the next.
func (op Operation) Each(sets []Set, yield func(member []byte) bool) {
	switch {
	case op == Intersection:
		slices.SortStableFunc(sets, byLen)
		sets[0].sift(sets[1:], true, yield)
	case op == Difference && worthSifting(sets):
		sets[0].sift(sets[1:], false, yield)
	default:
		result := Of(object.New(sets[0].Env, object.Set))
		op.Fill(result, sets)
		result.All(yield)
		result.clear()
	}
}

// Fill puts the result in a missing set, in the form that Redis would store.
func (op Operation) Fill(result Set, sets []Set) {
	switch op {
	case Intersection:
		result.fillIntersection(sets)
	case Union:
		result.fillUnion(sets)
	case Difference:
		result.fillDifference(sets)
	}
}

func byLen(a, b Set) int { return a.Len() - b.Len() }

// worthSifting reports whether looking up the first set's members in each
// other set beats copying the first and deleting theirs. Redis's estimate is
// used, as the choice shows in the form of a stored result.
func worthSifting(sets []Set) bool {
	lookups, total := 0, 0
	for _, s := range sets {
		if s.Exists() {
			lookups += sets[0].Len()
			total += s.Len()
		}
	}
	return lookups/2 <= total
}

func (s Set) fillIntersection(sets []Set) {
	onlyIntegers, g := true, gatherer{s, entryLists.Get()}
	Intersection.Each(sets, func(member []byte) bool {
		onlyIntegers = onlyIntegers && !isText(member)
		if !s.Exists() && sets[0].isIntegers() {
			s.startIntegers()
		}
		g.put(member)
		return true
	})
	g.finish()
	if onlyIntegers && s.Exists() && !s.isIntegers() && s.Len() <= s.Limits.SetIntegers {
		s.rebuild(object.Integers)
	}
}

func (s Set) fillUnion(sets []Set) {
	largest := slices.MaxFunc(sets, byLen)
	// A table is copied faster than it is built.
	copied := largest.Form() == object.Linked && largest.Len() > max(s.Limits.SetIntegers, s.Limits.SetEntries)
	if copied {
		copy(s.Reform(object.Linked, len(largest.Value())), largest.Value())
		dict.Unshare(s.Env, s.Value())
	}
	for _, other := range sets {
		if !copied || other.Record() != largest.Record() {
			s.absorb(other)
		}
	}
}

func (s Set) fillDifference(sets []Set) {
	if worthSifting(sets) {
		g := gatherer{s, entryLists.Get()}
		sets[0].sift(sets[1:], false, func(member []byte) bool {
			if !s.Exists() {
				s.startIntegers()
			}
			g.put(member)
			return true
		})
		g.finish()
		return
	}
	s.fillUnion(sets[:1])
	for _, other := range sets[1:] {
		for member := range other.All {
			s.Delete(member)
		}
	}
}

// A gatherer puts distinct members in a result. Once that is linked it holds
// them back, to make the table only once.
type gatherer struct {
	result  Set
	entries *[]entry.Entry
}

var entryLists scratch.Pool[entry.Entry]

func (g gatherer) put(member []byte) {
	if g.result.Form() != object.Linked {
		g.result.put(member)
		return
	}
	e, _ := entry.New(g.result.Arena, member, 0)
	*g.entries = append(*g.entries, e)
}

func (g gatherer) finish() {
	defer entryLists.Put(g.entries)
	if len(*g.entries) > 0 {
		all := slices.AppendSeq(*g.entries, g.result.Dict().All)
		g.result.Dict().Refill(len(all), func(i int) entry.Entry { return all[i] })
	}
}

// collect adds a member to a result, which starts in the Integers form.
func (s Set) collect(member []byte) bool {
	if !s.Exists() {
		s.startIntegers()
	}
	s.put(member)
	return true
}

func (s Set) absorb(other Set) {
	if s.Form() != object.Linked || other.isIntegers() {
		other.All(s.collect)
		return
	}
	var b batch
	for member := range other.All {
		if b.add(member) {
			s.putEach(b.take())
		}
	}
	s.putEach(b.take())
}

// sift yields the members of s that all the others have, or that none has.
func (s Set) sift(others []Set, have bool, yield func(member []byte) bool) {
	if s.isIntegers() {
		s.yieldIntegers(yield, func(n int64) bool {
			return !slices.ContainsFunc(others, func(other Set) bool { return other.hasInteger(n) != have })
		})
		return
	}
	var b batch
	for member := range s.All {
		if b.add(member) && !siftBatch(b.take(), others, have, yield) {
			return
		}
	}
	siftBatch(b.take(), others, have, yield)
}

func siftBatch(members [][]byte, others []Set, have bool, yield func(member []byte) bool) bool {
	for _, other := range others {
		kept := 0
		other.HasEach(members, func(i int, has bool) {
			if has == have {
				members[kept] = members[i]
				kept++
			}
		})
		members = members[:kept]
	}
	return !slices.ContainsFunc(members, func(member []byte) bool { return !yield(member) })
}

// A batch gathers the members of a dict, so that their lookups can overlap.
type batch struct {
	members [table.BatchSize][]byte
	n       int
}

func (b *batch) add(member []byte) (full bool) {
	b.members[b.n] = member
	b.n++
	return b.n == len(b.members)
}

func (b *batch) take() [][]byte {
	n := b.n
	b.n = 0
	return b.members[:n]
}

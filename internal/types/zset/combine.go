package zset

import (
	"cmp"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/set"
)

// An Input is one operand of a union, intersection or difference.
type Input struct {
	// Object is missing, a sorted set, or a plain set, whose members all score 1.
	Object *object.Object
	Weight float64
}

// Len returns the number of members.
func (in Input) Len() int {
	if in.Object.Type() == object.Set {
		return set.Of(in.Object).Len()
	}
	return Of(in.Object).Len()
}

func (in Input) find(member []byte) (score float64, found bool) {
	if in.Object.Type() == object.Set {
		return 1, set.Of(in.Object).Has(member)
	}
	return Of(in.Object).Find(member)
}

// all yields each member, valid until the next, and its score.
func (in Input) all(yield func([]byte, float64) bool) {
	if in.Object.Type() == object.Set {
		set.Of(in.Object).All(func(member []byte) bool { return yield(member, 1) })
	} else {
		Of(in.Object).dict.All(func(e entry.Entry) bool { return yield(Split(e)) })
	}
}

// An Aggregate is how a member's weighted scores in several inputs become one.
type Aggregate int

// The aggregates. Tally adds up the weights alone.
const (
	Sum Aggregate = iota
	Min
	Max
	Tally
)

func (how Aggregate) weigh(in Input, score float64) float64 {
	if how == Tally {
		return in.Weight
	}
	return float64(in.Weight * score) // The conversion forbids a fused multiply-add.
}

// merge never returns NaN, though score may be.
func (how Aggregate) merge(total, score float64) float64 {
	switch {
	case how == Sum || how == Tally:
		return zeroIfNaN(total + score)
	case how == Min && score < total, how == Max && score > total:
		return score
	}
	return total
}

func zeroIfNaN(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

// smallestFirst sorts inputs. Redis adds scores in this order, and the rounding shows it.
func smallestFirst(inputs []Input) {
	slices.SortStableFunc(inputs, func(a, b Input) int { return cmp.Compare(a.Len(), b.Len()) })
}

// Union fills a missing set with the members of any of inputs, which it reorders.
func (z ZSet) Union(inputs []Input, how Aggregate) {
	smallestFirst(inputs)
	z.build(func() {
		if largest := inputs[len(inputs)-1].Len(); largest > 0 {
			z.dict.Table().Reserve(z.dict.Arena, largest+min(largest, 64))
		}
		for _, in := range inputs {
			for member, score := range in.all {
				score = zeroIfNaN(how.weigh(in, score))
				if at := z.dict.Find(member); at.Entry == 0 {
					z.insert(at, member, score)
				} else {
					total := scoreOf(at.Entry)
					*total = how.merge(*total, score)
				}
			}
		}
	})
}

// Intersection fills a missing set with the members of all of inputs, which it reorders.
func (z ZSet) Intersection(inputs []Input, how Aggregate) {
	g := z.gather()
	defer g.release()
	intersect(inputs, how, g.add)
	g.finish()
}

// CountCommon returns the size of the intersection of inputs, which it
// reorders. It stops counting at limit, unless that is zero.
func CountCommon(inputs []Input, limit int) (count int) {
	intersect(inputs, Sum, func([]byte, float64) bool {
		count++
		return count != limit
	})
	return count
}

func intersect(inputs []Input, how Aggregate, yield func([]byte, float64) bool) {
	smallestFirst(inputs)
	inputs[0].all(func(member []byte, score float64) bool {
		total := zeroIfNaN(how.weigh(inputs[0], score))
		for _, in := range inputs[1:] {
			score, found := in.find(member)
			if !found {
				return true
			}
			total = how.merge(total, how.weigh(in, score))
		}
		return yield(member, total)
	})
}

// Difference fills a missing set with the members of the first input that are
// in no other. It reorders the others, and ignores weights.
func (z ZSet) Difference(inputs []Input) {
	// Of each pair, the smaller set is walked and the larger is searched.
	first, others := inputs[0], inputs[1:]
	smallestFirst(others)
	n, _ := slices.BinarySearchFunc(others, first.Len(), func(in Input, size int) int { return cmp.Compare(in.Len(), size) })
	smaller, larger := others[:n], others[n:]
	g := z.gather()
	defer g.release()
	first.all(func(member []byte, score float64) bool { return anyHas(larger, member) || g.add(member, score) })
	if len(*g.all) == 0 || len(smaller) == 0 {
		g.finish()
		return
	}
	z.build(func() {
		g.refillTable()
		for _, in := range smaller {
			for member := range in.all {
				if at := z.dict.Find(member); at.Entry != 0 {
					z.dict.Delete(at)
				}
			}
		}
	})
}

func anyHas(inputs []Input, member []byte) bool {
	return slices.ContainsFunc(inputs, func(in Input) bool {
		_, found := in.find(member)
		return found
	})
}

// build lets fill change the set's table at will, and ranks the members once
// their scores are final. The result is linked however small it is.
func (z ZSet) build(fill func()) {
	z.dict.Unpack()
	if fill(); z.Len() == 0 {
		z.dict.Remove()
	} else {
		z.addTree()
	}
}

// Pack packs a linked set, if the limits allow that.
func (z ZSet) Pack() {
	if z.dict.IsPacked() || z.Len() > z.dict.Limits.ZSetEntries {
		return
	}
	packed := Of(object.New(z.dict.Env, object.ZSet)).gather()
	defer packed.release()
	if z.Walk(z.Whole(), false, packed.keep); packed.pack() {
		Free(z.dict.Arena, z.dict.Value())
		copy(z.dict.Reform(object.Packed, len(packed.dict.Value())), packed.dict.Value())
	}
	packed.Clear()
}

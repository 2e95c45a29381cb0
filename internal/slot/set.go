package slot

import (
	"iter"
	"math/bits"
)

// A Range is the slots from First to Last, both included.
type Range struct {
	First Slot `json:"first"`
	Last  Slot `json:"last"`
}

// All is every slot.
var All = Range{0, Count - 1}

// Len returns the number of slots in r.
func (r Range) Len() int { return int(r.Last-r.First) + 1 }

// Has reports whether s is in r.
func (r Range) Has(s Slot) bool { return r.First <= s && s <= r.Last }

// A Set is any number of slots. The zero value is empty.
type Set [Count / 64]uint64

// Has reports whether s is in the set.
func (set *Set) Has(s Slot) bool { return set[s%Count/64]>>(s%64)&1 != 0 }

// Add puts the slots of r in the set.
func (set *Set) Add(r Range) {
	for s := r.First; s <= r.Last; s++ {
		set[s/64] |= 1 << (s % 64)
	}
}

// Remove takes the slots of r out of the set.
func (set *Set) Remove(r Range) {
	for s := r.First; s <= r.Last; s++ {
		set[s/64] &^= 1 << (s % 64)
	}
}

// Len returns the number of slots in the set.
func (set *Set) Len() (n int) {
	for _, word := range set {
		n += bits.OnesCount64(word)
	}
	return n
}

// Ranges yields the longest runs of slots in the set, in order.
func (set *Set) Ranges() iter.Seq[Range] {
	return func(yield func(Range) bool) {
		for s := Slot(0); s < Count; s++ {
			if !set.Has(s) {
				continue
			}
			first := s
			for s+1 < Count && set.Has(s+1) {
				s++
			}
			if !yield(Range{first, s}) {
				return
			}
		}
	}
}

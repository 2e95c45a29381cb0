package table

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// BatchSize is the number of lookups that a Batch holds: more than the
// processor can have in flight, and few enough to stay in its first cache.
const BatchSize = 64

// A Batch warms the cache for several lookups at once. A lookup misses twice,
// on its slot and then on its entry; a batch waits for all the slots together,
// and then for all the entries.
//
// A Batch needs no lock. It reads tables that may be changing, or gone, so it
// checks every address before use and its results are only guesses.
type Batch struct {
	n         int
	addresses [BatchSize]arena.Ref
	fragments [BatchSize]fragment
}

// Len returns the number of lookups added.
func (b *Batch) Len() int { return b.n }

// Add notes a coming lookup of pos in t.
func (b *Batch) Add(t *Table, pos Position) {
	i := b.n % BatchSize
	b.n++
	seg := &t.only
	if depth := t.depth; depth > 0 {
		at := t.directory + arena.Ref(pos>>((PositionBits-depth)&63))*segmentSize
		if !at.Mapped() {
			b.addresses[i] = 0
			return
		}
		seg = arena.At[segment](at)
	}
	f := seg.fragmentOf(pos)
	b.addresses[i], b.fragments[i] = seg.homeAddress(f), f
}

// Load prefetches for the lookups added, and empties the batch. It returns the
// likely entry for each, or zero; that is valid until the next Add.
func (b *Batch) Load() []arena.Ref {
	addresses := b.addresses[:b.n]
	b.n = 0
	arena.Prefetch(addresses, (probeWidth-1)*slotSize)
	for i, at := range addresses {
		addresses[i] = arena.Ref(guess(at, b.fragments[i]))
	}
	arena.Prefetch(addresses, nameReach)
	return addresses
}

// probeWidth is the number of slots that a guess examines without branching.
const probeWidth = 8

func guess(at arena.Ref, f fragment) entry.Entry {
	if at == 0 || !at.Mapped() {
		return 0
	}
	// Slots below f are all at the front, so halving finds the first other one.
	// A loop would mispredict its exit, and stall the loads of later lookups.
	target := slot(f) << addressBits
	for range 4 {
		if slotAt(at+(probeWidth-1)*slotSize) >= target {
			break
		}
		at += probeWidth * slotSize
	}
	at += 4 * slotSize * below(slotAt(at+3*slotSize), target)
	at += 2 * slotSize * below(slotAt(at+slotSize), target)
	at += slotSize * below(slotAt(at), target)
	if s := slotAt(at); s.holds(f) {
		return s.entry()
	}
	return 0
}

// below returns 1 if a < b, and otherwise 0.
func below(a, b slot) arena.Ref {
	if a < b {
		return 1
	}
	return 0
}

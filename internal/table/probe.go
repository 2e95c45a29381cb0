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

// Reset forgets the lookups added.
func (b *Batch) Reset() { b.n = 0 }

// Add notes a coming lookup of pos in t. It starts loading the slot at once, so
// that the wait overlaps the parsing and hashing of the next keys.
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
	arena.Prefetch(b.addresses[i:i+1], (probeWidth-1)*slotSize)
}

// Load prefetches the entries of the lookups added, and empties the batch. It
// returns the likely entry for each, or zero; that is valid until the next Add.
func (b *Batch) Load() []arena.Ref {
	addresses := b.addresses[:b.n]
	b.n = 0
	for i, at := range addresses {
		addresses[i] = arena.Ref(guess(at, b.fragments[i]))
	}
	arena.Prefetch(addresses, nameReach)
	return addresses
}

// guess is a search that is safe on rubbish, and does not compare names.
func guess(home arena.Ref, f fragment) entry.Entry {
	if home == 0 || !home.Mapped() {
		return 0
	}
	target := slot(f) << addressBits
	at := probe(home, target)
	for range 4 * probeWidth {
		if slotAt(at) >= target {
			break
		}
		at += slotSize
	}
	if s := slotAt(at); s.holds(f) {
		return s.entry()
	}
	return 0
}

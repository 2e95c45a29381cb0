package table

import "github.com/riffledb/riffle/internal/arena"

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
	slots     [BatchSize]arena.Ref
	fragments [BatchSize]fragment
	entries   [BatchSize]arena.Ref
}

// A Hint is the slot in which a [Batch] found what it was looking for. Any
// Hint is safe to use, however stale, and so is zero.
type Hint arena.Ref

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
			b.slots[i] = 0
			return
		}
		seg = arena.At[segment](at)
	}
	f := seg.fragmentOf(pos)
	b.slots[i], b.fragments[i] = seg.homeAddress(f), f
	arena.Prefetch(b.slots[i:i+1], (probeWidth-1)*slotSize)
}

// Load prefetches the entries of the lookups added, and empties the batch. It
// returns the likely entry for each, or zero; that is valid until the next Add.
func (b *Batch) Load() []arena.Ref {
	entries := b.entries[:b.n]
	b.n = 0
	for i := range entries {
		b.slots[i], entries[i] = guess(b.slots[i], b.fragments[i])
	}
	arena.Prefetch(entries, nameReach)
	return entries
}

// Hint returns the hint for lookup i of the last Load.
func (b *Batch) Hint(i int) Hint { return Hint(b.slots[i]) &^ (slotSize - 1) }

// guess is a search that is safe on rubbish, and does not compare names.
func guess(home arena.Ref, f fragment) (at, found arena.Ref) {
	if home == 0 || !home.Mapped() {
		return 0, 0
	}
	target := slot(f) << addressBits
	at = probe(home, target)
	for range 4 * probeWidth {
		if slotAt(at) >= target {
			break
		}
		at += slotSize
	}
	if s := slotAt(at); s.holds(f) {
		return at, arena.Ref(s.entry())
	}
	return 0, 0
}

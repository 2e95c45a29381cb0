package ordered

import (
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// nameReach is how much of an entry is prefetched: a typical name, and a number after it.
const nameReach = 27

// Walk yields the entries whose ranks are from..to, the last one first if
// reverse is set, until yield returns false. The tree must not change meanwhile.
func (t *Tree) Walk(from, to int, reverse bool, yield func(entry.Entry) bool) {
	var room [fanout / 2]arena.Ref
	for from < to {
		batch := room[:min(to-from, len(room))]
		if reverse {
			to -= len(batch)
			t.fetch(to, batch)
			slices.Reverse(batch)
		} else {
			t.fetch(from, batch)
			from += len(batch)
		}
		for _, r := range batch {
			if !yield(entry.Entry(r)) {
				return
			}
		}
	}
}

// fetch fills batch with the entries from a rank on, and starts loading them.
func (t *Tree) fetch(rank int, batch []arena.Ref) {
	var p path
	for len(batch) > 0 {
		first := t.descendToRank(&p, rank)
		leaf := p.leaf()
		part := batch[:min(len(batch), leaf.width-first)]
		for i := range part {
			part[i] = leaf.at(first + i).address.ref()
		}
		arena.Prefetch(part, nameReach)
		batch, rank = batch[len(part):], rank+len(part)
	}
}

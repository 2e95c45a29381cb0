package ordered

import (
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// An Item is an element that is on its way into a tree.
type Item struct {
	Key   uint64
	Entry entry.Entry
}

// InsertAll is like Insert for each item, but waits for their leaves together.
func (t *Tree) InsertAll(a *arena.Arena, items []Item) {
	var entries [fanout]arena.Ref
	var p path
	for batch := range slices.Chunk(items, len(entries)) {
		for i, item := range batch {
			entries[i] = arena.Ref(item.Entry)
		}
		arena.Prefetch(entries[:len(batch)], 0)
		if t.Order().KeysAreStored() {
			t.insertInBareLeaves(a, batch)
			continue
		}
		for _, item := range batch {
			t.descend(&p, item.Key, nil)
		}
		for _, item := range batch {
			t.Insert(a, item.Key, item.Entry)
		}
	}
}

// A bisection is a search among the items low..high of a bare leaf.
type bisection struct {
	leaf      node
	low, high int
}

func (b *bisection) middle() int { return (b.low + b.high) >> 1 }

// insertInBareLeaves makes the searches of a batch in step, because each halving
// waits for an entry. An earlier insertion may spoil a place, so each is checked.
func (t *Tree) insertInBareLeaves(a *arena.Arena, batch []Item) {
	var room [fanout]bisection
	var p path
	searches := room[:len(batch)]
	for i, item := range batch {
		t.descend(&p, item.Key, nil)
		searches[i] = bisection{p.leaf(), 0, p.leaf().width}
	}
	for prefetchMiddles(searches) {
		for i := range searches {
			switch s := &searches[i]; {
			case s.low == s.high:
			case s.leaf.storedKey(s.middle()) < batch[i].Key:
				s.low = s.middle() + 1
			default:
				s.high = s.middle()
			}
		}
	}
	for i, item := range batch {
		t.descendToRoom(a, &p, item.Key, item.Entry.Name())
		if at := searches[i].low; p.leaf().fits(at, item.Key) {
			t.insertAt(&p, at, item.Key, item.Entry)
		} else {
			t.insertIn(&p, item.Key, item.Entry)
		}
	}
}

// prefetchMiddles reports whether any search is unfinished.
func prefetchMiddles(searches []bisection) bool {
	var room [fanout]arena.Ref
	middles := room[:0]
	for i := range searches {
		if s := &searches[i]; s.low < s.high {
			middles = append(middles, s.leaf.at(s.middle()).address.ref())
		}
	}
	arena.Prefetch(middles, nameReach)
	return len(middles) > 0
}

func (n node) storedKey(i int) uint64 { return orders[n.order].keyOf(n.at(i).entry()) }

// fits reports whether key belongs at index i of a bare leaf, whatever its name.
func (n node) fits(i int, key uint64) bool {
	return i <= n.width && (i == 0 || n.storedKey(i-1) < key) && (i == n.width || key < n.storedKey(i))
}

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

// A hunt is a search for a key among the items low..high of a bare leaf.
type hunt struct {
	leaf           node
	key            uint64
	low, high, aim int
	// below and above are the keys on either side of those items. above is zero if it is unknown.
	below, above uint64
}

func huntIn(p *path, height uint8, key uint64) hunt {
	h := hunt{leaf: p.leaf(), key: key, below: p.branch[0].first.key()}
	if h.leaf.width > 0 && key > h.below {
		h.low, h.high = 1, h.leaf.width
	}
	if next := p.index[0] + 1; height > 0 && next < p.branch[1].width {
		h.above = p.branch[1].branches()[next].first.key()
	}
	return h
}

// takeAim chooses the item to read next. Where keys are spread evenly, going by
// their values takes half as many reads as halving does.
func (h *hunt) takeAim(interpolate bool) {
	share := 0.5
	if interpolate && h.above > h.key {
		share = float64(h.key-h.below) / float64(h.above-h.below)
	}
	h.aim = min(h.low+int(share*float64(h.high-h.low)), h.high-1)
}

func (h *hunt) narrow() {
	if key := h.leaf.storedKey(h.aim); key < h.key {
		h.low, h.below = h.aim+1, key
	} else {
		h.high, h.above = h.aim, key
	}
}

const (
	// interpolations bounds what unevenly spread keys add to a search.
	interpolations = 4
	// storedKeyReach covers a key that is stored after a typical name and value.
	storedKeyReach = 55
)

// insertInBareLeaves makes the searches of a batch in step, because each read
// waits for an entry. An earlier insertion may spoil a place, so each is checked.
func (t *Tree) insertInBareLeaves(a *arena.Arena, batch []Item) {
	var room [fanout]hunt
	var p path
	searches := room[:len(batch)]
	for i, item := range batch {
		t.descend(&p, item.Key, nil)
		searches[i] = huntIn(&p, t.height, item.Key)
	}
	for round := 0; prefetchAims(searches, round < interpolations); round++ {
		for i := range searches {
			if h := &searches[i]; h.low < h.high {
				h.narrow()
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

// prefetchAims reports whether any search is unfinished.
func prefetchAims(searches []hunt, interpolate bool) bool {
	var room [fanout]arena.Ref
	aims := room[:0]
	for i := range searches {
		if h := &searches[i]; h.low < h.high {
			h.takeAim(interpolate)
			aims = append(aims, h.leaf.at(h.aim).address.ref())
		}
	}
	arena.Prefetch(aims, storedKeyReach)
	return len(aims) > 0
}

func (n node) storedKey(i int) uint64 { return orders[n.order].keyOf(n.at(i).entry()) }

// fits reports whether key belongs at index i of a bare leaf, whatever its name.
func (n node) fits(i int, key uint64) bool {
	return i <= n.width && (i == 0 || n.storedKey(i-1) < key) && (i == n.width || key < n.storedKey(i))
}

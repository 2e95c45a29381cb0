package table

import (
	"math"
	"math/rand/v2"
	"sort"

	"github.com/riffledb/riffle/internal/arena"
)

const (
	// A segment that needs room splits if it has splitAt entries. Two merge if
	// they have at most mergeAt between them. Each segment of a large table is
	// thus a run of pages, which leaves no hole in a slab when it is outgrown,
	// and yet is rebuilt in some tens of microseconds.
	splitAt = 12_000
	mergeAt = splitAt / 3
	// Chance never puts an entry crowdedAt slots from its home. Copying what a scan
	// returns does, since it fills the table from one end. The segment then splits early.
	crowdedAt = 96
	// minPerElement is the fewest entries that justify an element of the directory.
	minPerElement = 16
)

func (t *Table) indexOf(pos Position) int { return int(pos >> ((PositionBits - t.depth) & 63)) }

func (t *Table) segmentAt(i int) *segment {
	if t.depth == 0 {
		return &t.only
	}
	return arena.At[segment](t.directory + arena.Ref(i)*segmentSize)
}

// spanOf returns the range of directory elements that repeat element i.
func (t *Table) spanOf(i int) (first, end int) {
	width := 1 << (t.depth - t.segmentAt(i).depth)
	first = i &^ (width - 1)
	return first, first + width
}

// owner returns the directory element that keeps the count for pos.
func (t *Table) owner(pos Position) *segment {
	first, _ := t.spanOf(t.indexOf(pos))
	return t.segmentAt(first)
}

// install writes seg to its elements from first on, and returns the next index.
func (t *Table) install(first int, seg segment) (end int) {
	end = first + 1<<(t.depth-seg.depth)
	for i := first; i < end; i++ {
		*t.segmentAt(i) = seg
	}
	t.longest = max(t.longest, uint16(min(len(seg.slots()), math.MaxUint16)))
	return end
}

func (t *Table) segments(yield func(*segment) bool) {
	if t.only.homes == 0 && t.depth == 0 {
		return
	}
	for i := 0; i < 1<<t.depth && yield(t.segmentAt(i)); {
		_, i = t.spanOf(i)
	}
}

// makeRoom grows or splits the segment for pos.
func (t *Table) makeRoom(a *arena.Arena, h Hasher, pos Position) {
	old := *t.owner(pos)
	if old.homes == 0 {
		t.only = buildSegment(a, 0, nil, 0)
		return
	}
	crowdedAtEnd := old.count < old.homes/2
	if (old.count >= splitAt || crowdedAtEnd) && t.maySplit(pos) {
		t.split(a, h, pos)
		return
	}
	t.rebuild(a, pos, grown(int(old.homes)))
}

// maySplit is false where names that collide would double the directory again
// and again without being parted. Their segment grows instead.
func (t *Table) maySplit(pos Position) bool {
	return t.owner(pos).depth < t.depth || t.depth < maxDepth && t.count>>t.depth >= 2*minPerElement
}

// grown returns a length that is about a seventh more. Segments fill at the
// same rate; were their steps equal too, all would move at one moment, and
// leave more memory behind than new entries can take up.
func grown(homes int) int { return homes + homes/12 + rand.IntN(homes/8+1) + 1 }

func (t *Table) rebuild(a *arena.Arena, pos Position, atLeast int) {
	first, _ := t.spanOf(t.indexOf(pos))
	old := *t.segmentAt(first)
	t.install(first, buildSegment(a, old.depth, old.squeeze(), atLeast))
	a.Free(old.block())
}

func (t *Table) split(a *arena.Arena, h Hasher, pos Position) {
	old := *t.owner(pos)
	if old.depth == t.depth {
		t.resizeDirectory(a, t.depth+1)
	}
	first, _ := t.spanOf(t.indexOf(pos))
	slots, depth := old.squeeze(), old.depth+1
	upperHalf := fragment(1) << (fragmentBits - (depth - windowOf(old.depth)))
	middle := sort.Search(len(slots), func(i int) bool { return slots[i].fragment()&upperHalf != 0 })
	moveWindow(h, slots, old.depth, depth)
	second := t.install(first, buildSegment(a, depth, slots[:middle], 0))
	t.install(second, buildSegment(a, depth, slots[middle:], 0))
	a.Free(old.block())
	if depth == t.depth {
		t.deepest += 2
	}
}

// tighten merges the sparse segment for pos with its twin, or else shrinks it.
func (t *Table) tighten(a *arena.Arena, h Hasher, pos Position) {
	if !t.merge(a, h, pos) && t.owner(pos).homes >= 16 {
		t.rebuild(a, pos, 0)
	}
}

func (t *Table) merge(a *arena.Arena, h Hasher, pos Position) bool {
	if t.depth == 0 {
		return false
	}
	first, end := t.spanOf(t.indexOf(pos))
	width := end - first
	first &^= width
	low, high := *t.segmentAt(first), *t.segmentAt(first + width)
	// If one has nearly all the entries, they would crowd one half of the whole.
	uneven := max(low.count, high.count) > 2*min(low.count, high.count)+probeWidth
	if low.depth != high.depth || low.count+high.count > mergeAt || uneven {
		return false
	}
	room := a.Alloc(mergeAt * slotSize)
	slots := append(append(arena.SliceAt[slot](room, mergeAt)[:0], low.squeeze()...), high.squeeze()...)
	moveWindow(h, slots, low.depth, low.depth-1)
	t.install(first, buildSegment(a, low.depth-1, slots, 0))
	a.Free(room)
	a.Free(low.block())
	a.Free(high.block())
	if low.depth == t.depth {
		if t.deepest -= 2; t.deepest == 0 {
			t.resizeDirectory(a, t.depth-1)
		}
	}
	t.merge(a, h, pos) // The next twin may have emptied while it could not merge.
	return true
}

// moveWindow gives slots the fragments that they have at a new depth.
func moveWindow(h Hasher, slots []slot, from, to uint8) {
	if windowOf(from) == windowOf(to) {
		return
	}
	for _, s := range slots {
		arena.PrefetchRange(arena.Ref(s.entry()), nameReach)
	}
	for i, s := range slots {
		slots[i] = makeSlot(fragmentAt(to, h.Position(s.entry().Name())), s.entry())
	}
}

func (t *Table) resizeDirectory(a *arena.Arena, depth uint8) {
	resized := Table{count: t.count, depth: depth}
	if depth > 0 {
		resized.directory = a.Alloc(segmentSize << depth)
	}
	next := 0
	for seg := range t.segments {
		next = resized.install(next, *seg)
		if seg.depth == depth {
			resized.deepest++
		}
	}
	if t.depth > 0 {
		a.Free(t.directory)
	}
	*t = resized
}

// Reserve gives an empty table the shape for n entries, which the caller must
// go on to insert. Filled in position order, a table that grows by itself
// ends up with small segments.
func (t *Table) Reserve(a *arena.Arena, n int) {
	t.Free(a)
	for n>>t.depth >= splitAt && t.depth < maxDepth {
		t.depth++
	}
	if t.depth > 0 {
		t.directory, t.deepest = a.Alloc(segmentSize<<t.depth), 1<<t.depth
	}
	for i := range 1 << t.depth {
		t.install(i, buildSegment(a, t.depth, nil, n>>t.depth*4/3))
	}
}

// Package ordered is an off-heap counted B+tree of entries.
//
// An element is an entry's address and a 64-bit key that the caller derives
// from it. Elements sort by key, and then by the bytes of the entries' names,
// so a search reads an entry only when keys tie; an [Order] varies that. Every
// branch knows how many elements lie below it, which makes a rank as cheap to
// find as a key.
//
// An element takes 13 bytes. A full node evens out with a neighbour before it
// splits, which keeps nodes about five sixths full under random insertion and
// nearly full under ascending insertion. The root grows in small steps, so a
// small tree is small.
//
// The tree holds addresses. Its user allocates and frees the entries, and
// keeps each one readable for as long as it is in the tree.
package ordered

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// A Tree holds no Go pointers, and may be moved by copying its bytes. The zero
// value is empty, and an empty tree owns no blocks.
type Tree struct {
	root branch
	// height is the level of the root. Leaves are at level 0.
	height uint8
	// rootRoom is the root's capacity. Every other node has room for fanout items.
	rootRoom uint8
}

// maxLevels is enough for nodes of minWidth to hold every possible entry.
const maxLevels = 10

// A path leads from the root to a leaf, and is valid until nodes are reshaped.
type path struct {
	// branch[level] points to the path's node at that level.
	branch [maxLevels]*branch
	// index[level] is the place of that branch among its siblings.
	index [maxLevels]uint8
}

func (p *path) leaf() node { return p.branch[0].node(0) }

// Len returns the number of elements.
func (t *Tree) Len() int { return t.root.len() }

// Insert adds e, whose name is not in the tree under this key.
func (t *Tree) Insert(a *arena.Arena, key uint64, e entry.Entry) {
	var p path
	t.descendToRoom(a, &p, key, e.Name())
	t.insertIn(&p, key, e)
}

// descendToRoom is descend, to a leaf that is not full.
func (t *Tree) descendToRoom(a *arena.Arena, p *path, key uint64, name []byte) {
	for t.descend(p, key, name); t.full(p, 0); t.descend(p, key, name) {
		t.makeRoom(a, p)
	}
}

// Remove takes out e, which is in the tree under key.
func (t *Tree) Remove(a *arena.Arena, key uint64, e entry.Entry) {
	var p path
	t.descend(&p, key, e.Name())
	t.removeAt(a, &p, p.leaf().locate(key, e), 1)
}

// Move changes the key of e. It is quicker than Remove and Insert, because it
// waits for both leaves at once.
func (t *Tree) Move(a *arena.Arena, from, to uint64, e entry.Entry) {
	if from == to {
		return
	}
	var source, target path
	t.descend(&source, from, e.Name())
	t.descend(&target, to, e.Name())
	if t.full(&target, 0) {
		t.removeAt(a, &source, source.leaf().locate(from, e), 1)
		t.Insert(a, to, e)
		return
	}
	t.insertIn(&target, to, e)
	t.removeAt(a, &source, source.leaf().locate(from, e), 1)
}

// Replace puts e in the place of old, which has the same name. It reads only e's name.
func (t *Tree) Replace(key uint64, old, e entry.Entry) {
	var p path
	t.descend(&p, key, e.Name())
	i := p.leaf().locate(key, old)
	p.leaf().put(i, key, e)
	if i == 0 {
		var first element
		first.set(key, e)
		t.renewFirst(&p, first)
	}
}

// RemoveRange takes out the elements whose ranks are from..to. Unless keys are
// stored, it does not read their entries, which may have been freed already.
func (t *Tree) RemoveRange(a *arena.Arena, from, to int) {
	var p path
	for left := to - from; left > 0; {
		i := t.descendToRank(&p, from)
		n := min(left, p.leaf().width-i)
		t.removeAt(a, &p, i, n)
		left -= n
	}
}

// Free empties the tree. It neither reads nor frees the entries.
func (t *Tree) Free(a *arena.Arena) {
	if t.rootRoom > 0 {
		t.root.free(a, int(t.height))
	}
	*t = New(t.Order())
}

// insertIn adds an element to the leaf of p, which has room.
func (t *Tree) insertIn(p *path, key uint64, e entry.Entry) {
	i, _ := p.leaf().search(key, e.Name())
	t.insertAt(p, i, key, e)
}

func (t *Tree) insertAt(p *path, i int, key uint64, e entry.Entry) {
	p.branch[0].open(0, i)
	p.leaf().put(i, key, e)
	t.recount(p, 1)
	if i == 0 {
		t.renewFirst(p, p.leaf().element(0))
	}
}

// removeAt takes n elements out of the leaf of p, from index i on.
func (t *Tree) removeAt(a *arena.Arena, p *path, i, n int) {
	p.branch[0].cut(0, i, n)
	t.recount(p, -n)
	if i == 0 && p.branch[0].width > 0 {
		t.renewFirst(p, p.leaf().element(0))
	}
	if p.branch[0].width < minWidth {
		t.tighten(a, p)
	}
}

func (t *Tree) recount(p *path, change int) {
	for _, b := range p.branch[:t.height+1] {
		b.count.set(uint64(b.len() + change))
	}
}

// renewFirst tells the branches that start with the leaf of p of its new first element.
func (t *Tree) renewFirst(p *path, first element) {
	for level, b := range p.branch[:t.height+1] {
		if b.first = first; p.index[level] > 0 {
			return
		}
	}
}

package ordered

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// Fill gives an empty tree n elements, at least one, which at returns in
// ascending order. It builds from the leaves up, and reads no entry
// unless for a stored key.
func (t *Tree) Fill(a *arena.Arena, n int, at func(i int) (key uint64, e entry.Entry)) {
	row := t.buildRow(a, 0, n, func(b *branch, i, from int) {
		key, e := at(from)
		b.node(0).put(i, key, e)
	})
	for t.height = 0; len(row) > 1; {
		children := row
		t.height++
		row = t.buildRow(a, int(t.height), len(children), func(b *branch, i, from int) { b.branches()[i] = children[from] })
	}
	t.root, t.rootRoom = row[0], fanout
	t.refitRoot(a)
}

// buildRow shares n items evenly among new nodes at a level, and leaves each
// some room. put makes item from of the n the item i of a node.
func (t *Tree) buildRow(a *arena.Arena, level, n int, put func(b *branch, i, from int)) []branch {
	row := make([]branch, (n+mergeWidth-1)/mergeWidth)
	for j := range row {
		b, start := &row[j], n*j/len(row)
		b.order = t.Order()
		b.block.setRef(a.Alloc(fanout * b.order.strideAt(level)))
		b.width = uint8(n*(j+1)/len(row) - start)
		for i := range int(b.width) {
			put(b, i, start+i)
		}
		b.summarize(level)
	}
	return row
}

// Filter takes out the elements that do not stay, by making the tree anew.
func (t *Tree) Filter(a *arena.Arena, stays func(entry.Entry) bool) {
	var kept []Item
	var p path
	for rank := 0; rank < t.Len(); rank += p.leaf().width {
		t.descendToRank(&p, rank)
		for i := range p.leaf().width {
			arena.PrefetchRange(p.leaf().at(i).address.ref(), nameReach)
		}
		for i := range p.leaf().width {
			if el := p.leaf().element(i); stays(el.entry()) {
				kept = append(kept, Item{el.key(), el.entry()})
			}
		}
	}
	if t.Free(a); len(kept) > 0 {
		t.Fill(a, len(kept), func(i int) (uint64, entry.Entry) { return kept[i].Key, kept[i].Entry })
	}
}

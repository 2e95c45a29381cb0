package ordered

import "github.com/riffledb/riffle/internal/arena"

// Compact moves out of condemned slabs the nodes above the elements whose ranks are from..to.
func (t *Tree) Compact(a *arena.Arena, from, to int) {
	var p path
	for rank := from; rank < min(to, t.Len()); {
		within := t.descendToRank(&p, rank)
		rank += p.leaf().width - within
		// From the leaf up, since each branch lies in the block of the next.
		for _, b := range p.branch[:t.height+1] {
			b.block.setRef(a.Rescue(b.block.ref()))
		}
	}
}

package ordered

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// Clone returns a tree of the same shape, with what twin returns in the place of each entry.
func (t *Tree) Clone(a *arena.Arena, twin func(entry.Entry) entry.Entry) Tree {
	clone := *t
	if t.rootRoom > 0 {
		clone.root.unshare(a, int(t.height), twin)
	}
	return clone
}

func (b *branch) unshare(a *arena.Arena, level int, twin func(entry.Entry) entry.Entry) {
	b.block.setRef(a.Clone(b.block.ref()))
	n := b.node(level)
	for i := range n.width {
		if level > 0 {
			b.branches()[i].unshare(a, level-1, twin)
		} else {
			n.at(i).address.setRef(arena.Ref(twin(n.at(i).entry())))
		}
	}
	b.first.address = n.at(0).address
}

package ordered

import "github.com/riffledb/riffle/internal/arena"

// packWidth leaves a packed leaf room for a few insertions.
const packWidth = fanout - 4

// Pack moves the elements into fewer leaves. It reads no entry.
func (t *Tree) Pack(a *arena.Arena) {
	if t.Len() > 2*fanout {
		t.root.pack(a, int(t.height))
	}
}

func (b *branch) pack(a *arena.Arena, level int) {
	children := b.branches()
	if level > 1 {
		for i := range children {
			children[i].pack(a, level-1)
		}
		return
	}
	for i := 1; i < int(b.width); {
		left, right := &children[i-1], &children[i]
		if left.width < packWidth {
			redistribute(left, right, 0, min(int(left.width+right.width), packWidth))
		}
		if right.width > 0 {
			i++
			continue
		}
		a.Free(right.block.ref())
		b.cut(1, i, 1)
	}
	if last := &children[b.width-1]; last.width < minWidth {
		evenOut(&children[b.width-2], last, 0)
	}
}

// Overhead returns the bytes that the tree uses beyond its entries. It reads no leaf.
func (t *Tree) Overhead() int {
	if t.rootRoom == 0 {
		return 0
	}
	return t.root.block.ref().Size() + t.root.sizeBelow(int(t.height))
}

func (b *branch) sizeBelow(level int) (size int) {
	if level == 0 {
		return 0
	}
	for i := 0; level > 1 && i < int(b.width); i++ {
		size += b.branches()[i].sizeBelow(level - 1)
	}
	return size + int(b.width)*arena.Fit(fanout*b.order.strideAt(level-1))
}

package ordered

import "github.com/riffledb/riffle/internal/arena"

const (
	// A full node evens out with a neighbour of at most shareWidth items.
	shareWidth = fanout - 2
	// A node below minWidth merges with a neighbour if they have at most
	// mergeWidth items between them, and otherwise evens out with it.
	minWidth   = fanout * 3 / 8
	mergeWidth = fanout * 7 / 8
)

func (t *Tree) full(p *path, level int) bool {
	if level == int(t.height) {
		return t.root.width == t.rootRoom
	}
	return p.branch[level].width == fanout
}

// makeRoom takes one step towards room in the full leaf of p, at the lowest
// level where a step is possible.
func (t *Tree) makeRoom(a *arena.Arena, p *path) {
	for level := range int(t.height) {
		parent, i := p.branch[level+1], int(p.index[level])
		if left, right, _ := withNeighbour(parent, i); right != nil && min(left.width, right.width) <= shareWidth {
			evenOut(left, right, level)
			return
		}
		if !t.full(p, level+1) {
			split(a, parent, level, i)
			return
		}
	}
	if t.rootRoom == fanout {
		t.deepen(a)
	} else {
		t.refitRoot(a)
	}
}

// withNeighbour returns child i of parent and the narrower of its neighbours,
// in order, and the index of the right one. An only child has no right one.
func withNeighbour(parent *branch, i int) (left, right *branch, rightIndex int) {
	siblings := parent.branches()
	switch last := len(siblings) - 1; {
	case last == 0:
		return &siblings[0], nil, 0
	case i == 0 || i < last && siblings[i+1].width < siblings[i-1].width:
		i++
	}
	return &siblings[i-1], &siblings[i], i
}

func split(a *arena.Arena, parent *branch, level, i int) {
	parent.open(level+1, i+1)
	left, right := &parent.branches()[i], &parent.branches()[i+1]
	*right = branch{order: left.order}
	right.block.setRef(a.Alloc(fanout * left.order.strideAt(level)))
	evenOut(left, right, level)
}

func evenOut(left, right *branch, level int) {
	redistribute(left, right, level, int(left.width+right.width)/2)
}

// redistribute moves items between neighbours until left has the given width.
func redistribute(left, right *branch, level, width int) {
	l, r := left.node(level), right.node(level)
	if moved := l.width - width; moved > 0 {
		copy(r.items(moved, moved+r.width), r.items(0, r.width))
		copy(r.items(0, moved), l.items(width, l.width))
	} else {
		copy(l.items(l.width, width), r.items(0, r.width))
		copy(r.items(0, r.width), r.items(-moved, r.width))
	}
	left.width, right.width = uint8(width), uint8(l.width+r.width-width)
	left.summarize(level)
	right.summarize(level)
}

// tighten restores minWidth along p, whose leaf has lost elements.
func (t *Tree) tighten(a *arena.Arena, p *path) {
	for level := range int(t.height) {
		parent := p.branch[level+1]
		if p.branch[level].width < minWidth {
			replenish(a, parent, level, int(p.index[level]))
		}
		// A leaf that was emptied had no first element to pass up.
		parent.first = parent.branches()[0].first
	}
	if t.height > 0 && t.root.width == 1 {
		block := t.root.block.ref()
		t.root, t.height, t.rootRoom = t.root.branches()[0], t.height-1, fanout
		a.Free(block)
	}
	if t.root.width == 0 {
		t.Free(a)
	} else if t.root.width < t.rootRoom/3 {
		t.refitRoot(a)
	}
}

func replenish(a *arena.Arena, parent *branch, level, i int) {
	left, right, rightIndex := withNeighbour(parent, i)
	width := int(left.width + right.width)
	if width > mergeWidth {
		evenOut(left, right, level)
		return
	}
	redistribute(left, right, level, width)
	a.Free(right.block.ref())
	parent.cut(level+1, rightIndex, 1)
}

// deepen puts a new root above the old one.
func (t *Tree) deepen(a *arena.Arena) {
	const room = 4
	block := a.Alloc(room * branchSize)
	*arena.At[branch](block) = t.root
	t.root.block.setRef(block)
	t.root.width, t.height, t.rootRoom = 1, t.height+1, room
}

// refitRoot moves the root to a block with room for about a quarter more.
func (t *Tree) refitRoot(a *arena.Arena) {
	old := t.root.node(int(t.height))
	room := min(old.width+old.width/4+2, fanout)
	block := a.Alloc(room * old.stride)
	if t.rootRoom > 0 {
		copy(block.Tail(), old.items(0, old.width))
		a.Free(old.block)
	}
	t.root.block.setRef(block)
	t.rootRoom = uint8(room)
}

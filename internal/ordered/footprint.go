package ordered

// Footprint returns the bytes that the tree occupies, without its entries.
func (t *Tree) Footprint() int {
	if t.rootRoom == 0 {
		return 0
	}
	return t.root.footprint(int(t.height))
}

func (b *branch) footprint(level int) int {
	size := b.block.ref().Size()
	if level > 0 {
		for i := range b.width {
			size += b.branches()[i].footprint(level - 1)
		}
	}
	return size
}

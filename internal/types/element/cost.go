package element

import "github.com/riffledb/riffle/internal/object"

// leastIndexed is the least that a table or tree spends on an element.
const leastIndexed = 16

// Cost returns roughly the memory that adding a batch takes.
func Cost(batch []Element) (size int) {
	for i := range batch {
		size += len(batch[i].Name) + len(batch[i].Value) + leastIndexed
	}
	return size
}

// StartCost returns roughly the memory that is set aside for a value of count
// elements, or for a string of count bytes.
func StartCost(kind object.Type, count int) int {
	switch kind {
	case object.String:
		return count
	case object.List, object.Stream:
		return 0
	}
	return count * leastIndexed
}

// Cost returns roughly the memory that Add would take. A sorted set has yet to
// pay for its tree.
func (b *Builder) Cost(batch []Element) int {
	if kind := b.object.Type(); !b.object.Exists() || kind == object.ZSet {
		return Cost(batch) + StartCost(kind, b.count)
	}
	return Cost(batch)
}

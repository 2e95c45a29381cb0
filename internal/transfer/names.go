package transfer

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/riffledb/riffle/internal/types/element"
)

// A nameChecker looks for names that occur twice.
type nameChecker struct{ sums []uint64 }

// repeat reports whether a name occurs twice. Very rarely it says so wrongly.
func (c *nameChecker) repeat(elements []element.Element) bool {
	c.sums = c.sums[:0]
	for i := range elements {
		c.sums = append(c.sums, xxh3.Hash(elements[i].Name))
	}
	slices.Sort(c.sums)
	return len(slices.Compact(c.sums)) < len(elements)
}

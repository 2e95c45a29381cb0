// Package catalog is a table that can also find its entries by the start of
// their names, and in the order of their names.
//
// That takes an index, which a catalog goes without until it is asked. The
// index is then built a little at a time in position order, so one number says
// which entries it covers, and one comparison is all that a write pays while
// there is none. An index that is long unused is dropped.
package catalog

import (
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/table"
)

// How long an unused index and an unused selection are kept.
const (
	IndexLife     = 10 * time.Minute
	selectionLife = 10 * time.Second
)

// A Catalog holds no Go pointers, and may be moved by copying its bytes. The
// zero value is empty. Times are in Unix milliseconds.
type Catalog struct {
	table.Rack
	// Invariant: the index has exactly the entries at positions below covered.
	covered table.Position
	block   arena.Ref // The index, if covered > 0.
}

type index struct {
	names lexicon
	// selections is a list, which is empty until the index is complete.
	selections arena.Ref
	lastUsed   int64
}

func (c *Catalog) index() *index { return arena.At[index](c.block) }

// Insert adds e, whose name has position pos and is not in the catalog.
func (c *Catalog) Insert(a *arena.Arena, o table.Order, pos table.Position, e entry.Entry) {
	if c.Rack.Insert(a, o, pos, e); pos < c.covered {
		c.index().names.insert(a, e)
		for s := range c.index().selecting(e) {
			s.members.Insert(a, uint64(pos), e)
		}
	}
}

// Replace puts e in the place of old, which has the same name and is still readable.
func (c *Catalog) Replace(pos table.Position, old, e entry.Entry) {
	if c.Rack.Replace(pos, old, e); pos < c.covered {
		c.index().names.replace(old, e)
		for s := range c.index().selecting(e) {
			s.members.Replace(uint64(pos), old, e)
		}
	}
}

// Remove takes out e, which has position pos.
func (c *Catalog) Remove(a *arena.Arena, o table.Order, pos table.Position, e entry.Entry) {
	if c.Rack.Remove(a, o, pos, e); pos < c.covered {
		c.index().names.remove(a, e)
		for s := range c.index().selecting(e) {
			s.members.Remove(a, uint64(pos), e)
		}
	}
}

// Free empties the catalog. It neither reads nor frees the entries.
func (c *Catalog) Free(a *arena.Arena) {
	c.Rack.Free(a)
	c.dropIndex(a)
}

// MoveShelf is [table.Rack.MoveShelf]. An index would take as long to correct as
// to build again, so whichever catalog has one loses it to litter, which is then
// good only for scanning and freeing. litter may be to.
func (c *Catalog) MoveShelf(a *arena.Arena, shelf int, to, litter *Catalog) {
	c.Rack.MoveShelf(a, shelf, &to.Rack)
	for _, owner := range [...]*Catalog{to, c} {
		if owner != litter && owner.covered > 0 {
			litter.dropIndex(a)
			litter.covered, litter.block, owner.covered, owner.block = owner.covered, owner.block, 0, 0
		}
	}
}

// Extend notes a use of the index, and adds about n of the entries that it
// lacks. It reports whether the index is complete.
func (c *Catalog) Extend(a *arena.Arena, o table.Order, n int, now int64) bool {
	if c.Stuck() {
		return false
	}
	if c.covered == 0 {
		c.block = a.Alloc(arena.SizeOf[index]())
		*c.index() = index{}
	}
	ix := c.index()
	ix.lastUsed = now
	c.covered = c.Scan(o, c.covered, n, func(e entry.Entry) bool {
		ix.names.insert(a, e)
		n--
		return n > 0
	})
	return c.covered == table.End
}

// Stuck reports whether the index is incomplete, and there is no memory to extend it.
func (c *Catalog) Stuck() bool { return c.covered < table.End && !arena.Affords(0) }

// Rank returns the number of names that sort before name. The index must be complete.
func (c *Catalog) Rank(a *arena.Arena, name []byte) int { return c.index().names.rank(a, name) }

// At returns the entry whose name has the given rank. The index must be complete.
func (c *Catalog) At(a *arena.Arena, rank int) entry.Entry {
	v, rank := c.index().names.volumeAt(rank)
	return v.settled(a).At(rank)
}

// Retire frees whatever part of the index has gone unused for long.
func (c *Catalog) Retire(a *arena.Arena, now int64) {
	switch {
	case c.covered == 0:
	case now-c.index().lastUsed > IndexLife.Milliseconds():
		c.dropIndex(a)
	default:
		c.index().dropSelections(a, func(s *selection) bool { return now-s.lastUsed > selectionLife.Milliseconds() })
	}
}

func (c *Catalog) dropIndex(a *arena.Arena) {
	if c.covered > 0 {
		c.index().dropSelections(a, func(*selection) bool { return true })
		c.index().names.free(a)
		a.Free(c.block)
		c.covered, c.block = 0, 0
	}
}

// IndexSize returns the number of entries in the index, and the bytes it takes.
func (c *Catalog) IndexSize() (entries, bytes int) {
	if c.covered == 0 {
		return 0, 0
	}
	ix := c.index()
	bytes = c.block.Size() + ix.names.size()
	for s := range ix.allSelections {
		bytes += s.size()
	}
	return ix.names.len, bytes
}

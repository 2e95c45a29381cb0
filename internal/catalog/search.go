package catalog

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/table"
)

// A Prefix stands for the names that start with some bytes. The zero value
// stands for all names.
type Prefix struct {
	text []byte
	// end is the least name above them all, or empty if there is none.
	end []byte
}

// NewPrefix returns the prefix of the names that start with text, which it copies.
func NewPrefix(text []byte) Prefix {
	both := slices.Concat(text, text)
	p := Prefix{both[:len(text)], both[len(text):]}
	for ; len(p.end) > 0; p.end = p.end[:len(p.end)-1] {
		if p.end[len(p.end)-1]++; p.end[len(p.end)-1] != 0 {
			break
		}
	}
	return p
}

// Starts reports whether name starts with the prefix.
func (p *Prefix) Starts(name []byte) bool { return bytes.HasPrefix(name, p.text) }

// Span returns the ranks of the names that start with p. The index must be complete.
func (c *Catalog) Span(a *arena.Arena, p *Prefix) (from, to int) {
	if len(p.end) == 0 {
		return c.Rank(a, p.text), c.Len()
	}
	return c.Rank(a, p.text), c.Rank(a, p.end)
}

const (
	// Where one entry in denseShare matches, the table is as quick as the index.
	denseShare = 16
	// sampleSize is how many entries are read to judge that without an index.
	sampleSize = 64
	// mostSorted is the most matches that one call will sort: about 2 ms of work.
	mostSorted = 16 << 10
	// buildStride is how many entries a search adds to an incomplete index.
	buildStride = 512
)

// A Search is a walk in position order that needs only the entries with a prefix.
type Search struct {
	Prefix
	Arena *arena.Arena
	Order table.Order
	Now   int64

	matches []match
}

type match struct {
	pos   table.Position
	entry entry.Entry
}

// Search is like [table.Rack.Scan], but may pass over entries that lack the
// prefix, and may stop before visit tells it to. A search that an index would
// have sped up builds some of it, so one whole walk completes it.
func (c *Catalog) Search(s *Search, from table.Position, expect int, visit func(entry.Entry) bool) (next table.Position) {
	switch {
	case len(s.text) == 0 || c.Len() <= sampleSize:
	case c.covered == table.End:
		if first, end := c.Span(s.Arena, &s.Prefix); end-first <= min(c.Len()/denseShare, mostSorted) {
			return c.index().search(s, first, end, from, visit)
		}
	case c.looksSparse(s, from):
		c.Extend(s.Arena, s.Order, buildStride, s.Now)
		// Keeping to half the pace lets the index finish first, and shows the
		// caller enough entries for it to notice the time pass.
		left := min(buildStride, c.Len()) / 2
		return c.Scan(s.Order, from, left, func(e entry.Entry) bool {
			left--
			return visit(e) && left > 0
		})
	}
	return c.Scan(s.Order, from, expect, visit)
}

// looksSparse reads the next few entries, which their hashes make a fair sample
// of all, or at least of the slot that the search has come to.
func (c *Catalog) looksSparse(s *Search, from table.Position) bool {
	const enough = sampleSize / denseShare
	read, matched := 0, 0
	c.Scan(s.Order, from, enough, func(e entry.Entry) bool {
		if read++; s.Starts(e.Name()) {
			matched++
		}
		return read < sampleSize && matched < enough
	})
	return read >= sampleSize && matched < enough
}

// search visits the entries whose ranks are first..end, from a position on.
func (ix *index) search(s *Search, first, end int, from table.Position, visit func(entry.Entry) bool) table.Position {
	ix.lastUsed = s.Now
	w := positionWalk{visit: visit, next: table.End}
	if sel := ix.selectionOf(s.text); sel != nil {
		sel.lastUsed = s.Now
		sel.members.Walk(sel.members.Rank(uint64(from), nil), sel.members.Len(), false, func(e entry.Entry) bool {
			return w.take(match{s.Order.Position(e.Name()), e})
		})
		if w.next == table.End {
			ix.dropSelections(s.Arena, func(other *selection) bool { return other == sel })
		}
		return w.next
	}
	s.matches = slices.Grow(s.matches[:0], end-first)
	ix.names.walk(s.Arena, first, end, func(e entry.Entry) { s.matches = append(s.matches, match{s.Order.Position(e.Name()), e}) })
	slices.SortFunc(s.matches, func(a, b match) int {
		if a.pos == b.pos {
			return bytes.Compare(a.entry.Name(), b.entry.Name())
		}
		return cmp.Compare(a.pos, b.pos)
	})
	for _, m := range s.matches {
		if m.pos >= from && !w.take(m) {
			ix.keepSelection(s)
			break
		}
	}
	return w.next
}

// A positionWalk stops as a table's scan does: only between positions.
type positionWalk struct {
	visit      func(entry.Entry) bool
	stopping   bool
	last, next table.Position
}

func (w *positionWalk) take(m match) bool {
	if w.stopping && m.pos != w.last {
		w.next = m.pos
		return false
	}
	w.stopping, w.last = !w.visit(m.entry) || w.stopping, m.pos
	return true
}

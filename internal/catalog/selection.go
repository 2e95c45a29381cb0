package catalog

import (
	"bytes"
	"iter"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
)

// A selection is the entries with some prefix, in position order. It saves a
// search that stopped among them from sorting them again for each later page.
// Writes keep it exact, so it hides nothing, and it can be dropped at any time.
type selection struct {
	next     arena.Ref
	prefix   entry.Entry
	lastUsed int64
	members  ordered.Tree
}

const (
	// worthSelecting is the fewest matches that are slow to sort again.
	worthSelecting = 16
	maxSelections  = 16
)

// keepSelection makes a selection of the matches of s, in place of the oldest
// if there are too many.
func (ix *index) keepSelection(s *Search) {
	if len(s.matches) < worthSelecting {
		return
	}
	block := s.Arena.Alloc(arena.SizeOf[selection]())
	sel := arena.At[selection](block)
	*sel, ix.selections = selection{next: ix.selections, lastUsed: s.Now}, block
	sel.prefix, _ = entry.New(s.Arena, s.text, 0)
	sel.members.Fill(s.Arena, len(s.matches), func(i int) (uint64, entry.Entry) {
		return uint64(s.matches[i].pos), s.matches[i].entry
	})
	n := 0
	ix.dropSelections(s.Arena, func(*selection) bool {
		n++
		return n > maxSelections
	})
}

func (ix *index) dropSelections(a *arena.Arena, unwanted func(*selection) bool) {
	for link := &ix.selections; *link != 0; {
		block, s := *link, arena.At[selection](*link)
		if !unwanted(s) {
			link = &s.next
			continue
		}
		*link = s.next
		s.members.Free(a)
		a.Free(arena.Ref(s.prefix))
		a.Free(block)
	}
}

func (ix *index) allSelections(yield func(*selection) bool) {
	for block := ix.selections; block != 0 && yield(arena.At[selection](block)); {
		block = arena.At[selection](block).next
	}
}

// selectionOf returns the selection for a prefix, or nil.
func (ix *index) selectionOf(prefix []byte) *selection {
	for s := range ix.allSelections {
		if bytes.Equal(s.prefix.Name(), prefix) {
			return s
		}
	}
	return nil
}

// selecting yields the selections that e belongs in.
func (ix *index) selecting(e entry.Entry) iter.Seq[*selection] {
	return func(yield func(*selection) bool) {
		ix.allSelections(func(s *selection) bool { return !bytes.HasPrefix(e.Name(), s.prefix.Name()) || yield(s) })
	}
}

func (s *selection) size() int {
	return arena.Fit(arena.SizeOf[selection]()) + arena.Ref(s.prefix).Size() + s.members.Overhead()
}

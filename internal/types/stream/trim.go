package stream

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// A Policy says what deleting an entry has to do with the groups that read it.
type Policy uint8

const (
	// KeepPending leaves the entry in their pending lists.
	KeepPending Policy = iota
	// DropPending takes it out of those.
	DropPending
	// IfAcknowledged deletes it only if every group has read and acknowledged it.
	IfAcknowledged
)

// Release applies a policy to the groups, and reports whether the entry with
// the given ID may then be deleted.
func (s Stream) Release(id ID, policy Policy) bool {
	if policy == KeepPending {
		return true
	}
	for g := range s.Groups {
		if policy == DropPending {
			g.Acknowledge(id)
		} else if g.progress.Last.Less(id) || g.Pending(id).Exists() {
			return false
		}
	}
	return true
}

// Delete deletes an entry, and reports whether there was one.
func (s Stream) Delete(id ID) bool {
	var e Entry
	n := s.locate(&e, id)
	if n == 0 {
		return false
	}
	if s.state.MaxDeleted.Less(id) {
		s.editState().MaxDeleted = id
	}
	s.warnNode(n)
	s.erase(n, &e)
	return true
}

// A Trim says which of the oldest entries to delete.
type Trim struct {
	// If ByID is set those before MinID go, and otherwise those beyond MaxLen.
	ByID   bool
	MinID  ID
	MaxLen int
	// Approximate spares a node that would not go whole.
	Approximate bool
	// Limit stops the work before a node that could take it past that many
	// entries. Zero is no limit.
	Limit  int
	Policy Policy
}

// reaches reports whether the limit lets t go on to n, having deleted so many.
func (t *Trim) reaches(n node, deleted int) bool {
	return t.Limit <= 0 || deleted+int(n.header().live) <= t.Limit
}

// covers reports whether t applies to all of n, the oldest node among so many entries.
func (t *Trim) covers(n node, length int) bool {
	if t.ByID {
		return n.header().last.Less(t.MinID)
	}
	return length-int(n.header().live) >= t.MaxLen
}

// TrimWork returns about how many entries t goes through. A node that goes whole counts as one.
func (s Stream) TrimWork(t *Trim) int {
	if s.length == 0 {
		return 0
	}
	perNode := s.length / s.nodes.Len()
	nodes := (s.length - t.MaxLen) / perNode
	if t.ByID {
		nodes = s.rankFor(t.MinID)
	}
	if t.Policy == KeepPending {
		return nodes + perNode
	}
	return (nodes + 1) * perNode
}

// Trim deletes the oldest entries, and returns how many. No entry after the ID
// that it returns was deleted, and every one up to it that the policy allows was.
func (s Stream) Trim(t *Trim) (deleted int, upTo ID) {
	before := s.length
	for rank, whole := 0, true; whole && rank < s.nodes.Len() && (t.ByID || s.length > t.MaxLen); {
		n := s.head
		if rank > 0 {
			n = s.nodeAt(rank)
		}
		if !t.reaches(n, before-s.length) {
			break
		}
		switch whole = t.covers(n, s.length); {
		case t.Policy == KeepPending && whole:
			upTo = s.dropOldest(t, before)
		case t.Policy == KeepPending && t.Approximate:
		case !s.trimNode(n, t, &upTo):
			rank++
		}
	}
	return before - s.length, upTo
}

// dropOldest drops the nodes that t takes whole, of which the first is one, and
// returns their last ID. The stream had before entries when t began.
func (s Stream) dropOldest(t *Trim, before int) (upTo ID) {
	count, length := 0, s.length
	s.nodes.Walk(0, s.nodes.Len(), false, func(e entry.Entry) bool {
		n := node(e)
		goes := t.reaches(n, before-length) && t.covers(n, length)
		if goes {
			s.warnNode(n)
			count, length, upTo = count+1, length-int(n.header().live), n.header().last
		}
		return goes
	})
	s.nodes.Walk(0, count, false, func(e entry.Entry) bool {
		s.Arena.Free(arena.Ref(e))
		return true
	})
	s.nodes.RemoveRange(s.Arena, 0, count)
	s.length, s.parts = length, s.parts-count
	s.findEnds()
	s.MarkChanged()
	return upTo
}

// trimNode trims n entry by entry, and reports whether it is gone.
func (s Stream) trimNode(n node, t *Trim, upTo *ID) (gone bool) {
	r, e, warned := n.open(), Entry{}, false
	for !gone && r.Next(&e) && (t.ByID && e.ID.Less(t.MinID) || !t.ByID && s.length > t.MaxLen) {
		if e.Deleted() || !s.Release(e.ID, t.Policy) {
			continue
		}
		if !warned {
			s.warnNode(n)
		}
		*upTo, warned = e.ID, true
		gone = s.erase(n, &e)
	}
	return gone
}

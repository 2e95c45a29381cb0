package stream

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

// Trim deletes the oldest entries, and returns how many. No entry after the ID
// that it returns was deleted, and every one up to it that the policy allows was.
func (s Stream) Trim(t *Trim) (deleted int, upTo ID) {
	before := s.length
	for rank, whole := 0, true; whole && rank < s.nodes.Len() && (t.ByID || s.length > t.MaxLen); {
		n := s.head
		if rank > 0 {
			n = s.nodeAt(rank)
		}
		h := n.header()
		if t.Limit > 0 && before-s.length+int(h.live) > t.Limit {
			break
		}
		if whole = s.length-int(h.live) >= t.MaxLen; t.ByID {
			whole = h.last.Less(t.MinID)
		}
		switch {
		case t.Policy == KeepPending && whole:
			upTo = h.last
			s.dropNode(n)
			s.MarkChanged()
		case t.Policy == KeepPending && t.Approximate:
		case !s.trimNode(n, t, &upTo):
			rank++
		}
	}
	return before - s.length, upTo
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

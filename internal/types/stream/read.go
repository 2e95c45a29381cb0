package stream

import "slices"

// A Cursor reads entries in ascending order. The stream's entries must not
// change while it is in use.
type Cursor struct {
	// Entry is the one that Next last found.
	Entry
	stream Stream
	node   Node
	rank   int // Of the next node.
}

// Seek puts c before the first entry at or after id.
func (s Stream) Seek(c *Cursor, id ID) {
	if c.stream, c.node, c.rank = s, (Node{}), s.nodes.Len(); s.length > 0 && !s.tail.header().last.Less(id) {
		rank := s.rankFor(id)
		c.node, c.rank = s.nodeAt(rank).open(), rank+1
		c.node.skipTo(id)
	}
}

// Next moves to the next entry, and reports whether there is one.
func (c *Cursor) Next() bool {
	for {
		for c.node.Next(&c.Entry) {
			if !c.Deleted() {
				return true
			}
		}
		if c.rank == c.stream.nodes.Len() {
			return false
		}
		c.node = c.stream.nodeAt(c.rank).open()
		c.rank++
	}
}

// Range yields the entries from one ID to another, both included, and the last
// one first if reverse is set.
func (s Stream) Range(from, to ID, reverse bool, yield func(Entry) bool) {
	if reverse {
		s.rangeBack(from, to, yield)
		return
	}
	var c Cursor
	for s.Seek(&c, from); c.Next() && !to.Less(c.ID) && yield(c.Entry); {
	}
}

func (s Stream) rangeBack(from, to ID, yield func(Entry) bool) {
	if s.length == 0 {
		return
	}
	var room [128]uint32
	for rank := s.rankFor(to); rank >= 0; rank-- {
		// Entries can only be read forwards, so first note how far from the end each starts.
		r, starts, e := s.nodeAt(rank).open(), room[:0], Entry{}
		r.skipTo(from)
		all := r.rest
		for left := len(r.rest); r.Next(&e) && !to.Less(e.ID); left = len(r.rest) {
			if !e.Deleted() {
				starts = append(starts, uint32(left))
			}
		}
		for _, left := range slices.Backward(starts) {
			r.rest = all[len(all)-int(left):]
			if r.Next(&e); !yield(e) {
				return
			}
		}
		if !from.Less(r.ID) {
			return
		}
	}
}

// Get makes e the entry with the given ID, and reports whether there is one.
func (s Stream) Get(e *Entry, id ID) bool { return s.locate(e, id) != 0 }

// Has reports whether there is an entry with the given ID.
func (s Stream) Has(id ID) bool { return s.Get(new(Entry), id) }

// locate is Get, but returns the entry's node, or zero.
func (s Stream) locate(e *Entry, id ID) node {
	if s.length == 0 {
		return 0
	}
	n := s.nodeAt(s.rankFor(id))
	r := n.open()
	if r.skipTo(id); r.Next(e) && e.ID == id && !e.Deleted() {
		return n
	}
	return 0
}

// First returns the first entry, or one with the zero ID if there is none.
func (s Stream) First() Entry {
	if s.length == 0 {
		return Entry{}
	}
	return s.head.open().First()
}

// Last returns the last entry, or one with the zero ID if there is none.
func (s Stream) Last() (last Entry) {
	s.rangeBack(ID{}, MaxID, func(e Entry) bool {
		last = e
		return false
	})
	return last
}

// HasAfter reports whether some entry has an ID greater than id.
func (s Stream) HasAfter(id ID) bool {
	if s.length == 0 || !id.Less(s.tail.header().last) {
		return false
	}
	return s.tail.header().deleted == 0 || id.Less(s.Last().ID)
}

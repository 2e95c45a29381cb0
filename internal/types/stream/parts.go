package stream

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
)

// PartCount returns the number of parts, which is never 0 if the stream exists.
func (s Stream) PartCount() int { return s.parts }

// treeOf returns where parts of a kind are found. The state is in no tree.
func (s Stream) treeOf(kind Kind, g Group) *ordered.Tree {
	switch kind {
	case NodePart:
		return &s.nodes
	case GroupPart:
		return &s.groups
	case ConsumerPart:
		return &g.consumers
	case PendingPart:
		return &g.pending
	}
	return &s.book().byName
}

// findPart returns the entry of a part, or zero, and the part's group if it has one.
func (s Stream) findPart(p Part) (e entry.Entry, g Group) {
	if p.Kind.inGroup() {
		g = s.Group(p.Group)
	}
	if p.Kind == StatePart || p.Kind.inGroup() && !g.Exists() {
		return 0, g
	}
	return find(s.treeOf(p.Kind, g), p.key(), p.Name), g
}

// fill sets the fields of c that its kind has, from the part's entry.
func (s Stream) fill(c *Content, e entry.Entry) {
	switch c.Kind {
	case StatePart:
		c.State = s.state
	case NodePart:
		c.Node, c.header = node(e).bytes(), node(e).header()
	case GroupPart:
		c.Progress = payload[group](e).progress
	case ConsumerPart:
		c.Activity = Consumer{e}.Activity()
	case PendingPart:
		p := Pending{e}
		c.Delivery, c.Owner, c.Held = p.Delivery(), p.Owner().Name(), p.Owner().Exists()
	case ReceiptPart:
		c.ID = receiptID(e)
	}
}

// Part returns the value of the named part, which is valid until the stream changes.
func (s Stream) Part(name []byte) (value []byte, found bool) {
	c := Content{Part: partOf(name)}
	e, _ := s.findPart(c.Part)
	if e == 0 && c.Kind != StatePart {
		return nil, false
	}
	s.fill(&c, e)
	return c.value(nil), true
}

// Parts yields the parts in order, from the given name on, or from the start if
// that is nil. Each is valid until the next, and none may change meanwhile.
func (s Stream) Parts(from []byte, yield func(name, value []byte) bool) {
	var name []byte
	room := make([]byte, 0, 128)
	s.Contents(partOf(from), func(c *Content) bool {
		name = c.Append(name[:0])
		return yield(name, c.value(room))
	})
}

var contents = sync.Pool{New: func() any { return new(Content) }}

// Contents is Parts, with the parts taken apart.
func (s Stream) Contents(from Part, yield func(*Content) bool) {
	c, more := contents.Get().(*Content), true
	defer contents.Put(c)
	*c = Content{}
	if from.Kind == StatePart {
		s.fill(c, 0)
		more, from = yield(c), Part{Kind: NodePart}
	}
	walk := func(g Group) {
		t := s.treeOf(c.Kind, g)
		rank := rankFrom(t, from.key(), from.Name)
		t.Walk(rank, t.Len(), false, func(e entry.Entry) bool {
			if rank++; c.Kind == NodePart && rank < t.Len() {
				s.nodeAt(rank).prefetch()
			}
			c.Name = e.Name()
			s.fill(c, e)
			more = yield(c)
			return more
		})
	}
	for ; more && from.Kind < kindCount; from = (Part{Kind: from.Kind + 1}) {
		if c.Part = (Part{Kind: from.Kind}); !c.Kind.inGroup() {
			walk(Group{})
			continue
		}
		s.groups.Walk(rankFrom(&s.groups, nameKey(from.Group), from.Group), s.groups.Len(), false, func(e entry.Entry) bool {
			if c.Group = e.Name(); !bytes.Equal(c.Group, from.Group) {
				from.Name = nil
			}
			walk(s.groupAt(e))
			return more
		})
	}
}

// rankFrom spares the search for the empty name, with which most walks start.
func rankFrom(t *ordered.Tree, key uint64, name []byte) int {
	if len(name) == 0 {
		return 0
	}
	return t.Rank(key, name)
}

// Revert makes a part as [Stream.Part] once found it. Reverting every part that
// the guard was warned of, the last one first, undoes the changes.
func (s Stream) Revert(name, value []byte, found bool) {
	if !found {
		s.drop(partOf(name))
		return
	}
	var c Content
	if c.Parse(name, value) != nil || s.put(&c) != nil {
		panic(fmt.Sprintf("stream: part %q is not what it was", name))
	}
}

// put adds or replaces a part. A group or consumer that it belongs to is made
// to exist, so parts may come in any order.
func (s Stream) put(c *Content) error {
	switch c.Kind {
	case StatePart:
		*s.editState() = c.State
	case NodePart:
		return s.putNode(c)
	case GroupPart:
		s.warn(GroupPart, nil, c.Name)
		s.ensureGroup(c.Name).progress = c.Progress
	case ConsumerPart:
		s.putConsumer(c.Group, c.Name).data().activity = c.Activity
	case PendingPart:
		var owner Consumer
		if c.Held {
			owner = s.putConsumer(c.Group, c.Owner)
		}
		s.ensureGroup(c.Group).setPending(IDFrom(c.Name), owner, c.Delivery)
	case ReceiptPart:
		s.setReceipt(c.Name, c.ID)
	}
	return nil
}

func (s Stream) putNode(c *Content) error {
	h, err := c.nodeHeader()
	if err != nil {
		return err
	}
	s.warn(NodePart, nil, c.Name)
	if s.tail != 0 && !s.tail.id().Less(h.id()) {
		s.drop(c.Part)
	}
	n := allocNode(s.Arena, h, len(c.Node))
	copy(n.bytes(), c.Node)
	s.linkNode(n)
	return nil
}

func (s Stream) putConsumer(group, name []byte) Consumer {
	g := s.ensureGroup(group)
	g.warnConsumer(name)
	c, _ := g.ensureConsumer(name)
	return c
}

func (s Stream) drop(p Part) {
	e, g := s.findPart(p)
	if e == 0 {
		return
	}
	switch p.Kind {
	case NodePart:
		s.dropNode(node(e))
	case GroupPart:
		s.groupAt(e).drop()
	case ConsumerPart:
		g.dropConsumer(Consumer{e})
	case PendingPart:
		g.dropPending(Pending{e})
	case ReceiptPart:
		s.dropReceipt(e)
	}
}

// A Loader builds a stream from parts that are not trusted, in any order.
// Until Finish has succeeded, the object is good only for freeing.
type Loader struct {
	stream Stream
	loaded int
}

// NewLoader begins to fill o, a missing stream.
func NewLoader(o *object.Object) Loader {
	s := Of(o, nil)
	s.Create()
	return Loader{stream: s}
}

// Loaded returns the number of parts so far.
func (l *Loader) Loaded() int { return l.loaded }

// Load adds a part.
func (l *Loader) Load(c *Content) error {
	l.loaded++
	return l.stream.put(c)
}

// Finish checks that the parts make a stream.
func (l *Loader) Finish() error {
	s := l.stream
	// A part that came twice, or only as the home of another, upsets the count.
	sound, before := l.loaded == s.parts && s.state.Window.Valid(), node(0)
	s.nodes.Walk(0, s.nodes.Len(), false, func(e entry.Entry) bool {
		n, last := node(e), ID{}
		if s.clearWayFor(n.id(), before); before != 0 {
			last = before.header().last
		}
		sound, before = sound && last.Less(n.id()), n
		return sound
	})
	if !sound || s.length > 0 && s.state.Last.Less(s.Last().ID) {
		return ErrMalformed
	}
	return nil
}

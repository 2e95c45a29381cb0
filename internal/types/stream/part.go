package stream

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
)

// ErrMalformed is the error for parts that do not make a stream.
var ErrMalformed = errors.New("a stream is malformed")

// A Kind is a kind of part. Snapshots hold parts, so their encoding is a file format.
//
// A part's name is its kind as a byte, its group as a text, and then its own
// name. Its value is numbers, an ID being two. A negative one is taken modulo 2^64.
type Kind byte

const (
	// StatePart has no name, and the fields of [State] as its value.
	StatePart Kind = iota
	// NodePart is named by the node's ID, and has the node's bytes.
	NodePart
	// GroupPart has the fields of [Progress].
	GroupPart
	// ConsumerPart is in a group, and has the fields of [Activity].
	ConsumerPart
	// PendingPart is in a group, and is named by its ID. It has the fields of
	// [Delivery], and then its consumer's name as a text if it has a consumer.
	PendingPart
	// ReceiptPart is named as [AppendReceiptName] says, and has an ID.
	ReceiptPart
	kindCount
)

func (k Kind) inGroup() bool   { return k == ConsumerPart || k == PendingPart }
func (k Kind) namedByID() bool { return k == NodePart || k == PendingPart }

// A Part is the name of a part, taken apart.
type Part struct {
	Kind        Kind
	Group, Name []byte
}

// Append appends the whole name.
func (p Part) Append(b []byte) []byte {
	return append(appendText(append(b, byte(p.Kind)), p.Group), p.Name...)
}

// partOf takes apart a name that is known to be sound. No name at all is the least.
func partOf(name []byte) Part {
	if len(name) == 0 {
		return Part{}
	}
	group, own := cutText(name[1:])
	return Part{Kind(name[0]), group, own}
}

func (p Part) key() uint64 {
	if p.Kind.namedByID() && len(p.Name) > 0 {
		return IDFrom(p.Name).Key()
	}
	return nameKey(p.Name)
}

// CompareParts orders the names of parts as [Stream.Parts] does.
func CompareParts(a, b []byte) int {
	p, q := partOf(a), partOf(b)
	return cmp.Or(cmp.Compare(p.Kind, q.Kind), bytes.Compare(p.Group, q.Group), bytes.Compare(p.Name, q.Name))
}

// A Content is a whole part, taken apart. Its kind says which fields apply.
type Content struct {
	Part
	State    State
	Node     []byte
	Progress Progress
	Activity Activity
	Delivery Delivery
	// Owner is the consumer of a pending entry, if Held is set.
	Owner []byte
	Held  bool
	// ID is the one in a receipt.
	ID ID
	// header is that of Node, if it is known to be sound.
	header *nodeHeader
}

func appendNumbers(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

func appendID(b []byte, id ID) []byte { return appendNumbers(b, int64(id.Ms), int64(id.Seq)) }

// value returns the part's value, for which it may use room.
func (c *Content) value(room []byte) []byte {
	switch c.Kind {
	case StatePart:
		s := &c.State
		room = appendID(appendID(room, s.Last), s.MaxDeleted)
		return appendNumbers(room, s.Added, s.Window.Seconds, s.Window.Size, s.Receipted, s.Duplicates)
	case NodePart:
		return c.Node
	case GroupPart:
		return appendNumbers(appendID(room, c.Progress.Last), c.Progress.Read)
	case ConsumerPart:
		return appendNumbers(room, c.Activity.Seen, c.Activity.Active)
	case PendingPart:
		if room = appendNumbers(room, c.Delivery.Time, c.Delivery.Count, int64(c.Delivery.Turn)); c.Held {
			room = appendText(room, c.Owner)
		}
		return room
	}
	return appendID(room, c.ID)
}

// Parse makes c the part with the given name and value, into which it points.
// It leaves a node's bytes for [Content.OpenNode] to check.
func (c *Content) Parse(name, value []byte) error {
	n, v := checker{rest: name}, checker{rest: value}
	kind := n.bytes(1)
	if c.Group = n.text(); n.faulty {
		return ErrMalformed
	}
	switch c.Kind, c.Name = Kind(kind[0]), n.rest; c.Kind {
	case StatePart:
		c.State = State{v.id(), v.id(), v.signed(), Window{v.signed(), v.signed()}, v.signed(), v.signed()}
		v.expect(len(c.Name) == 0)
	case NodePart:
		c.Node, c.header, v.rest = value, nil, nil
	case GroupPart:
		c.Progress = Progress{v.id(), v.signed()}
	case ConsumerPart:
		c.Activity = Activity{v.signed(), v.signed()}
	case PendingPart:
		c.Delivery = Delivery{v.signed(), v.signed(), v.number()}
		if c.Owner, c.Held = nil, len(v.rest) > 0; c.Held {
			c.Owner = v.text()
		}
	case ReceiptPart:
		n.text()
		c.ID = v.id()
	}
	n.expect(c.Kind < kindCount && (c.Kind.inGroup() || len(c.Group) == 0) && (!c.Kind.namedByID() || len(c.Name) == IDSize))
	if n.faulty || !v.done() {
		return ErrMalformed
	}
	return nil
}

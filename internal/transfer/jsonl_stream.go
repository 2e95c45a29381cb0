package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/rdb"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/stream"
)

// A streamOutline is the "stream" property: all of a stream but its entries.
// Times are Unix milliseconds.
type streamOutline struct {
	LastID       *streamID      `json:"last_id"`
	MaxDeletedID streamID       `json:"max_deleted_id,omitzero"`
	EntriesAdded *int64         `json:"entries_added"`
	Groups       []groupOutline `json:"groups,omitempty"`
	Idempotence  idempotence    `json:"idempotence,omitzero"`
}

type groupOutline struct {
	Name        text              `json:"name"`
	LastID      streamID          `json:"last_id"`
	EntriesRead *int64            `json:"entries_read,omitzero"`
	Consumers   []consumerOutline `json:"consumers,omitempty"`
	Pending     []pendingOutline  `json:"pending,omitempty"`
}

type consumerOutline struct {
	Name   text   `json:"name"`
	Seen   int64  `json:"seen"`
	Active *int64 `json:"active,omitzero"`
}

type pendingOutline struct {
	ID         streamID `json:"id"`
	Consumer   *text    `json:"consumer,omitzero"`
	Delivered  int64    `json:"delivered"`
	Deliveries int64    `json:"deliveries"`
}

type idempotence struct {
	Seconds    int64            `json:"seconds,omitzero"`
	Size       int64            `json:"size,omitzero"`
	Added      int64            `json:"added,omitzero"`
	Duplicates int64            `json:"duplicates,omitzero"`
	Receipts   []receiptOutline `json:"receipts,omitempty"`
}

type receiptOutline struct {
	Producer text     `json:"producer"`
	Token    text     `json:"token"`
	ID       streamID `json:"id"`
}

// A text is any bytes.
type text string

func (t text) MarshalJSON() ([]byte, error) { return client.AppendJSON(nil, []byte(t)), nil }

func (t *text) UnmarshalJSON(raw []byte) error {
	b, err := new(valueParser).text(raw)
	*t = text(b)
	return err
}

type streamID stream.ID

func (id streamID) MarshalText() ([]byte, error) { return stream.ID(id).Append(nil), nil }

func (id *streamID) UnmarshalText(b []byte) error {
	ms, seq, both := strings.Cut(string(b), "-")
	var badMs, badSeq error
	if id.Ms, badMs = strconv.ParseUint(ms, 10, 64); both {
		id.Seq, badSeq = strconv.ParseUint(seq, 10, 64)
	}
	if badMs != nil || badSeq != nil {
		return fmt.Errorf(`%.50q is not a stream ID such as "1700000000000-0"`, b)
	}
	return nil
}

func known(n int64) *int64 {
	if n == stream.Unknown {
		return nil
	}
	return &n
}

func orElse[T any](given *T, otherwise T) T { return *cmp.Or(given, &otherwise) }

// note adds a part other than a node.
func (o *streamOutline) note(c *stream.Content) {
	switch last := len(o.Groups) - 1; c.Kind {
	case stream.GroupPart:
		o.Groups = append(o.Groups, groupOutline{Name: text(c.Name), LastID: streamID(c.Progress.Last), EntriesRead: known(c.Progress.Read)})
	case stream.ConsumerPart:
		o.Groups[last].Consumers = append(o.Groups[last].Consumers, consumerOutline{text(c.Name), c.Activity.Seen, known(c.Activity.Active)})
	case stream.PendingPart:
		p := pendingOutline{ID: streamID(stream.IDFrom(c.Name)), Delivered: c.Delivery.Time, Deliveries: c.Delivery.Count}
		if c.Held {
			p.Consumer = new(text(c.Owner))
		}
		o.Groups[last].Pending = append(o.Groups[last].Pending, p)
	case stream.ReceiptPart:
		producer, token := stream.SplitReceiptName(c.Name)
		o.Idempotence.Receipts = append(o.Idempotence.Receipts, receiptOutline{text(producer), text(token), streamID(c.ID)})
	case stream.StatePart:
		s := c.State
		o.LastID, o.MaxDeletedID, o.EntriesAdded = new(streamID(s.Last)), streamID(s.MaxDeleted), &s.Added
		if o.Idempotence.Added, o.Idempotence.Duplicates = s.Receipted, s.Duplicates; s.Window != rdb.UsualWindow {
			o.Idempotence.Seconds, o.Idempotence.Size = s.Window.Seconds, s.Window.Size
		}
	}
}

// parts is the inverse of note, for a stream with the given length and last entry.
func (o *streamOutline) parts(length int64, last stream.ID) ([]stream.Content, error) {
	i := &o.Idempotence
	state := stream.State{
		Last: stream.ID(orElse(o.LastID, streamID(last))), MaxDeleted: stream.ID(o.MaxDeletedID), Added: orElse(o.EntriesAdded, length),
		Window:    stream.Window{Seconds: cmp.Or(i.Seconds, rdb.UsualWindow.Seconds), Size: cmp.Or(i.Size, rdb.UsualWindow.Size)},
		Receipted: i.Added, Duplicates: i.Duplicates,
	}
	switch {
	case state.Last.Less(last):
		return nil, errors.New(`"last_id" is before the last entry`)
	case state.Added < length:
		return nil, errors.New(`"entries_added" is less than the number of entries`)
	case !state.Window.Valid():
		return nil, errors.New(`"idempotence" has a "seconds" or "size" that is out of range`)
	}
	var parts []stream.Content
	for _, g := range o.Groups {
		parts = g.appendParts(parts)
	}
	for _, r := range i.Receipts {
		name := stream.AppendReceiptName(nil, []byte(r.Producer), []byte(r.Token))
		parts = append(parts, stream.Content{Part: stream.Part{Kind: stream.ReceiptPart, Name: name}, ID: stream.ID(r.ID)})
	}
	seen := map[string]bool{}
	for _, c := range parts {
		name := string(c.Append(nil))
		if seen[name] {
			return nil, errors.New("a group, consumer, pending entry or receipt occurs twice")
		}
		seen[name] = true
	}
	return append(parts, stream.Content{State: state}), nil
}

func (g *groupOutline) appendParts(parts []stream.Content) []stream.Content {
	group := []byte(g.Name)
	parts = append(parts, stream.Content{
		Part:     stream.Part{Kind: stream.GroupPart, Name: group},
		Progress: stream.Progress{Last: stream.ID(g.LastID), Read: orElse(g.EntriesRead, stream.Unknown)},
	})
	for _, c := range g.Consumers {
		parts = append(parts, stream.Content{
			Part:     stream.Part{Kind: stream.ConsumerPart, Group: group, Name: []byte(c.Name)},
			Activity: stream.Activity{Seen: c.Seen, Active: orElse(c.Active, stream.Unknown)},
		})
	}
	for turn, p := range g.Pending {
		id := stream.ID(p.ID).Bytes()
		parts = append(parts, stream.Content{
			Part:     stream.Part{Kind: stream.PendingPart, Group: group, Name: id[:]},
			Delivery: stream.Delivery{Time: p.Delivered, Count: p.Deliveries, Turn: uint64(turn)},
			Owner:    []byte(orElse(p.Consumer, "")), Held: p.Consumer != nil,
		})
	}
	return parts
}

func (l *lineWriter) nextStreamLine() error {
	err := l.nextLine()
	l.buf = append(l.buf, '{')
	l.lineAt = len(l.buf)
	return err
}

// Part writes a node's entries, and keeps all else until the state, which comes last.
func (l *lineWriter) Part(c *stream.Content) error {
	if c.Kind == stream.NodePart {
		return l.writeNode(c)
	}
	if l.outline.note(c); c.Kind != stream.StatePart {
		return nil
	}
	outline, err := json.Marshal(l.outline)
	l.buf = append(append(l.buf, `},"stream":`...), outline...)
	return err
}

func (l *lineWriter) writeNode(c *stream.Content) error {
	node, err := c.OpenNode()
	for e := new(stream.Entry); err == nil && node.Next(e); {
		if e.Deleted() {
			continue
		}
		if len(l.buf)-l.lineAt > lineSize {
			l.buf = append(l.buf, '}')
			err = l.nextStreamLine()
		} else if len(l.buf) > l.lineAt {
			l.buf = append(l.buf, ',')
		}
		for l.pairs = l.pairs[:0]; e.Len() > 0; {
			field, value := e.Next()
			l.pairs = append(l.pairs, element.Element{Name: field, Value: value})
		}
		l.buf = append(e.ID.Append(append(l.buf, '"')), `":`...)
		l.buf = appendMapping(l.buf, object.Hash, l.pairs, fitsObject(l.pairs) && !l.names.repeat(l.pairs))
	}
	return err
}

// A nodeMaker packs a stream's entries into nodes, of the size that servers default to.
type nodeMaker struct {
	length      int64
	first, last stream.ID
	node        []byte
	pairs       [][]byte
}

func (m *nodeMaker) add(v rdb.Visitor, id stream.ID, fields []element.Element) error {
	const nodeEntries, nodeBytes = 100, 4096
	switch {
	case !m.last.Less(id):
		return fmt.Errorf("the entry %s must come after %s", id.Append(nil), m.last.Append(nil))
	case len(fields) == 0:
		return fmt.Errorf("the entry %s has no fields", id.Append(nil))
	}
	m.pairs = m.pairs[:0]
	for _, f := range fields {
		m.pairs = append(m.pairs, f.Name, f.Value)
	}
	if len(m.node) == 0 {
		m.first, m.node = id, stream.AppendNames(m.node, m.pairs)
	}
	m.last, m.node = id, stream.AppendEntry(m.node, m.first, id, m.pairs)
	if m.length++; m.length%nodeEntries == 0 || len(m.node) > nodeBytes {
		return m.flush(v)
	}
	return nil
}

func (m *nodeMaker) flush(v rdb.Visitor) error {
	if len(m.node) == 0 {
		return nil
	}
	name, node := m.first.Bytes(), m.node
	m.node = node[:0]
	return v.Part(&stream.Content{Part: stream.Part{Kind: stream.NodePart, Name: name[:]}, Node: node})
}

// finish shows v the rest of the stream, given its "stream" property if it has one.
func (m *nodeMaker) finish(v rdb.Visitor, raw []byte) error {
	var o streamOutline
	if raw != nil {
		if err := json.Unmarshal(raw, &o, json.RejectUnknownMembers(true), json.MatchCaseInsensitiveNames(true)); err != nil {
			return fmt.Errorf(`"stream": %w`, err)
		}
	}
	parts, err := o.parts(m.length, m.last)
	if err != nil {
		return fmt.Errorf(`"stream": %w`, err)
	}
	err = m.flush(v)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = v.Part(&parts[i])
	}
	return err
}

package rdb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/stream"
)

// Each of these type bytes is a stream with all that the one before has, and more.
const (
	plainStream        = 15
	streamWithCounters = 19
	streamWithActivity = 21
	streamWithReceipts = 26
	streamWithUnheld   = 27
)

// UsualWindow is Redis's default. A type byte that has no window stands for it.
var UsualWindow = stream.Window{Seconds: 100, Size: 100}

// streamCodeFor returns the earliest type byte that is written and can hold a part.
func streamCodeFor(c *stream.Content) byte {
	switch {
	case c.Kind == stream.PendingPart && !c.Held:
		return streamWithUnheld
	case c.Kind == stream.ReceiptPart, c.Kind == stream.StatePart && c.State.Window != UsualWindow:
		return streamWithReceipts
	}
	return streamWithActivity
}

func versionOfStream(code byte) int {
	switch code {
	case streamWithUnheld:
		return 14
	case streamWithReceipts:
		return 13
	}
	return writtenVersion
}

// VersionFor returns the version of a file that is to hold the given elements:
// the usual one, unless only a later Redis has a place for them.
func VersionFor(kind object.Type, elements []element.Element) int {
	if kind == object.Hash && hasDeadlines(elements) {
		return datedVersion
	}
	var code byte
	var c stream.Content
	for i := 0; kind == object.Stream && i < len(elements); i++ {
		if c.Parse(elements[i].Name, elements[i].Value) == nil {
			code = max(code, streamCodeFor(&c))
		}
	}
	return versionOfStream(code)
}

// An Outline gathers all of a stream but its entries, from parts that come in
// any order. The format has it after the nodes, and nested.
type Outline struct {
	code          byte
	state         stream.State
	nodes, length int
	first         stream.ID
	groups        map[string]*groupOutline
	receipts      map[string][]receipt // By producer.
}

// reset empties o. It keeps a small map of groups, since making one is much of the cost of a small stream.
func (o *Outline) reset() {
	const few = 8
	groups := o.groups
	if *o = (Outline{}); len(groups) <= few {
		clear(groups)
		o.groups = groups
	}
}

type groupOutline struct {
	progress  stream.Progress
	pending   []*pendingEntry
	consumers map[string]*consumerOutline
}

type consumerOutline struct {
	activity stream.Activity
	pending  []*pendingEntry
}

type pendingEntry struct {
	id stream.ID
	stream.Delivery
	held bool
}

type receipt struct {
	token []byte
	id    stream.ID
}

// obtain returns what m has for name, which is a new zero value at first.
func obtain[T any](m *map[string]*T, name []byte) *T {
	if *m == nil {
		*m = map[string]*T{}
	}
	if (*m)[string(name)] == nil {
		(*m)[string(name)] = new(T)
	}
	return (*m)[string(name)]
}

func sortedNames[T any](m map[string]T) []string {
	names := make([]string, 0, len(m))
	for name := range m {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// AppendPart appends a part of a stream if it is a node, and otherwise leaves it to o.
func (e *Encoder) AppendPart(b []byte, o *Outline, c *stream.Content) ([]byte, error) {
	switch o.code = max(o.code, streamCodeFor(c)); c.Kind {
	case stream.NodePart:
		n, err := c.OpenNode()
		if err != nil {
			return b, err
		}
		// The name is never shortened: Redis takes no other form for it.
		b = append(appendLength(b, stream.IDSize), c.Name...)
		return e.appendNode(b, o, n), nil
	case stream.StatePart:
		o.state = c.State
	case stream.GroupPart:
		obtain(&o.groups, c.Name).progress = c.Progress
	case stream.ConsumerPart:
		obtain(&obtain(&o.groups, c.Group).consumers, c.Name).activity = c.Activity
	case stream.PendingPart:
		g, p := obtain(&o.groups, c.Group), &pendingEntry{stream.IDFrom(c.Name), c.Delivery, c.Held}
		if g.pending = append(g.pending, p); c.Held {
			owner := obtain(&g.consumers, c.Owner)
			owner.pending = append(owner.pending, p)
		}
	case stream.ReceiptPart:
		if o.receipts == nil {
			o.receipts = map[string][]receipt{}
		}
		producer, token := stream.SplitReceiptName(c.Name)
		o.receipts[string(producer)] = append(o.receipts[string(producer)], receipt{bytes.Clone(token), c.ID})
	}
	return b, nil
}

func (e *Encoder) appendNode(b []byte, o *Outline, n stream.Node) []byte {
	if first := n.First().ID; o.nodes == 0 || first.Less(o.first) {
		o.first = first
	}
	packed, live := e.nodes.Pack(n)
	o.nodes, o.length = o.nodes+1, o.length+live
	return e.AppendString(b, packed)
}

func appendUnsigned(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		if n>>32 == 0 {
			b = appendLength(b, int(n))
		} else {
			b = binary.BigEndian.AppendUint64(append(b, length64), n)
		}
	}
	return b
}

func appendTime(b []byte, ms int64) []byte { return binary.LittleEndian.AppendUint64(b, uint64(ms)) }

func appendRawID(b []byte, id stream.ID) []byte {
	raw := id.Bytes()
	return append(b, raw[:]...)
}

func appendRawIDs(b []byte, entries []*pendingEntry) []byte {
	b = appendLength(b, len(entries))
	for _, p := range entries {
		b = appendRawID(b, p.id)
	}
	return b
}

func sortByID(entries []*pendingEntry) []*pendingEntry {
	slices.SortFunc(entries, func(a, b *pendingEntry) int { return a.id.Compare(b.id) })
	return entries
}

// AppendOutline appends what follows the nodes of a stream.
func (e *Encoder) AppendOutline(b []byte, o *Outline) []byte {
	s := &o.state
	b = appendUnsigned(b, uint64(o.length), s.Last.Ms, s.Last.Seq, o.first.Ms, o.first.Seq,
		s.MaxDeleted.Ms, s.MaxDeleted.Seq, uint64(s.Added), uint64(len(o.groups)))
	for _, name := range sortedNames(o.groups) {
		b = e.appendGroup(e.AppendString(b, []byte(name)), o.groups[name], o.code)
	}
	if o.code < streamWithReceipts {
		return b
	}
	b = appendUnsigned(b, uint64(s.Window.Seconds), uint64(s.Window.Size), uint64(len(o.receipts)))
	for _, producer := range sortedNames(o.receipts) {
		receipts := o.receipts[producer]
		slices.SortFunc(receipts, func(a, b receipt) int { return cmp.Or(a.id.Compare(b.id), bytes.Compare(a.token, b.token)) })
		b = appendLength(e.AppendString(b, []byte(producer)), len(receipts))
		for _, r := range receipts {
			b = appendUnsigned(e.AppendString(b, r.token), r.id.Ms, r.id.Seq)
		}
	}
	return appendUnsigned(b, uint64(s.Receipted), uint64(s.Duplicates))
}

func (e *Encoder) appendGroup(b []byte, g *groupOutline, code byte) []byte {
	b = appendUnsigned(b, g.progress.Last.Ms, g.progress.Last.Seq, uint64(g.progress.Read), uint64(len(g.pending)))
	for _, p := range sortByID(g.pending) {
		b = appendUnsigned(appendTime(appendRawID(b, p.id), p.Time), uint64(p.Count))
	}
	b = appendLength(b, len(g.consumers))
	for _, name := range sortedNames(g.consumers) {
		c := g.consumers[name]
		b = appendTime(appendTime(e.AppendString(b, []byte(name)), c.activity.Seen), c.activity.Active)
		b = appendRawIDs(b, sortByID(c.pending))
	}
	if code < streamWithUnheld {
		return b
	}
	unheld := slices.DeleteFunc(g.pending, func(p *pendingEntry) bool { return p.held })
	slices.SortStableFunc(unheld, func(a, b *pendingEntry) int { return cmp.Compare(a.Turn, b.Turn) })
	return appendRawIDs(b, unheld)
}

// appendStream appends the type byte and value of a stream.
func (e *Encoder) appendStream(b []byte, s stream.Stream) []byte {
	o, start := &e.outline, len(b)
	defer o.reset()
	b = appendLength(append(b, 0), s.Nodes())
	s.Contents(stream.Part{}, func(c *stream.Content) bool {
		var err error
		if b, err = e.AppendPart(b, o, c); err != nil {
			panic(fmt.Sprintf("rdb: a node in memory is unsound: %v", err))
		}
		return true
	})
	b[start], e.version = o.code, versionOfStream(o.code)
	return e.AppendOutline(b, o)
}

// StreamKey is Key for a stream, all of whose parts o has seen. Its nodes and
// then its outline follow, as Raw bytes.
func (w *Writer) StreamKey(db int, key []byte, o *Outline, d object.Deadline) {
	w.key(db, key, o.code, d)
	w.Count(o.nodes)
}

package stream

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
)

// Progress is how far a group has read.
type Progress struct {
	// Last is the ID of the last entry that was delivered.
	Last ID
	// Read counts the entries that were ever added up to Last, or is Unknown.
	Read int64
}

// Activity is when a consumer last asked for entries, and last got one, in Unix
// milliseconds. The latter may be Unknown.
type Activity struct{ Seen, Active int64 }

// Unknown stands for a count or time that there is no telling.
const Unknown = -1

// group and consumer are the payloads of entries that bear their names.
type group struct {
	progress  Progress
	consumers ordered.Tree
	// Every pending entry is in both: by ID, and in the order of its delivery.
	pending, queue ordered.Tree
}

type consumer struct {
	activity Activity
	pending  ordered.Tree
}

func (g *group) free(a *arena.Arena) {
	g.queue.Free(a)
	freeAll(a, &g.pending, nil)
	freeAll(a, &g.consumers, func(e entry.Entry) { payload[consumer](e).pending.Free(a) })
}

// A Group is a view of a consumer group.
type Group struct {
	*group
	stream Stream
	entry  entry.Entry
}

func (s Stream) groupAt(e entry.Entry) Group { return Group{payload[group](e), s, e} }

// Group returns the named group, which may not exist.
func (s Stream) Group(name []byte) Group {
	if e := findName(&s.groups, name); e != 0 {
		return s.groupAt(e)
	}
	return Group{}
}

// GroupCount returns the number of groups.
func (s Stream) GroupCount() int { return s.groups.Len() }

// Groups yields the groups in the order of their names.
func (s Stream) Groups(yield func(Group) bool) {
	s.groups.Walk(0, s.groups.Len(), false, func(e entry.Entry) bool { return yield(s.groupAt(e)) })
}

// AddGroup adds a group with a new name.
func (s Stream) AddGroup(name []byte, p Progress) { s.ensureGroup(name).SetProgress(p) }

func (s Stream) ensureGroup(name []byte) Group {
	if g := s.Group(name); g.Exists() {
		return g
	}
	s.warn(GroupPart, nil, name)
	s.parts++
	return s.groupAt(addNamed[group](s.Arena, &s.groups, name))
}

// Exists reports whether the view stands for a group.
func (g Group) Exists() bool { return g.entry != 0 }

// Stream returns the stream that the group reads.
func (g Group) Stream() Stream { return g.stream }

// Name returns the group's name.
func (g Group) Name() []byte { return g.entry.Name() }

// Progress returns how far the group has read.
func (g Group) Progress() Progress { return g.progress }

// SetProgress moves the group.
func (g Group) SetProgress(p Progress) {
	g.stream.warn(GroupPart, nil, g.Name())
	g.progress = p
	g.stream.ledger.NoteChange()
}

// Destroy removes the group, with its consumers and pending entries.
func (g Group) Destroy() {
	g.drop()
	g.stream.ledger.NoteChange()
}

func (g Group) drop() {
	s := g.stream
	if s.Guard != nil {
		for p := range g.PendingFrom(ID{}) {
			g.warnPending(p.ID())
		}
		for c := range g.Consumers {
			g.warnConsumer(c.Name())
		}
		s.warn(GroupPart, nil, g.Name())
	}
	s.parts -= 1 + g.consumers.Len() + g.pending.Len()
	g.free(s.Arena)
	removeNamed(s.Arena, &s.groups, g.entry)
}

// A Consumer is a member of a group. The zero Consumer is nobody.
type Consumer struct{ entry entry.Entry }

func (c Consumer) data() *consumer { return payload[consumer](c.entry) }

// Exists reports whether c is somebody.
func (c Consumer) Exists() bool { return c.entry != 0 }

// Name returns the consumer's name, which for nobody is empty.
func (c Consumer) Name() []byte {
	if !c.Exists() {
		return nil
	}
	return c.entry.Name()
}

// Activity returns when the consumer was last heard of.
func (c Consumer) Activity() Activity { return c.data().activity }

// Consumer returns the named consumer, or nobody.
func (g Group) Consumer(name []byte) Consumer { return Consumer{findName(&g.consumers, name)} }

// ConsumerCount returns the number of consumers.
func (g Group) ConsumerCount() int { return g.consumers.Len() }

// Consumers yields the consumers in the order of their names.
func (g Group) Consumers(yield func(Consumer) bool) {
	g.consumers.Walk(0, g.consumers.Len(), false, func(e entry.Entry) bool { return yield(Consumer{e}) })
}

func (g Group) warnConsumer(name []byte) { g.stream.warn(ConsumerPart, g.Name(), name) }

// Visit returns the named consumer, which it creates if need be, and notes that
// it was seen. That alone is not logged, so polling an idle stream writes nothing.
func (g Group) Visit(name []byte, now int64) (c Consumer, created bool) {
	g.warnConsumer(name)
	if c, created = g.ensureConsumer(name); created {
		g.stream.ledger.NoteChange()
	}
	c.data().activity.Seen = now
	return c, created
}

func (g Group) ensureConsumer(name []byte) (c Consumer, created bool) {
	if c = g.Consumer(name); c.Exists() {
		return c, false
	}
	g.stream.parts++
	c = Consumer{addNamed[consumer](g.stream.Arena, &g.consumers, name)}
	c.data().activity.Active = Unknown
	return c, true
}

// Dismiss removes a consumer, and the entries that are pending with it.
func (g Group) Dismiss(c Consumer) {
	g.dropConsumer(c)
	g.stream.ledger.NoteChange()
}

func (g Group) dropConsumer(c Consumer) {
	held := &c.data().pending
	if g.stream.Guard == nil && held.Len() > g.pending.Len()/8 {
		g.dropHeld(c)
	}
	for held.Len() > 0 {
		g.dropPending(Pending{newest(held)})
	}
	g.warnConsumer(c.Name())
	g.stream.parts--
	removeNamed(g.stream.Arena, &g.consumers, c.entry)
}

// dropHeld drops what is pending with c, in one pass over all that is pending.
func (g Group) dropHeld(c Consumer) {
	a, stays := g.stream.Arena, func(e entry.Entry) bool { return Pending{e}.Owner() != c }
	g.pending.Filter(a, stays)
	g.queue.Filter(a, stays)
	g.stream.parts -= c.PendingCount()
	freeAll(a, &c.data().pending, nil)
}

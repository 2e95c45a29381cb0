package stream

import (
	"iter"
	"math"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
)

// A Delivery is the history of a pending entry.
type Delivery struct {
	// Time is that of the last delivery, in Unix milliseconds, and Count the
	// number of deliveries.
	Time, Count int64
	// Turn orders the entries that have one Time, and those that nobody holds.
	Turn uint64
}

// NextCount returns Count plus one, unless it can rise no further.
func (d Delivery) NextCount() int64 { return d.Count + min(1, math.MaxInt64-max(d.Count, 0)) }

type pending struct {
	label
	owner    Consumer
	delivery Delivery
}

// In a group's queue the entries that nobody holds come first, by turn. The keys
// of the others start at heldBit, and are a time above a turn.
const (
	heldBit  = 1 << 63
	turnBits = 20
	lastTurn = 1<<turnBits - 1
	lastTime = 1<<(63-turnBits) - 1
)

func (p *pending) queueKey() uint64 {
	if !p.owner.Exists() {
		return min(p.delivery.Turn, heldBit-1)
	}
	return heldBit | uint64(min(max(p.delivery.Time, 0), lastTime))<<turnBits | min(p.delivery.Turn, lastTurn)
}

// A Pending is an entry that a group has delivered and nobody has acknowledged.
type Pending struct{ entry entry.Entry }

func (p Pending) data() *pending { return arena.At[pending](arena.Ref(p.entry)) }

// Exists reports whether the view stands for a pending entry.
func (p Pending) Exists() bool { return p.entry != 0 }

// ID returns the ID of the entry, which may have been deleted since.
func (p Pending) ID() ID { return p.data().id() }

// Owner returns who holds the entry, which is nobody once it has been given back.
func (p Pending) Owner() Consumer { return p.data().owner }

// Delivery returns when and how often the entry was delivered.
func (p Pending) Delivery() Delivery { return p.data().delivery }

// IdleFor reports whether the entry has waited that many milliseconds. One that
// nobody holds has waited long enough for anything.
func (p Pending) IdleFor(ms, now int64) bool {
	return ms <= 0 || !p.Owner().Exists() || now-p.Delivery().Time >= ms
}

// Pending returns the pending entry with the given ID, which may not exist.
func (g Group) Pending(id ID) Pending {
	if g.pending.Len() == 0 || g.LastPending().ID().Less(id) {
		return Pending{}
	}
	name := id.Bytes()
	return Pending{find(&g.pending, id.Key(), name[:])}
}

// PendingCount returns the number of pending entries.
func (g Group) PendingCount() int { return g.pending.Len() }

// PendingCount returns the number of entries that the consumer holds.
func (c Consumer) PendingCount() int { return c.data().pending.Len() }

// UnheldCount returns the number of pending entries that nobody holds.
func (g Group) UnheldCount() int { return g.queue.Rank(heldBit, nil) }

// LastPending returns the pending entry with the greatest ID. There must be one.
func (g Group) LastPending() Pending { return Pending{newest(&g.pending)} }

// NextPending returns the first pending entry at or after id, which may not exist.
func (g Group) NextPending(id ID) Pending { return nextPending(&g.pending, id) }

// NextPending is [Group.NextPending] among the entries that the consumer holds.
func (c Consumer) NextPending(id ID) Pending { return nextPending(&c.data().pending, id) }

func nextPending(t *ordered.Tree, id ID) Pending {
	if rank := rankOf(t, id); rank < t.Len() {
		return Pending{t.At(rank)}
	}
	return Pending{}
}

// PendingFrom yields the pending entries from an ID on. None may change meanwhile.
func (g Group) PendingFrom(id ID) iter.Seq[Pending] {
	return walkPending(&g.pending, rankOf(&g.pending, id))
}

// PendingFrom is [Group.PendingFrom] among the entries that the consumer holds.
func (c Consumer) PendingFrom(id ID) iter.Seq[Pending] {
	return walkPending(&c.data().pending, rankOf(&c.data().pending, id))
}

// Queue yields the pending entries, those that have waited longest first. None
// may change meanwhile.
func (g Group) Queue() iter.Seq[Pending] { return walkPending(&g.queue, 0) }

func walkPending(t *ordered.Tree, rank int) iter.Seq[Pending] {
	return func(yield func(Pending) bool) {
		t.Walk(rank, t.Len(), false, func(e entry.Entry) bool { return yield(Pending{e}) })
	}
}

// Claim makes an entry pending with c, as last delivered at the given time, and
// notes that c is active now.
func (g Group) Claim(id ID, c Consumer, time, count, now int64) {
	g.Redeliver(id, c, time, count)
	g.activate(c, now)
}

// Redeliver is Claim without the note.
func (g Group) Redeliver(id ID, c Consumer, time, count int64) {
	g.deliver(id, c, time, count)
	g.stream.ledger.NoteChange()
}

// GiveBack makes an entry pending with nobody, and so first in line to be claimed.
func (g Group) GiveBack(id ID, count int64) { g.Redeliver(id, Consumer{}, 0, count) }

// Acknowledge ends an entry's being pending, and reports whether it was.
func (g Group) Acknowledge(id ID) bool {
	p := g.Pending(id)
	if p.Exists() {
		g.dropPending(p)
		g.stream.ledger.NoteChange()
	}
	return p.Exists()
}

func (g Group) activate(c Consumer, now int64) {
	if c.Exists() && c.Activity().Active != now {
		g.warnConsumer(c.Name())
		c.data().activity.Active = now
	}
}

func (g Group) deliver(id ID, c Consumer, time, count int64) {
	g.setPending(id, c, Delivery{time, count, g.nextTurn(c, time)})
}

// nextTurn returns the turn that puts an entry behind its equals in the queue.
func (g Group) nextTurn(c Consumer, time int64) uint64 {
	if g.queue.Len() == 0 {
		return 0
	}
	latest := pending{owner: c, delivery: Delivery{Time: time, Turn: math.MaxUint64}}
	end, before := latest.queueKey(), Pending{newest(&g.queue)}
	if before.data().queueKey() > end {
		rank := g.queue.Rank(end+1, nil)
		if rank == 0 {
			return 0
		}
		before = Pending{g.queue.At(rank - 1)}
	}
	if d := before.Delivery(); before.Owner().Exists() == c.Exists() && d.Time == time {
		return d.Turn + 1
	}
	return 0
}

func (g Group) warnPending(id ID) {
	if g.stream.Guard != nil {
		name := id.Bytes()
		g.stream.warn(PendingPart, g.Name(), name[:])
	}
}

func (g Group) setPending(id ID, c Consumer, d Delivery) {
	g.warnPending(id)
	a, p := g.stream.Arena, g.Pending(id)
	if p.Exists() {
		g.unqueue(p)
	} else {
		p.entry = entry.Entry(a.Alloc(arena.SizeOf[pending]()))
		p.data().label = labelOf(id)
		g.pending.Insert(a, id.Key(), p.entry)
		g.stream.parts++
	}
	p.data().owner, p.data().delivery = c, d
	if g.queue.Insert(a, p.data().queueKey(), p.entry); c.Exists() {
		c.data().pending.Insert(a, id.Key(), p.entry)
	}
}

func (g Group) dropPending(p Pending) {
	g.warnPending(p.ID())
	g.unqueue(p)
	g.pending.Remove(g.stream.Arena, p.ID().Key(), p.entry)
	g.stream.Arena.Free(arena.Ref(p.entry))
	g.stream.parts--
}

// unqueue takes p out of the trees that depend on its delivery.
func (g Group) unqueue(p Pending) {
	a := g.stream.Arena
	if g.queue.Remove(a, p.data().queueKey(), p.entry); p.Owner().Exists() {
		p.Owner().data().pending.Remove(a, p.ID().Key(), p.entry)
	}
}

package keyspace

import (
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
)

// Classes is a set of kinds of event.
type Classes uint32

// The classes of keyspace notifications.
const (
	GenericEvents Classes = 1 << iota
	StringEvents
	ListEvents
	SetEvents
	HashEvents
	ZSetEvents
	StreamEvents
	ExpiryEvents
	EvictionEvents
	MissEvents
	CreationEvents
	OverwriteEvents
	RetypeEvents

	// These are for those who cache keys. Writes are the changes that commands
	// make to keys, Losses the others, and Flushes those to whole databases.
	// Reads come from [Tx.RaiseRead].
	Writes
	Losses
	Flushes
	Reads

	// Notifications are the classes whose events have names.
	Notifications = Writes - 1
)

var classOf = map[object.Type]Classes{
	object.String: StringEvents, object.List: ListEvents, object.Set: SetEvents,
	object.Hash: HashEvents, object.ZSet: ZSetEvents, object.Stream: StreamEvents,
}

// ClassOf returns the class of the events that are peculiar to a type.
func ClassOf(kind object.Type) Classes { return classOf[kind] }

// An Event is something that has happened to a key.
type Event struct {
	Class Classes
	Name  string
	DB    int
	Key   []byte
	// Fields are those of a hash that it concerns.
	Fields [][]byte
}

// An Observer is told the events of one transaction after another.
type Observer interface {
	// Observe is called while the keys are still locked, so the events of a key
	// arrive in order. They will not be undone, but no client may learn of them
	// before the log has reached mark. It must not keep them.
	Observe(events []Event, client int64, mark uint64)
}

// observation is what a transaction has yet to tell its observer.
type observation struct {
	observer Observer
	muted    bool
	client   int64

	events []Event
	// changes and notes are those of the running command, which become events when it ends.
	changes []Change
	notes   []Event
	// pending is set if any of the three may hold something.
	pending bool
	text    []byte // The latest block of the bytes that they refer to.
}

// keptEvents is the most that a transaction keeps room for. More take long to tell.
const keptEvents = 2048

// SetObservers gives the maker of each transaction's observer. It must precede Heed.
func (ks *Keyspace) SetObservers(newObserver func() Observer) { ks.newObserver = newObserver }

// Heed turns on the classes in wanted, and turns off the others among those in
// among. It holds for every key that is locked afterwards. Calls for the same
// classes must not overlap.
func (ks *Keyspace) Heed(among, wanted Classes) {
	ks.heeded.Or(uint32(wanted))
	ks.heeded.And(^uint32(among &^ wanted))
}

// NewArena returns an arena for what observers keep, which counts towards [Keyspace.Used].
func (ks *Keyspace) NewArena() *arena.Arena { return ks.heap.NewArena() }

// Mute keeps the transaction from raising events. It is for loading data.
func (tx *Tx) Mute() { tx.observation.muted = true }

// ActFor names the client that later events are the doing of. Zero is nobody.
func (tx *Tx) ActFor(client int64) { tx.observation.client = client }

func (tx *Tx) heeds(classes Classes) bool {
	return Classes(tx.ks.heeded.Load())&classes != 0 && !tx.observation.muted && tx.dbNum < tx.ks.visible
}

// Raise adds an event, if its class is heeded. Its bytes are copied.
func (tx *Tx) Raise(e Event) {
	if o := &tx.observation; tx.heeds(e.Class) {
		o.events = append(o.events, Event{e.Class, e.Name, e.DB, o.keep(e.Key), o.keepAll(nil, e.Fields)})
	}
}

// RaiseRead places the reading of key among the transaction's writes.
func (tx *Tx) RaiseRead(key []byte) { tx.Raise(Event{Class: Reads, Key: key}) }

func (tx *Tx) raiseFlush() {
	if events := tx.observation.events; len(events) == 0 || events[len(events)-1].Class != Flushes {
		tx.Raise(Event{Class: Flushes})
	}
}

func (o *observation) keep(b []byte) []byte {
	if o.pending = true; cap(o.text)-len(o.text) < len(b) {
		o.text = make([]byte, 0, max(len(b), textBlock))
	}
	o.text = append(o.text, b...)
	return o.text[len(o.text)-len(b) : len(o.text) : len(o.text)]
}

func (o *observation) keepAll(kept, more [][]byte) [][]byte {
	for _, b := range more {
		kept = append(kept, o.keep(b))
	}
	return kept
}

// HasEvents reports whether the transaction may have anything for its observer.
func (tx *Tx) HasEvents() bool { return tx.observation.pending }

// Broadcast logs the effects so far, and gives their events to the observer. No
// batch may be under way. Unlock does this too.
func (tx *Tx) Broadcast() {
	if tx.observation.pending {
		tx.broadcast()
	}
}

func (tx *Tx) broadcast() {
	o := &tx.observation
	tx.Narrate(func(changes []Change) { tx.Tell(changes, 0, "") })
	if o.observer == nil {
		o.observer = tx.ks.newObserver()
	}
	if len(o.events) > keptEvents {
		tx.yield()
	}
	if len(o.events) > 0 {
		o.observer.Observe(o.events, o.client, tx.Seal())
	}
	clear(o.events)
	o.events, o.text, o.pending = o.events[:0], o.text[:0], false
	if cap(o.events) > keptEvents || cap(o.changes) > keptEvents || cap(o.text) > textBlock {
		o.trim()
	}
}

func (o *observation) trim() { o.events, o.changes, o.notes, o.text = nil, nil, nil, nil }

// rollBack drops all but the first n events. Later reads stay, since a script
// may yet return what it read.
func (o *observation) rollBack(n int) {
	reads := slices.DeleteFunc(o.events[n:], func(e Event) bool { return e.Class != Reads })
	o.events, o.changes, o.notes = o.events[:n+len(reads)], o.changes[:0], o.notes[:0]
}

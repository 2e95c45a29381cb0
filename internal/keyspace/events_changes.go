package keyspace

import (
	"bytes"

	"github.com/riffledb/riffle/internal/object"
)

// A Cause is the way in which a key was changed.
type Cause uint8

// A key whose last element is removed has been Edited, not Deleted.
const (
	Edited Cause = iota
	Replaced
	Deleted
	expired
	evicted
	lostFields // Of a hash, to their deadlines.
)

// A Change is what a command did to one key. Most of its events follow from
// this; the command adds only a name for it.
type Change struct {
	DB    int
	Key   []byte
	Cause Cause
	// Was and Is are object.None if the key was, or is, missing.
	Was, Is               object.Type
	OldDeadline, Deadline object.Deadline
	// Class is that of the value's type.
	Class Classes
}

// observe follows a change to v, if any class is heeded.
func (tx *Tx) observe(v *view) {
	o, key := &tx.observation, v.Key()
	c := Change{DB: v.db, Cause: v.cause, Was: v.was, Is: v.holds(), OldDeadline: v.deadline, Deadline: v.Deadline()}
	// A view may settle again, and must then tell only of what is new.
	v.cause, v.was = Edited, c.Is
	v.MarkSettled()
	if c.Cause < expired {
		tx.Raise(Event{Class: Writes, Key: key})
	} else {
		tx.Raise(Event{Class: Losses, Key: key})
	}
	switch {
	case !tx.heeds(Notifications) || c.Cause == lostFields:
	case c.Cause == expired:
		tx.Raise(Event{Class: ExpiryEvents, Name: "expired", DB: c.DB, Key: key})
	case c.Cause == evicted:
		tx.Raise(Event{Class: EvictionEvents, Name: "evicted", DB: c.DB, Key: key})
	default:
		c.Key, c.Class = o.keep(key), ClassOf(v.Type())
		o.changes = append(o.changes, c)
	}
}

func (v *view) holds() object.Type {
	if v.Exists() {
		return v.Type()
	}
	return object.None
}

func (tx *Tx) missed(key []byte) {
	if tx.stats.Misses++; tx.heeds(MissEvents) {
		tx.Raise(Event{Class: MissEvents, Name: "keymiss", DB: tx.dbNum, Key: key})
	}
}

// Notify is for a handler whose events depend on the data. If it calls this,
// what it names stands in place of the command's declared event. Calls with
// the same key and name make one event, with all their fields.
func (tx *Tx) Notify(o *object.Object, name string, fields ...[]byte) {
	if tx.heeds(Notifications) {
		tx.note(o, name, fields)
	}
}

func (tx *Tx) note(key *object.Object, name string, fields [][]byte) {
	o := &tx.observation
	for i := len(o.notes) - 1; i >= 0 && bytes.Equal(o.notes[i].Key, key.Key()); i-- {
		if e := &o.notes[i]; e.Name == name {
			e.Fields = o.keepAll(e.Fields, fields)
			return
		}
	}
	o.notes = append(o.notes, Event{ClassOf(key.Type()), name, tx.dbNum, o.keep(key.Key()), o.keepAll(nil, fields)})
}

// Narrate turns the changes of the command that has just settled into events.
// It leaves that to tell, unless the handler has called Notify.
func (tx *Tx) Narrate(tell func([]Change)) {
	o := &tx.observation
	switch {
	case len(o.notes) > 0:
		for i := range o.changes {
			tx.TellArrival(&o.changes[i])
		}
		for _, e := range o.notes {
			tx.Raise(e)
		}
		for i := range o.changes {
			tx.TellDeparture(&o.changes[i])
		}
	case len(o.changes) > 0:
		tell(o.changes)
	}
	o.changes, o.notes = o.changes[:0], o.notes[:0]
}

// Tell raises the usual events of changes. Each that is not a deletion gets one
// with the given name, if there is one, in the given class or else its own.
func (tx *Tx) Tell(changes []Change, class Classes, name string, fields ...[]byte) {
	for i := range changes {
		c := &changes[i]
		tx.TellArrival(c)
		if c.Cause != Deleted && name != "" {
			tx.TellOf(c, class, name, fields...)
		}
		tx.TellDeparture(c)
	}
}

// TellOf raises one event about the key of c, in the given class or else in that of c.
func (tx *Tx) TellOf(c *Change, class Classes, name string, fields ...[]byte) {
	if class == 0 {
		class = c.Class
	}
	tx.Raise(Event{class, name, c.DB, c.Key, fields})
}

// TellArrival raises the events that say whether c made a key, or replaced one.
func (tx *Tx) TellArrival(c *Change) {
	if c.Was == object.None && c.Cause != Deleted {
		tx.TellOf(c, CreationEvents, "new")
	}
	tx.TellOverwrite(c)
}

// TellOverwrite raises the events of c replacing a value, if it did.
func (tx *Tx) TellOverwrite(c *Change) {
	if c.Cause != Replaced || c.Was == object.None {
		return
	}
	if tx.TellOf(c, OverwriteEvents, "overwritten"); c.Is != c.Was {
		tx.TellOf(c, RetypeEvents, "type_changed")
	}
}

// TellDeparture raises the event of c leaving its key missing, if it did.
func (tx *Tx) TellDeparture(c *Change) {
	if c.Is == object.None && (c.Was != object.None || c.Cause != Deleted) {
		tx.TellOf(c, GenericEvents, "del")
	}
}

package keyspace

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/snapshot"
)

// Arrivals is the database in which keys wait while their slots move in. It is
// saved and restored like any other. But no client can select it, it raises no
// events, and neither the sweeper nor eviction looks in it.
const Arrivals = 1

// An intake is what lasts from one part of a [SlotCopy] to the next: the large
// values that are incomplete. It is guarded by the turn. It is in no snapshot.
type intake struct {
	restorer
	decoder *snapshot.Decoder
}

// HasDatabase is true of those that clients can select, and of Arrivals where there is one.
func (tx *Tx) HasDatabase(db int) bool { return db < len(tx.ks.databases) }

// TakeIn adds the next part of a [SlotCopy] to Arrivals, or else empties that and
// says why. The transaction must be roaming.
//
// Without the memory it leaves Arrivals to be discarded through the log, since
// another member may have had enough.
func (tx *Tx) TakeIn(encoded []byte) error {
	if tx.ks.intake == nil {
		// Large values outlast this transaction, so they are built with an arena of their own.
		workshop := &object.Env{Arena: tx.ks.NewArena(), Hasher: tx.env.Hasher, Limits: tx.env.Limits}
		tx.ks.intake = &intake{restorer{workshop: workshop, gradual: true}, snapshot.NewItemDecoder()}
	}
	defer tx.Select(tx.dbNum)
	in := tx.ks.intake
	in.tx = tx
	items, err := in.decoder.Items(encoded)
	if err == nil && !arena.Fits(costOf(items)) {
		return arena.ErrNoMemory
	}
	for i := range items {
		items[i].DB = Arrivals
	}
	if err == nil {
		err = in.addAll(items)
	}
	if in.workshop.Arena.Publish(); err != nil {
		tx.DiscardArrivals()
	}
	return err
}

// HasArrivals reports whether there is anything to admit or discard. It needs the turn.
func (tx *Tx) HasArrivals() bool { return tx.ks.intake != nil || tx.Census(Arrivals).Keys > 0 }

// Assembling reports whether a large value has arrived only in part. If so, a
// keyspace restored from a snapshot of this instant could not take in the rest.
// It needs the turn.
func (tx *Tx) Assembling() bool { return tx.ks.intake != nil && len(tx.ks.intake.large) > 0 }

// AdmitArrivals moves the keys of r from Arrivals to the database, which must have
// none there, and discards any others. It needs the turn.
func (tx *Tx) AdmitArrivals(r slot.Range) {
	tx.hold(AllShards)
	dbs, litter := tx.ks.databases, new(database)
	if dbs[Arrivals].moveSlots(tx, r, &dbs[0], litter) > 0 {
		tx.freeInBackground(false, litter.free)
		tx.ks.listings.flushed(0)
		if c := tx.ks.capture.Load(); c != nil {
			c.admitted()
		}
	}
	tx.DiscardArrivals()
}

// DiscardArrivals empties Arrivals. It needs the turn.
func (tx *Tx) DiscardArrivals() {
	defer tx.Select(tx.dbNum)
	tx.Select(Arrivals)
	tx.Flush(Arrivals, false)
	tx.endIntake()
}

func (tx *Tx) endIntake() {
	if in := tx.ks.intake; in != nil {
		tx.ks.intake = nil
		tx.freeInBackground(false, in.free)
	}
}

func (in *intake) free(a *arena.Arena) {
	in.abandonLarge(a)
	in.workshop.Arena.Trim()
}

// arrivingSlots returns the slots that have keys in Arrivals, or nil if none has.
func (tx *Tx) arrivingSlots() *slot.Set {
	if !tx.ks.bySlot || tx.Census(Arrivals).Keys == 0 {
		return nil
	}
	set := new(slot.Set)
	for s := range slot.Slot(slot.Count) {
		if tx.ks.databases[Arrivals].slotLen(s) > 0 {
			set.Add(slot.Range{First: s, Last: s})
		}
	}
	return set
}

// admitted is called when keys have gone from Arrivals to database 0. The walker
// does Arrivals first, so it will yet meet any that are stale, if it walks the
// database at all.
func (c *capture) admitted() {
	if c.sourceAt[0] == nil {
		c.sourceAt[0] = &source{0, &c.ks.databases[0]}
		c.queue(c.sourceAt[0])
	}
}

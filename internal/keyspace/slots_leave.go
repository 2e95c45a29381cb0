package keyspace

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/snapshot"
)

// A SlotCopy is a snapshot of some slots, for another keyspace to take in.
type SlotCopy struct {
	Slots slot.Range
	// Ready is called once no other snapshot is in the way.
	Ready func() error
	// AtInstant is called at the instant that is copied, with the turn and every shard held.
	AtInstant func(*Tx)
	// Write is given what [Tx.TakeIn] takes, or now and then nothing.
	Write func(items []byte) error
	// Keys counts those that have been copied so far.
	Keys atomic.Int64
}

// CopySlots is like [Keyspace.Snapshot], but reads only the shards of the slots.
// Snapshots wait until it returns.
func (ks *Keyspace) CopySlots(ctx context.Context, to *SlotCopy) error {
	pace := process.NewPace()
	return ks.copySlots(ctx, to, usualSizes, pace.Rest)
}

// CopyingSlots reports whether a snapshot would have to wait for CopySlots.
func (ks *Keyspace) CopyingSlots() bool { return ks.copying.Load() > 0 }

func (ks *Keyspace) copySlots(ctx context.Context, to *SlotCopy, sizes captureSizes, betweenHolds func()) error {
	ks.copying.Add(1)
	defer ks.copying.Add(-1)
	if err := ks.wholesale.Take(ctx); err != nil {
		return err
	}
	defer ks.wholesale.Unlock()
	if err := to.Ready(); err != nil {
		return err
	}
	c := ks.newCapture(ShardsOf(to.Slots), sizes)
	defer c.tx.Trim()
	c.only = to
	_, err := c.begin(func(tx *Tx, _ *snapshot.Header) error {
		to.AtInstant(tx)
		return nil
	})
	if err != nil {
		return err
	}
	return c.run(ctx, to.Write, betweenHolds)
}

// takes reports whether key is to be copied, and counts it if so.
func (to *SlotCopy) takes(key []byte) bool {
	if !to.Slots.Has(slot.Of(key)) {
		return false
	}
	to.Keys.Add(1)
	return true
}

// A Tap is shown effects as the log is.
type Tap interface {
	// Take must not keep effects. If it returns a channel, the transaction waits
	// for that to be closed, once it has unlocked.
	Take(effects []byte) (room chan struct{})
}

// SetTap shows tap the effects of the transactions that may have touched r. It
// needs the turn.
func (tx *Tx) SetTap(tap Tap, r slot.Range) {
	tx.hold(AllShards)
	tx.ks.tap, tx.ks.tapped = tap, ShardsOf(r)
}

// RemoveTap undoes SetTap, unless another has been set since. It needs the turn.
func (tx *Tx) RemoveTap(tap Tap) {
	if tx.ks.tap == tap {
		tx.hold(AllShards)
		tx.ks.tap, tx.ks.tapped = nil, 0
	}
}

// Freeze keeps the sweeper and eviction out of some shards, in place of those given last.
func (ks *Keyspace) Freeze(shards Shards) { ks.frozen.Store(uint64(shards)) }

func (ks *Keyspace) isFrozen(shard int) bool { return ks.frozen.Load()>>shard&1 != 0 }

// ErrSlotsLeft means that slots were dropped while a read had let go of its key,
// which may therefore only seem to be missing.
var ErrSlotsLeft = errors.New("TRYAGAIN Slots have changed hands")

// DropSlots takes the keys of r out of the database at once, and frees them in the
// background. That is no event, but those who cache keys are told to drop them
// all. It needs every shard.
func (tx *Tx) DropSlots(r slot.Range) {
	tx.hold(AllShards)
	dropped := new(database)
	if tx.ks.databases[0].moveSlots(tx, r, dropped, dropped) == 0 {
		return
	}
	tx.ks.drops++
	tx.raiseFlush()
	tx.ks.listings.flushed(0)
	if c := tx.ks.capture.Load(); c != nil {
		c.queue(&source{0, dropped})
		c.adopted = append(c.adopted, dropped)
	} else {
		tx.freeInBackground(false, dropped.free)
	}
}

// moveSlots hands the keys of r to a database that has none there, and counts
// them. The prefix indexes that this spoils go to litter, to be freed with it.
func (db *database) moveSlots(tx *Tx, r slot.Range, to, litter *database) (moved int) {
	a := tx.env.Arena
	for s := r.First; s <= r.Last; s++ {
		keys := db.slotLen(s)
		if moved += keys; keys == 0 {
			continue
		}
		shard, shelf := SlotStart(s).shard(), SlotStart(s).local().Shelf()
		here, there := &db[shard], &to[shard]
		here.keys.MoveShelf(a, shelf, &there.keys, &litter[shard].keys)
		here.deadlines.moveShelf(a, shelf, &there.deadlines)
		here.hashes.moveShelf(a, shelf, &there.hashes)
	}
	return moved
}

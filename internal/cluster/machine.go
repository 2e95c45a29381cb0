package cluster

import (
	"context"
	"errors"
	"io"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/topology"
)

// A machine is a node as its Raft group sees it.
type machine struct{ *Node }

// Apply implements [consensus.Machine].
func (m machine) Apply(entries [][]byte) error {
	m.conclude()
	for _, effects := range entries {
		err := m.replayer.ApplyEffects(effects)
		if m.replayer.Pause(); err != nil {
			return err
		}
	}
	return nil
}

// Restore implements [consensus.Machine].
func (m machine) Restore(image *io.SectionReader) (err error) {
	m.restoring.Store(true)
	m.conclude() // Whoever connects from now on is told to wait.
	m.bus.remember(m.Settled())
	var d *snapshot.Decoder
	if image == nil {
		m.exclusively(func(*keyspace.Tx) { m.revise(func(d *draft) { d.charter = charter{} }) })
		m.views.settled.Store(new(topology.Map))
	} else if d, err = snapshot.NewDecoder(image, image.Size()); err != nil {
		return err
	}
	progress := m.Progress("the shard's snapshot")
	if err := m.engine.Restore(m.closing, d, func(offset int64) { progress(offset, image.Size()) }); err != nil {
		return err
	}
	m.restoring.Store(false)
	return nil
}

// Snapshot implements [consensus.Machine].
func (m machine) Snapshot(ctx context.Context, w io.Writer, cut func()) error {
	if m.engine.Keyspace().CopyingSlots() {
		return errSlotsMoving // To wait would hold up every other call.
	}
	return m.snapshot(ctx, w, func(tx *keyspace.Tx) error {
		if tx.Assembling() {
			return errSlotsMoving
		}
		cut()
		return nil
	})
}

func (n *Node) snapshot(ctx context.Context, w io.Writer, atInstant func(*keyspace.Tx) error) error {
	return n.engine.Keyspace().Snapshot(ctx, w, func(tx *keyspace.Tx, h *snapshot.Header) error {
		for _, args := range append(n.Preamble(), charterOf(n.View()).command()) {
			h.Preamble = append(h.Preamble, args)
		}
		return atInstant(tx)
	})
}

// A keeper is a node as its store sees it.
type keeper struct{ *Node }

// Snapshot implements [persist.Keeper].
func (k keeper) Snapshot(ctx context.Context, w io.Writer, atInstant func(*keyspace.Tx)) error {
	var unsettled *reign
	var mark uint64
	var loading error
	err := k.snapshot(ctx, w, func(tx *keyspace.Tx) error {
		if r := k.reign.Load(); r != nil && !r.concluded.Load() {
			unsettled, mark = r, r.confirm()
		}
		if k.Loading() {
			loading = keyspace.ErrNotBegun
		}
		atInstant(tx)
		return nil
	})
	if err = errors.Join(err, loading); err != nil || unsettled == nil {
		return err
	}
	return k.await(ctx, unsettled, mark)
}

// Compact implements [persist.Keeper].
func (k keeper) Compact(ctx context.Context) error { return k.group.Compact(ctx) }

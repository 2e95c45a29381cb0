package consensus

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"sync"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/riffledb/riffle/internal/vfs"
)

// compactRetry is how long after a failure the next automatic compaction waits.
const compactRetry = 5 * time.Second

var errDeposed = errors.New("the leader changed during the snapshot")

// Compact takes a snapshot and removes the log before it. It also happens by itself as the log grows.
func (g *Group) Compact(ctx context.Context) error {
	return g.exclusively(ctx, g.compacting, g.compact)
}

// compactIfDue starts a compaction if the log has outgrown the snapshot. The caller holds mu.
func (g *Group) compactIfDue() {
	limit := max(g.options.CompactAfter, g.log.snapshot.size)
	if len(g.streams) > 0 {
		limit *= 4 // A stream that loses the log it is reading starts over.
	}
	if g.disk.journal.Stats().Size < limit || g.log.settled == g.log.snapshot.Index || time.Now().Before(g.compactAt) {
		return
	}
	if !g.compacting.TryLock() {
		return
	}
	g.spawn(func() {
		defer g.compacting.Unlock()
		if err := g.compact(g.ctx); err != nil && g.ctx.Err() == nil {
			g.options.Log.Warn("could not compact the Raft log", "error", err)
			g.peek(func() { g.compactAt = time.Now().Add(compactRetry) })
		}
	})
}

func (g *Group) compact(ctx context.Context) error {
	var after, floor uint64
	err := g.onWriter(func() (err error) {
		// The new file repeats the entries that the snapshot may not reach.
		var unsettled []*pb.Entry
		g.peek(func() {
			if floor = g.log.settled; floor < g.log.last() {
				unsettled = g.log.slice(floor+1, g.log.last()+1, math.MaxUint64)
			}
		})
		if floor > 0 {
			after, err = g.disk.beginFile(g.ctx, unsettled)
		}
		return err
	})
	if err != nil || floor == 0 {
		return err
	}
	err = vfs.WriteAtomic(g.disk.fs, snapshotName(after), func(w io.Writer) error {
		return writeSnapshot(w, func(w io.Writer) (snapshot, error) { return g.capture(ctx, w, floor) })
	})
	if err != nil {
		return err
	}
	s, err := statSnapshot(g.ctx, g.disk.fs, snapshotName(after))
	g.do(func() {
		// One from a leader may have been installed meanwhile.
		if err == nil && s.after > g.log.snapshot.after {
			g.log.forget(min(s.Index, g.slowestMatch()))
			g.log.compact(s)
		}
		s = g.log.snapshot
	})
	g.disk.removeBefore(s)
	return err
}

// capture writes the machine's state at some index from floor on, and returns once that is settled.
func (g *Group) capture(ctx context.Context, w io.Writer, floor uint64) (s snapshot, err error) {
	a := &g.applier
	if err := a.takeTurnFrom(ctx, floor); err != nil {
		return s, err
	}
	reign, index, round := a.reign, a.applied, uint64(0)
	err = a.snapshot(ctx, w, func() {
		if reign != nil {
			round = reign.cut(&index)
		}
	})
	if err != nil {
		return s, err
	}
	waitErr := g.await(ctx, func() bool {
		switch {
		case reign != nil && reign.Passed() < round:
			err = errDeposed
			return reign.Ended()
		case index < g.log.snapshot.Index:
			err = errDeposed
			return true
		case index > g.log.settled:
			return false
		}
		s, err = snapshot{Index: index, Term: g.log.terms.at(index), Roster: g.log.rosters.at(index)}, nil
		return true
	})
	return s, cmp.Or(waitErr, err)
}

// takeTurnFrom takes the turn at a moment when the machine's state includes entry floor.
func (a *applier) takeTurnFrom(ctx context.Context, floor uint64) error {
	// A reign's cut is a new entry, later than all that are settled.
	reached := func() bool {
		return a.reign != nil && !a.reign.Ended() || a.reign == nil && !a.stale && a.applied >= floor
	}
	for {
		if err := a.g.await(ctx, reached); err != nil {
			return err
		}
		if err := a.turn.Take(ctx); err != nil || reached() {
			return err
		}
		a.turn.Unlock()
	}
}

// snapshot calls the machine's Snapshot. The caller holds the turn, which ends at the cut.
func (a *applier) snapshot(ctx context.Context, w io.Writer, cut func()) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	done := make(chan struct{})
	defer close(done)
	a.stopSnapshot = func() { cancel(errDeposed); <-done }

	release := sync.OnceFunc(a.turn.Unlock)
	defer release()
	wasCut := false
	err := a.g.options.Machine.Snapshot(ctx, w, func() {
		cut()
		wasCut = true
		release()
	})
	if err == nil && !wasCut {
		panic("a snapshot was written without a cut")
	}
	return cmp.Or(context.Cause(ctx), err)
}

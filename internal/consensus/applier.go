package consensus

import (
	"context"
	"errors"
	"fmt"
	"io"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/riffledb/riffle/internal/await"
)

// An applier makes the calls of the machine. It follows the log at its own pace,
// from the files if it falls behind what memory holds.
type applier struct {
	g    *Group
	wake await.Signal

	// turn is held for each call of the machine, and by a snapshot until its cut.
	turn         await.Turn
	stopSnapshot func()   // Ends the last snapshot, and waits for it. Guarded by turn.
	pieces       [][]byte // Of a round whose end has not come. Guarded by turn.

	// Changing these takes both turn and the group's mu.
	applied    uint64 // The machine's state is that of the log up to here, and then of reign.
	read       uint64 // Past applied while there are pieces.
	stale      bool   // The machine must be restored.
	reign      *Reign
	recovering bool // It has been restored, and has not caught up since.
}

func (a *applier) run() {
	g := a.g
	for {
		if err := a.catchUp(g.ctx); err != nil {
			g.fail(err)
			return
		}
		if r := a.lead(); r != nil {
			a.awaitEnd(r)
		} else if !a.wake.Wait(g.ctx) {
			return
		}
	}
}

// call runs f in the turn, which a snapshot gives up soon even when the member stops.
func (a *applier) call(f func()) {
	a.turn.Lock()
	defer a.turn.Unlock()
	f()
}

// catchUp brings the machine up to what is settled.
func (a *applier) catchUp(ctx context.Context) (err error) {
	for g := a.g; err == nil || errors.Is(err, errCompacted); {
		var restore, old bool
		var entries []*pb.Entry
		g.peek(func() {
			old = a.read+1 < g.log.first
			restore = a.stale || old && a.read < g.log.snapshot.Index
			if !restore && !old && a.read < g.log.settled {
				entries = g.log.slice(a.read+1, g.log.settled+1, pieceSize)
			}
		})
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case restore:
			a.call(func() { err = a.restore(ctx) })
		case old:
			err = g.readOld(ctx, a.read+1, a.apply)
		case len(entries) > 0:
			err = a.apply(entries)
		default:
			return nil
		}
	}
	return err
}

func (a *applier) restore(ctx context.Context) (err error) {
	g := a.g
	if a.stopSnapshot != nil {
		a.stopSnapshot()
	}
	var s snapshot
	g.peek(func() { s, a.stale, a.recovering = g.log.snapshot, true, true })
	if s.Index == 0 {
		err = g.options.Machine.Restore(nil)
	} else {
		err = withSnapshot(ctx, g.disk.fs, snapshotName(s.after), func(_ snapshot, file io.ReaderAt) error {
			if err := verifySnapshot(file, s.size); err != nil {
				return err
			}
			return g.options.Machine.Restore(io.NewSectionReader(file, snapshotHeaderSize, s.machineSize))
		})
	}
	g.do(func() {
		if err == nil {
			a.stale, a.pieces = false, nil
			a.moveTo(s.Index, s.Index)
		} else if g.log.snapshot.after != s.after {
			err = errCompacted
		}
	})
	return err
}

// moveTo notes the machine's progress. The caller holds turn and mu.
func (a *applier) moveTo(applied, read uint64) {
	a.applied, a.read = applied, read
	a.recovering = a.recovering && a.lags()
}

// lags reports whether the applier is at risk of falling out of memory, or has.
func (a *applier) lags() bool {
	log := a.g.log
	return a.read+1 < log.first || log.bytesAfter(a.read) > a.g.options.KeepInMemory/2
}

func (a *applier) apply(entries []*pb.Entry) (err error) {
	a.call(func() {
		rounds, applied := a.assemble(entries)
		if len(rounds) > 0 {
			err = a.g.options.Machine.Apply(rounds)
		}
		read := entries[len(entries)-1].GetIndex()
		if err != nil {
			err = fmt.Errorf("applying entries %d to %d of the Raft log: %w", a.applied+1, read, err)
		}
		a.g.do(func() {
			a.stale = err != nil
			a.moveTo(applied, read)
		})
	})
	return err
}

// assemble returns the effects of the rounds that end among entries, and the last index outside a round.
func (a *applier) assemble(entries []*pb.Entry) (rounds [][]byte, applied uint64) {
	applied = a.applied
	for _, e := range entries {
		switch {
		case e.GetType() != pb.EntryNormal:
		case len(e.Data) == 0: // A new leader's.
			a.pieces = nil
		case e.Data[0] == morePieces:
			a.pieces = append(a.pieces, e.Data)
		case a.pieces != nil:
			rounds, a.pieces = append(rounds, join(append(a.pieces, e.Data))), nil
		case len(e.Data) > 1:
			rounds = append(rounds, e.Data[1:])
		}
		if a.pieces == nil {
			applied = e.GetIndex()
		}
	}
	return rounds, applied
}

// throttle holds up the writer, and so the leader, while the machine lags.
// Otherwise a follower could be minutes from serving when it is elected.
func (a *applier) throttle() {
	keepsUp := func() bool { return a.recovering || a.reign != nil || !a.lags() }
	var ok bool
	if a.g.peek(func() { ok = keepsUp() }); !ok {
		_ = a.g.awaitFor(a.g.ctx, a.g.options.ElectionTimeout/4, keepsUp) // Votes must not wait longer.
	}
}

// mayLead reports whether an entry of the term in which Raft leads has been applied.
func (a *applier) mayLead() bool {
	g := a.g
	return g.leader == g.options.ID && !g.yielding && g.ctx.Err() == nil &&
		a.applied >= g.log.settled && g.leadsIn(g.log.terms.at(a.applied))
}

// lead begins a reign, if it is time.
func (a *applier) lead() (r *Reign) {
	g := a.g
	a.call(func() {
		g.peek(func() {
			if a.mayLead() {
				r = g.beginReign(a.applied)
				a.reign = r
			}
		})
		if r != nil {
			g.options.Log.Info("leading", "term", r.term)
			g.options.Machine.Lead(r)
			g.do(func() { g.serving = r })
		}
	})
	return r
}

// awaitEnd returns when r is over and the machine follows.
func (a *applier) awaitEnd(r *Reign) {
	g := a.g
	for yielding := false; !r.Ended() && !yielding && a.wake.Wait(g.ctx); {
		g.peek(func() { yielding = g.yielding })
	}
	a.call(g.options.Machine.Follow)
	if !r.Ended() {
		last := r.cut(nil)
		_ = g.await(g.ctx, func() bool { return r.Ended() || r.Passed() >= last })
	}
	a.call(func() {
		g.do(func() {
			g.endReign()
			g.serving, a.reign, a.stale = nil, nil, r.Spoiled()
			a.moveTo(r.index, r.index)
		})
	})
	g.options.Log.Info("no longer leading", "term", r.term, "rebuild", a.stale)
}

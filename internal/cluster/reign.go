package cluster

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/consensus"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/topology"
)

// ErrNotLeader is [topology.ErrNotLeader].
var ErrNotLeader = topology.ErrNotLeader

// A mark is a reign's number above one of its rounds, so marks only ever rise.
const (
	roundBits = 40
	lastRound = 1<<roundBits - 1
)

// A reign is one spell as the leader, and the keyspace's log for that time.
//
// Invariant: no reply leaves with the mark of a round that did not pass. Yet
// the next reign's marks are higher, and would let such a reply out. So a reign
// that leaves rounds unpassed is concluded by dropping every client, at a
// moment when no new one could see the writes that were lost.
type reign struct {
	*consensus.Reign
	base       uint64 // The mark of round 0.
	stopDuties func()

	// final is the mark that covers all that the reign did, once it can do no more.
	final     atomic.Uint64
	once      sync.Once
	concluded atomic.Bool
}

// Append implements [keyspace.Log].
func (r *reign) Append(effects []byte) uint64 { return r.base | r.Reign.Append(effects) }

// confirm returns a mark that is reached only if this member still leads after now.
func (r *reign) confirm() uint64 {
	mark := r.base | r.Confirm()
	if final := r.final.Load(); final != 0 {
		return final // No later round will be sealed, and none is needed.
	}
	return mark
}

func (r *reign) passed() uint64 { return r.base | r.Passed() }

// Lead implements [consensus.Machine].
func (m machine) Lead(rounds *consensus.Reign) {
	m.conclude()
	r := &reign{Reign: rounds, base: 1 << roundBits}
	if previous := m.reign.Load(); previous != nil {
		r.base += previous.base
	}
	var ctx context.Context
	ctx, r.stopDuties = context.WithCancel(m.closing)
	m.exclusively(func(tx *keyspace.Tx) {
		m.reign.Store(r)
		tx.SetLog(r)
		tx.MarkAll(r.base) // Whoever touches the data now gets a mark of this reign.
		m.engine.SetFollowing(tx, false)
		m.revise(func(d *draft) { d.leading = true })
	})
	for _, duty := range m.duties {
		m.running.Go(func() {
			if m.until(ctx, m.opened.Load) == nil {
				duty(ctx)
			}
		})
	}
	m.progress.Raise()
}

// WhileLeading has duty run in each reign, with a context that ends when that does.
func (n *Node) WhileLeading(duty func(context.Context)) { n.duties = append(n.duties, duty) }

// Follow implements [consensus.Machine].
func (m machine) Follow() {
	r := m.reign.Load()
	r.stopDuties()
	m.exclusively(func(tx *keyspace.Tx) {
		m.revise(func(d *draft) { d.leading = false })
		m.engine.SetFollowing(tx, true)
		tx.SetLog(nil)
		r.final.Store(r.confirm())
	})
	r.Flush()
	m.Advanced()
}

// Advanced implements [consensus.Machine].
func (m machine) Advanced() {
	// If writes were lost, Restore is about to be called, and concludes.
	if r := m.reign.Load(); r != nil && r.final.Load() != 0 && r.Ended() && !r.Spoiled() {
		m.conclude()
	}
	m.OnCommit()
	m.progress.Raise()
}

// conclude lets marks go past those of the latest reign, which must have ended.
func (n *Node) conclude() {
	r := n.reign.Load()
	if r == nil || r.concluded.Load() {
		return
	}
	r.once.Do(func() {
		if r.passed() < r.final.Load() {
			n.engine.DropClients()
		}
		r.concluded.Store(true)
		n.OnCommit()
	})
}

// Committed returns the mark up to which replies may be sent.
func (n *Node) Committed() uint64 {
	switch r := n.reign.Load(); {
	case r == nil:
		return 0
	case r.concluded.Load():
		return r.base | lastRound
	default:
		return r.passed()
	}
}

// Cover implements [command.Storage]. Another member may have become the leader
// and taken writes, so what a leader has read counts only once it is confirmed.
func (n *Node) Cover(seen uint64) uint64 {
	if r := n.reign.Load(); r != nil && seen >= r.base {
		return max(seen, r.confirm())
	}
	return seen
}

// Flush asks for the effects so far to be replicated.
func (n *Node) Flush() {
	if r := n.reign.Load(); r != nil {
		r.Flush()
	}
}

// Settle returns once all that the leader has done so far has committed, and
// it is known to have been the leader still.
func (n *Node) Settle(ctx context.Context) error {
	r := n.reign.Load()
	if r == nil {
		return ErrNotLeader
	}
	mark := r.confirm()
	if r.final.Load() != 0 {
		return ErrNotLeader
	}
	return n.await(ctx, r, mark)
}

// await returns once r has reached mark, or is known never to.
func (n *Node) await(ctx context.Context, r *reign, mark uint64) error {
	r.Flush()
	err := n.until(ctx, func() bool { return r.Ended() || r.passed() >= mark })
	if err == nil && r.passed() < mark {
		return ErrNotLeader
	}
	return err
}

// until returns once done holds. That must change only with the node's progress.
func (n *Node) until(ctx context.Context, done func() bool) error {
	for next := n.progress.Next(); !done(); next = n.progress.Next() {
		select {
		case <-next:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-n.closing.Done():
			return n.closing.Err()
		}
	}
	return nil
}

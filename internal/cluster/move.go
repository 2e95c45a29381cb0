package cluster

// Slots move from a source shard to a target while both serve. The source's
// leader drives the move, a step of about a million keys at a time:
//
//	intend   The source logs a Departure in its row. From then on whoever leads
//	         it carries the move on, so nobody outside has to.
//	offer    The target's leader names an attempt, which lives no longer than
//	         its reign and the connection, and empties keyspace.Arrivals.
//	copy     The source sends the keys as they were at one instant. The target
//	         puts them in Arrivals, through its own log.
//	tail     The source sends the effects on those slots since that instant, until
//	         little is left, and holds back writers who outrun it.
//	fence    The source logs a Fence that names the attempt, and stops serving the
//	         slots. Requests for them wait. The tail now has an end.
//	claim    Once the fence has committed, the source sends the rest of the tail.
//	         In one entry the target admits the keys, claims the slots with a later
//	         epoch, and notes the attempt in its row's Received.
//	release  In one entry the source drops the keys, the claim and the fence.
//
// A source that has a fence but no answer, be it a new leader or one whose
// connection broke, asks the target's leader for a verdict. That ends the attempt
// and then says whether it was claimed. If so the source releases, and if not it
// lifts the fence and makes another attempt.
//
// Invariants:
//
//  1. No two shards serve a slot. The target claims only when told to, which is
//     after the fence has committed; and a fence is lifted only on a verdict that
//     its attempt never will be claimed. No timeout stands in for a verdict.
//  2. A claimed copy has every write that the source acknowledged, and no other.
//     The copy, the tail and the fence are of one reign, so a committed fence means
//     that all before it committed too. A deposed leader cannot commit a fence.
//  3. A verdict is final. It is given by a leader that has confirmed its reign,
//     and an attempt that has ended cannot start again, since its name came from
//     the target. A source has one fence at most, so one name for each is enough
//     to remember.
//  4. What has not been claimed cannot be seen, and may be discarded at any time.
//     A late offer or frame therefore costs at worst another attempt.

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

// moves is a node's part in moving slots, as either side.
type moves struct {
	// running is the source's latest attempt, and failure why it last gave up.
	running atomic.Pointer[attempt]
	failure atomic.Pointer[error]
	// arrival is the target's present attempt. It is guarded by the keyspace's turn.
	arrival *arrival
	// observe, if set, is called at each stage of an attempt.
	observe atomic.Pointer[func(stage string)]
}

const (
	// A source gives up once it has made this many attempts in vain, and for this long.
	leastAttempts = 3
	movePatience  = 30 * time.Second

	firstMoveRetry, lastMoveRetry = 5 * time.Millisecond, 200 * time.Millisecond
)

var errSlotsMoving = fmt.Errorf("%w while slots are being copied", keyspace.ErrNotBegun)

func (n *Node) assembleMoves() {
	n.mesh.Handle(moveService, n.receive)
	n.WhileLeading(n.keepMoving)
	n.WhileLeading(func(context.Context) { n.endArrival(nil) })
	n.Watch(func(_, next *topology.View) {
		var fenced keyspace.Shards
		if f := next.Fence(); f != nil {
			fenced = keyspace.ShardsOf(f.Range)
		}
		n.engine.Keyspace().Freeze(fenced)
	})
}

// MoveSlots has the leader hand the slots of r to another shard, and returns when
// the move is over. Some of them may be there already, so it can be repeated. If
// ctx ends or another member takes the lead, the move goes on all the same.
func (n *Node) MoveSlots(ctx context.Context, r slot.Range, to string) error {
	if err := n.BeginMove(ctx, r, to); err != nil {
		return err
	}
	for changed := n.views.changed.Next(); ; changed = n.views.changed.Next() {
		v := n.View()
		if !v.Leading {
			return ErrNotLeader
		}
		if d := v.Home.Leaving; d == nil || d.Range != r || d.To != to {
			return n.outcome(ctx, v, r)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-n.closing.Done():
			return ErrNotLeader
		}
	}
}

func (n *Node) outcome(ctx context.Context, v *topology.View, r slot.Range) error {
	if err := n.Settle(ctx); err != nil {
		return err
	}
	left, some := v.Home.FirstWithin(r)
	if !some {
		return nil
	}
	cause := ErrNotLeader // Another member gave up, between two reigns of this one.
	if failure := n.moves.failure.Load(); failure != nil {
		cause = *failure
	}
	return fmt.Errorf("the slots from %d on stay where they were: %w", left.First, cause)
}

// BeginMove is like MoveSlots, but returns as soon as the move is sure to be tried.
func (n *Node) BeginMove(ctx context.Context, r slot.Range, to string) error {
	if r.First > r.Last || r.Last >= slot.Count {
		return fmt.Errorf("%d-%d is no range of slots", r.First, r.Last)
	}
	return n.Update(ctx, func(_ *keyspace.Tx, m *topology.Map) error {
		v := n.View()
		if err := checkMove(v, r, to); err != nil || v.Home.Leaving != nil {
			return err
		}
		n.moves.failure.Store(nil)
		if _, some := v.Home.FirstWithin(r); some {
			n.moves.running.Store(nil)
			m.Shard(v.Home.ID).Leaving = &topology.Departure{Range: r, To: to}
		}
		return nil
	})
}

func checkMove(v *topology.View, r slot.Range, to string) error {
	target := v.Shard(to)
	switch {
	case v.Home == nil:
		return errors.New("this node is in no shard")
	case target == nil || target.Retired:
		return fmt.Errorf("there is no shard %q", to)
	case target == v.Home:
		return errors.New("a shard cannot move slots to itself")
	}
	if d := v.Home.Leaving; d != nil && (d.Range != r || d.To != to) {
		return fmt.Errorf("slots %d-%d are still moving to shard %s", d.First, d.Last, d.To)
	}
	for s := r.First; s <= r.Last; s++ {
		if owner := v.Owner(s); owner != v.Home && owner != target {
			return fmt.Errorf("slot %d belongs to neither this shard nor the other", s)
		}
	}
	return nil
}

// MoveProgress says how far the shard's move has come. Only its leader can count the keys.
func (n *Node) MoveProgress() (p topology.MoveProgress) {
	home := n.View().Home
	if home == nil || home.Leaving == nil {
		if failure := n.moves.failure.Load(); failure != nil {
			p.Failure = (*failure).Error()
		}
		return p
	}
	d := home.Leaving
	p = topology.MoveProgress{Moving: true, Slots: d.Range, To: d.To, Done: d.Moved, Total: d.Moved}
	if a := n.moves.running.Load(); a != nil && a.departure.Range == d.Range {
		p.Done = max(p.Done, a.departure.Moved+int(a.copy.Keys.Load()))
		p.Total = max(p.Done, a.departure.Moved+a.keysLeft)
	}
	return p
}

// keepMoving is the leader's duty to carry out each departure.
func (n *Node) keepMoving(ctx context.Context) {
	leaving := func() bool {
		home := n.View().Home
		return home != nil && home.Leaving != nil
	}
	for ctx.Err() == nil && n.views.changed.Until(ctx, leaving) == nil {
		n.takeStep(ctx)
	}
}

// takeStep returns once some slots have moved, the move has been given up, or the reign is over.
func (n *Node) takeStep(ctx context.Context) {
	since, attempts := time.Now(), 0
	for delay := firstMoveRetry; ; delay = min(2*delay, lastMoveRetry) {
		v := n.View()
		if ctx.Err() != nil || v.Home.Leaving == nil {
			return
		}
		err := n.tryStep(ctx, v)
		if n.View().Fence() != nil {
			err = n.resolveFence(ctx)
		}
		switch attempts++; {
		case err == nil:
			return
		case errors.Is(err, errBusy):
			since, attempts = time.Now(), 0
		case n.View().Fence() != nil:
		case errors.Is(err, errRefused) || attempts >= leastAttempts && time.Since(since) > movePatience:
			n.giveUp(ctx, err)
			return
		}
		n.log.Debug("a move of slots will be tried again", "cause", err)
		await.Sleep(ctx, delay)
	}
}

func (n *Node) giveUp(ctx context.Context, cause error) {
	_ = n.changeHome(ctx, func(_ *keyspace.Tx, _ *topology.Map, home *topology.Shard) { // Or else the next leader tries.
		if home.Leaving == nil {
			return
		}
		n.log.Warn("gave up moving slots", "first", home.Leaving.First, "last", home.Leaving.Last, "cause", cause)
		n.moves.failure.Store(&cause)
		home.Leaving = nil
	})
}

// changeHome is Update for a duty, whose context ends before a later reign can begin.
func (n *Node) changeHome(ctx context.Context, change func(*keyspace.Tx, *topology.Map, *topology.Shard)) error {
	return n.Update(ctx, func(tx *keyspace.Tx, m *topology.Map) error {
		if ctx.Err() != nil {
			return ErrNotLeader
		}
		change(tx, m, m.Shard(n.View().Home.ID))
		return nil
	})
}

// ObserveMoves has observe called as either side of a move reaches each stage, and
// lets tests stop a member there.
func (n *Node) ObserveMoves(observe func(stage string)) { n.moves.observe.Store(&observe) }

func (n *Node) reachStage(stage string) {
	if observe := n.moves.observe.Load(); observe != nil {
		(*observe)(stage)
	}
}

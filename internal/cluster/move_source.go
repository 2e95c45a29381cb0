package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

const (
	// keysPerStep bounds the work that a failure undoes, unless one slot has more.
	keysPerStep = 1 << 20
	// fenceAt is the most tail that is left for clients to wait for: about a millisecond's.
	fenceAt = 64 << 10
	// heartbeat is how often a target hears from a source that has nothing to send.
	heartbeat = time.Second
)

var errUnclaimed = errors.New("the other shard did not claim the slots")

// An attempt is the source's side of one try at one step.
type attempt struct {
	*Node
	// began is the view in which it was planned. The node's own may be emptied once it has been deposed.
	began     *topology.View
	departure topology.Departure
	// keysLeft counts those of all the departure's slots that have yet to move.
	keysLeft int
	copy     keyspace.SlotCopy

	name   string
	wire   *wire
	tail   *tail
	effect []byte
}

// tryStep moves the next few slots of the departure, unless there is a fence to resolve first.
func (n *Node) tryStep(ctx context.Context, v *topology.View) error {
	if v.Fence() != nil {
		return errUnclaimed
	}
	a := &attempt{Node: n, began: v, departure: *v.Home.Leaving}
	if err := a.plan(v.Home); err != nil {
		return err
	}
	n.moves.running.Store(a)
	defer a.end()
	sent := map[string]bool{}
	equip := func(ctx context.Context) error { return n.equip(ctx, a.departure.To, sent) }
	for _, stage := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"equipped", equip}, {"copied", a.sendCopy}, {"equipped again", equip},
		{"caught up", a.catchUp}, {"fenced", a.fence}, {"released", a.handOver},
	} {
		if err := stage.run(ctx); err != nil {
			return err
		}
		n.reachStage(stage.name)
	}
	return nil
}

// plan chooses the slots of the step.
func (a *attempt) plan(home *topology.Shard) (err error) {
	tx := a.engine.Keyspace().NewTx(func() {})
	defer tx.Trim()
	if a.keysLeft, err = tx.CountSlots(a.departure.Range); err != nil {
		return err
	}
	step, _ := home.FirstWithin(a.departure.Range)
	for {
		keys, err := tx.CountSlots(step)
		if a.copy.Slots = step; err != nil || keys <= keysPerStep || step.Len() == 1 {
			return err
		}
		step.Last = step.First + slot.Slot(step.Len()*keysPerStep/(keys+keys/16))
	}
}

func (a *attempt) sendCopy(ctx context.Context) error {
	a.copy.Ready = func() error { return a.offer(ctx) }
	a.copy.AtInstant = func(tx *keyspace.Tx) { tx.SetTap(a.tail, a.copy.Slots) }
	a.copy.Write = a.sendKeys
	return a.engine.Keyspace().CopySlots(ctx, &a.copy)
}

func (a *attempt) offer(ctx context.Context) (err error) {
	var accepted answer
	if a.wire, accepted, err = a.callShard(ctx, offerFrame, a.proposal(a.began, a.copy.Slots, "")); err != nil {
		return err
	}
	a.name, a.tail = accepted.Attempt, newTail(a.engine.NewSieve(a.copy.Slots))
	a.reachStage("offered")
	return nil
}

func (n *Node) proposal(v *topology.View, slots slot.Range, attempt string) proposal {
	return proposal{
		Cluster: v.Cluster, From: v.Home.ID, To: v.Home.Leaving.To, Term: n.group.Status().Term,
		Claim: topology.Claim{Range: slots, Epoch: v.NextEpoch()}, Attempt: attempt,
	}
}

func (a *attempt) sendKeys(items []byte) error {
	if len(items) == 0 {
		if time.Since(a.wire.used) < heartbeat {
			return nil
		}
		return a.send(nil)
	}
	e := keyspace.Effect{DB: keyspace.Arrivals, Args: [][]byte{[]byte(takeInCommand), items}}
	a.effect = e.Append(a.effect[:0])
	defer a.reachStage("copying")
	return a.send(a.effect)
}

func (a *attempt) send(effects []byte) error {
	if _, err := a.wire.call(effectsFrame, effects); err != nil {
		return err
	}
	return a.tail.credit(len(effects))
}

// sendTail sends what the tail holds now.
func (a *attempt) sendTail() error {
	for chunks := a.tail.seal(); chunks > 0; chunks-- {
		if err := a.send(a.tail.take()); err != nil {
			return err
		}
	}
	return a.tail.credit(0)
}

// catchUp returns once the target has committed all but a little.
func (a *attempt) catchUp(context.Context) error {
	for {
		if err := a.sendTail(); err != nil {
			return err
		}
		if _, err := a.wire.call(settleFrame, nil); err != nil || a.tail.len() <= fenceAt {
			return err
		}
	}
}

func (a *attempt) fence(ctx context.Context) error {
	return a.changeHome(ctx, func(tx *keyspace.Tx, _ *topology.Map, home *topology.Shard) {
		tx.RemoveTap(a.tail)
		home.Leaving.Fence = &topology.Fence{Range: a.copy.Slots, Attempt: a.name}
	})
}

func (a *attempt) handOver(ctx context.Context) error {
	if err := a.sendTail(); err != nil {
		return err
	}
	claimed, err := a.wire.call(claimFrame, a.proposal(a.began, a.copy.Slots, a.name).encode())
	if err != nil {
		return err
	}
	a.reachStage("claimed")
	return a.obey(ctx, claimed.Row)
}

func (a *attempt) end() {
	if a.wire == nil {
		return
	}
	a.wire.close()
	a.tail.close()
	a.engine.Exclusively(func(tx *keyspace.Tx) { tx.RemoveTap(a.tail) })
}

// resolveFence gets the target's verdict, and obeys it. It fails unless the slots have moved.
func (n *Node) resolveFence(ctx context.Context) error {
	v := n.View()
	fence := v.Fence()
	if fence == nil || ctx.Err() != nil {
		return ErrNotLeader
	}
	// A copy of the row is verdict enough if it cannot change any more. Its shard may be gone.
	row := v.Shard(v.Home.Leaving.To)
	if !row.Retired && row.Received[v.Home.ID] != fence.Attempt {
		w, verdict, err := n.callShard(ctx, verdictFrame, n.proposal(v, fence.Range, fence.Attempt))
		if err != nil {
			return err
		}
		w.close()
		row = verdict.Row
	}
	return n.obey(ctx, row)
}

// obey ends the fence as the target's committed row says: by a release, or else with errUnclaimed.
func (n *Node) obey(ctx context.Context, target *topology.Shard) error {
	if target == nil || !target.Valid() {
		return errMalformed
	}
	outcome := errUnclaimed
	err := n.changeHome(ctx, func(tx *keyspace.Tx, m *topology.Map, home *topology.Shard) {
		fence := home.Leaving.Fence
		if home.Leaving.Fence = nil; target.Received[home.ID] == fence.Attempt {
			outcome = nil
			release(tx, home, fence.Range)
		}
		m.Merge([]topology.Shard{*target})
	})
	if err != nil {
		return err
	}
	return outcome
}

func release(tx *keyspace.Tx, home *topology.Shard, slots slot.Range) {
	keys, _ := tx.CountSlots(slots) // It has every lock.
	home.Leaving.Moved += keys
	dropSlots.perform(tx, slots)
	home.Release(slots)
	if _, some := home.FirstWithin(home.Leaving.Range); !some {
		home.Leaving = nil
	}
}

package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

// mostUnsettled is how far a move may run ahead of the target's followers, and
// so how much of it a client's write may have to wait behind.
const mostUnsettled = 1 << 20

var errEnded = errors.New("the attempt to move slots has ended")

// An arrival is the target's side of an attempt.
type arrival struct {
	*Node
	offer proposal
	name  string
	reign *reign

	replayer  *command.Replayer
	unsettled int
}

// receive answers the frames of one connection.
func (n *Node) receive(ctx context.Context, conn net.Conn) {
	w, a := &wire{conn: conn}, &arrival{Node: n}
	defer a.end()
	for w.allow(sourcePatience, 0) == nil {
		kind, payload, err := w.read()
		if err != nil {
			return
		}
		reply, err := a.handle(ctx, kind, payload)
		if err != nil {
			reply = answerOf(err)
		}
		text, _ := json.Marshal(reply) // It holds nothing that could fail.
		if w.write(answerFrame, text) != nil || err != nil {
			return
		}
	}
}

func (a *arrival) handle(ctx context.Context, kind byte, payload []byte) (reply answer, err error) {
	var p proposal
	switch v, offered := a.View(), a.replayer != nil; {
	case kind == effectsFrame && offered:
		return reply, a.apply(ctx, payload)
	case kind == settleFrame && offered:
		return reply, a.Settle(ctx)
	case json.Unmarshal(payload, &p) != nil || p.Claim.First > p.Claim.Last || p.Claim.Last >= slot.Count:
		return reply, errMalformed
	case v.Home == nil || p.Cluster != v.Cluster || p.To != v.Home.ID:
		return reply, ErrNotLeader // Not of the shard that the source has in mind.
	case kind == offerFrame && !offered:
		err = a.accept(ctx, p)
		return answer{Attempt: a.name}, err
	case kind == claimFrame && offered:
		return a.decide(ctx, func(tx *keyspace.Tx, home *topology.Shard) error { return a.claim(tx, home, p) })
	case kind == verdictFrame:
		return a.decide(ctx, func(tx *keyspace.Tx, _ *topology.Shard) error {
			if present := a.moves.arrival; present != nil && present.name == p.Attempt {
				a.clearArrivals(tx)
			}
			return nil
		})
	}
	return reply, errMalformed
}

// decide changes the shard's row, and answers with it once that has committed.
func (n *Node) decide(ctx context.Context, change func(*keyspace.Tx, *topology.Shard) error) (answer, error) {
	var row *topology.Shard
	err := n.Update(ctx, func(tx *keyspace.Tx, m *topology.Map) error {
		row = m.Shard(n.View().Home.ID)
		return change(tx, row)
	})
	return answer{Row: row}, err
}

func (a *arrival) accept(ctx context.Context, p proposal) error {
	a.offer, a.name, a.replayer = p, topology.NewID(), a.engine.NewReplayer()
	_, err := a.decide(ctx, func(tx *keyspace.Tx, home *topology.Shard) error {
		rival := a.moves.arrival
		_, stillHas := home.FirstWithin(p.Claim.Range) // Perhaps behind a fence of its own.
		switch {
		case home.Retired:
			return fmt.Errorf("%w: it has left the cluster", errRefused)
		case stillHas, rival.isLive() && (rival.offer.From != p.From || rival.offer.Term > p.Term):
			return errBusy
		}
		a.clearArrivals(tx)
		dropSlots.perform(tx, p.Claim.Range) // Keys in slots that are not its own would be in the way.
		a.reign, a.moves.arrival = a.Node.reign.Load(), a
		return nil
	})
	return err
}

// isLive needs the turn, and holds until that is given up.
func (a *arrival) isLive() bool {
	return a != nil && a.moves.arrival == a && a.View().Leading && a.reign == a.Node.reign.Load()
}

func (a *arrival) apply(ctx context.Context, effects []byte) error {
	if err := checkArriving(effects); err != nil {
		return err
	}
	if a.unsettled += len(effects); a.unsettled > mostUnsettled || a.Reserve(len(effects)) != nil {
		if err := a.Settle(ctx); err != nil {
			return err
		}
		a.unsettled = len(effects)
	}
	if err := errors.Join(a.Reserve(len(effects)), a.makeRoom(len(effects))); err != nil {
		return fmt.Errorf("%w: %w", errRefused, err)
	}
	defer a.Flush()
	defer a.replayer.Pause()
	if a.replayer.Tx(); !a.isLive() {
		return errEnded
	}
	err := a.replayer.ApplyEffects(effects)
	if errors.Is(err, arena.ErrNoMemory) {
		return fmt.Errorf("%w: %w", errRefused, arena.ErrNoMemory)
	}
	return err
}

func checkArriving(effects []byte) (err error) {
	for e := (keyspace.Effect{}); len(effects) > 0; {
		if effects, err = e.Decode(effects); err != nil || e.DB != keyspace.Arrivals {
			return errMalformed
		}
	}
	return nil
}

// makeRoom evicts the shard's own keys as a write would, if its policy allows.
func (n *Node) makeRoom(size int) error {
	if !arena.Affords(size) {
		return arena.ErrNoMemory
	}
	if n.engine.Config().MaxMemory == 0 {
		return nil
	}
	tx := n.engine.Keyspace().NewTx(func() {})
	defer tx.Trim()
	if !tx.EvictWhile(func() bool { return true }) {
		return errors.New("it has reached maxmemory")
	}
	return nil
}

func (a *arrival) claim(tx *keyspace.Tx, home *topology.Shard, p proposal) error {
	switch {
	case !a.isLive() || home.Retired:
		return errEnded
	case p.Attempt != a.name || p.Claim.Range != a.offer.Claim.Range || tx.Assembling():
		return errMalformed
	}
	a.moves.arrival = nil
	admitSlots.perform(tx, p.Claim.Range)
	if home.Claim(p.Claim); home.Received == nil {
		home.Received = map[string]string{}
	}
	home.Received[a.offer.From] = a.name
	return nil
}

func (a *arrival) end() {
	if a.replayer != nil {
		a.replayer.Close()
		a.endArrival(a)
	}
}

// endArrival discards what has arrived, unless that is for a live attempt other than a.
func (n *Node) endArrival(a *arrival) {
	n.engine.Exclusively(func(tx *keyspace.Tx) {
		if present := n.moves.arrival; n.View().Leading && (present == a || !present.isLive()) {
			n.clearArrivals(tx)
		}
	})
}

// clearArrivals ends the present attempt. It is for a leader that has the turn.
func (n *Node) clearArrivals(tx *keyspace.Tx) {
	if n.moves.arrival = nil; tx.HasArrivals() {
		discardArrivals.perform(tx, slot.All)
	}
}

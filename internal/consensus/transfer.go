package consensus

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3"

	"github.com/riffledb/riffle/internal/await"
)

// abdicationPause is how many election timeouts pass between two attempts to hand
// over for a full disk. The others' may be full too.
const abdicationPause = 20

// Transfer hands leadership to another member. The machine follows first, and all
// its rounds pass, so nothing is lost or rebuilt. If it fails, a new reign begins here.
func (g *Group) Transfer(ctx context.Context, id uint64) error {
	return g.asLeader(ctx, func(ctx context.Context, r *Reign) error {
		if id == g.options.ID {
			return nil
		}
		if s, known := g.currentRoster().find(id); !known || s.Learner {
			return fmt.Errorf("%x is not a voting member of this group", id)
		}
		// Writes go on until it is clear that the pause will be short.
		brief, cancel := context.WithTimeout(ctx, 4*g.options.ElectionTimeout)
		defer cancel()
		if err := g.awaitCaughtUp(brief, r, id); err != nil {
			return fmt.Errorf("member %x is unreachable or behind: %w", id, err)
		}
		return g.yieldTo(ctx, r.term, id)
	})
}

// yieldTo ends the reign, if one has begun, and hands over.
func (g *Group) yieldTo(ctx context.Context, term, id uint64) error {
	g.setYielding(true)
	defer g.setYielding(false)
	if err := g.await(ctx, func() bool { return g.applier.reign == nil }); err != nil {
		return err
	}
	return g.handOver(term, id)
}

func (g *Group) setYielding(yielding bool) {
	g.peek(func() { g.yielding = yielding })
	g.applier.wake.Send()
}

// handOver has Raft transfer leadership. It cannot be cancelled, since Raft drops
// proposals until it gives up, which it does after an election timeout.
func (g *Group) handOver(term, id uint64) error {
	g.do(func() {
		if g.leadsIn(term) {
			g.raft.TransferLeader(id)
		}
	})
	if err := g.await(g.ctx, func() bool { return g.raft.BasicStatus().LeadTransferee == raft.None }); err != nil {
		return err
	}
	var leader uint64
	_ = g.awaitFor(g.ctx, 2*g.options.ElectionTimeout, func() bool {
		leader = g.leader
		return leader != raft.None
	})
	if leader != id {
		return fmt.Errorf("member %x did not take over", id)
	}
	return nil
}

// Abdicate is Transfer to the most advanced follower. It does nothing unless this
// member leads, and the others could go on without it.
func (g *Group) Abdicate(ctx context.Context) error {
	return g.exclusively(ctx, g.changing, func(ctx context.Context) error {
		var term, heir uint64
		if g.peek(func() { term, heir = g.term(), g.heir() }); heir == raft.None {
			return nil
		}
		return g.yieldTo(ctx, term, heir)
	})
}

// heir returns the member to which Abdicate hands over, if any. The caller holds mu.
func (g *Group) heir() uint64 {
	voters, matches := g.log.roster().confState().Voters, g.matches()
	others := g.answering(voters)
	if g.leader != g.options.ID || len(others) <= len(voters)/2 {
		return raft.None
	}
	return slices.MaxFunc(others, func(a, b uint64) int { return cmp.Compare(matches[a], matches[b]) })
}

// abdicateWhenFull keeps one full disk from stopping the writes of the whole group.
func (g *Group) abdicateWhenFull() {
	for g.full.Wait(g.ctx) {
		g.options.Log.Warn("the disk is full, so another member is to lead if one can")
		if err := g.Abdicate(g.ctx); err != nil && g.ctx.Err() == nil {
			g.options.Log.Warn("cannot hand over", "cause", err)
		}
		await.Sleep(g.ctx, abdicationPause*g.options.ElectionTimeout)
		select {
		case <-g.full: // There may be room by now.
		default:
		}
	}
}

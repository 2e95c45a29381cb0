package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/progress"
	"github.com/riffledb/riffle/internal/topology"
)

const secondShardWarning = "With a second shard, the keys of a transaction, a script or most commands must share a slot, " +
	"clients must understand redirects, and Sentinel clients no longer find a primary."

// AddShard makes the nodes at the given addresses a new shard, without slots.
func (a *Admin) AddShard(ctx context.Context, addresses []string) error {
	if err := CheckSize(len(addresses)); err != nil {
		return fmt.Errorf("%w; to add to a shard that exists, name it with --to", err)
	}
	p, err := a.look(ctx)
	if err != nil {
		return err
	}
	group, err := a.inspect(ctx, addresses)
	if err != nil {
		return err
	}
	if err := a.checkGroup(group); err != nil {
		return err
	}
	shards := p.shards()
	i := slices.IndexFunc(shards, func(s *topology.Shard) bool { return p.leader(s) != nil })
	if i < 0 {
		return errors.New("no shard of the cluster has a leader")
	}
	seed := p.leader(shards[i]).Self
	if len(shards) == 1 && group[0].Home == "" {
		if err := a.Confirm(secondShardWarning); err != nil {
			return err
		}
	}
	if err := a.buildShard(ctx, group, "SEED", seed.Peer); err != nil {
		return err
	}
	return a.conclude(ctx)
}

// Rebalance moves as few slots as will give every shard an even share.
func (a *Admin) Rebalance(ctx context.Context) error {
	if err := a.balance(ctx, ""); err != nil {
		return err
	}
	return a.conclude(ctx)
}

// RemoveShard moves a shard's slots to the others, and takes it out of the cluster.
func (a *Admin) RemoveShard(ctx context.Context, name string) error {
	p, err := a.look(ctx)
	if err != nil {
		return err
	}
	shard, err := a.shard(ctx, p, name)
	if err != nil {
		return err
	}
	return a.removeShard(ctx, p, shard)
}

func (a *Admin) removeShard(ctx context.Context, p *picture, shard *topology.Shard) error {
	if !shard.Retired {
		if len(p.shards()) == 1 {
			return errors.New("the only shard cannot be removed: its keys would have nowhere to go")
		}
		if err := a.balance(ctx, shard.ID); err != nil {
			return err
		}
		err := a.withLeader(ctx, shard.ID, func(leader *topology.Report) error {
			return a.supervise(ctx, leader.Self, func(*topology.Report) {}, "CLUSTER", "RETIRE")
		})
		if err != nil {
			return err
		}
	}
	if err := a.conclude(ctx); err != nil {
		return err
	}
	a.say("\nShard %s has left the cluster. Its members only redirect clients now, and can be stopped.", short(shard.ID))
	return nil
}

// balance plans afresh after each move, from what the cluster then says.
func (a *Admin) balance(ctx context.Context, leaving string) error {
	for {
		p, err := a.settle(ctx)
		if err != nil {
			return err
		}
		if unowned := p.slotsOf(nil); unowned.Len() > 0 {
			return fmt.Errorf("no shard has the slots%s: finish riffle cluster create first", listRanges(unowned))
		}
		var holdings []holding
		for _, shard := range p.shards() {
			holdings = append(holdings, holding{shard.ID, p.slotsOf(shard), shard.ID == leaving})
		}
		moves := append(p.underWay(), plan(holdings)...)
		if len(moves) == 0 {
			return nil
		}
		if err := a.move(ctx, moves[0]); err != nil {
			return err
		}
	}
}

// underWay returns the moves that shards are making, perhaps for a command that was interrupted.
func (p *picture) underWay() (moves []move) {
	for _, shard := range p.shards() {
		if d := shard.Leaving; d != nil {
			moves = append(moves, move{d.Range, shard.ID, d.To})
		}
	}
	return moves
}

func (a *Admin) move(ctx context.Context, m move) error {
	return a.track("Moving "+m.String(), "keys", func(bar *progress.Console) error {
		return a.withLeader(ctx, m.from, func(leader *topology.Report) error {
			observe := func(*topology.Report) {
				if status, err := a.ask(ctx, leader.Self.Address(), "CLUSTER", "MOVESTATUS"); err == nil {
					bar.Set(status.Field("keys-done").Int(), status.Field("keys-total").Int())
				}
			}
			return a.supervise(ctx, leader.Self, observe, "CLUSTER", "MOVESLOTS", strconv.Itoa(int(m.First)), strconv.Itoa(int(m.Last)), m.to)
		})
	})
}

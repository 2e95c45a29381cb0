package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/progress"
	"github.com/riffledb/riffle/internal/topology"
)

// AddMembers adds nodes to the shard that name stands for.
func (a *Admin) AddMembers(ctx context.Context, name string, addresses []string) error {
	p, err := a.look(ctx)
	if err != nil {
		return err
	}
	shard, err := a.shard(ctx, p, name)
	if err != nil {
		return err
	}
	nodes, err := a.inspect(ctx, addresses)
	if err != nil {
		return err
	}
	return a.reshape(ctx, p, shard, nodes, nil)
}

// Replace puts the node at address in the place of a member, which may be dead.
func (a *Admin) Replace(ctx context.Context, name, address string) error {
	p, err := a.look(ctx)
	if err != nil {
		return err
	}
	nodes, err := a.inspect(ctx, []string{address})
	if err != nil {
		return err
	}
	old := slices.DeleteFunc(a.members(ctx, p, name), func(m place) bool { return m.ID == nodes[0].Self.ID })
	if len(old) > 0 {
		return a.reshape(ctx, p, old[0].shard, nodes, []topology.Member{old[0].Member})
	}
	if home := p.Shard(nodes[0].Home); home != nil && home.Member(nodes[0].Self.ID) != nil {
		a.say("%s is a member already, and there is no other %s to remove", address, name)
		return a.reshape(ctx, p, home, nil, nil)
	}
	return errNoMember(name)
}

func errNoMember(name string) error {
	return fmt.Errorf("the cluster has no member %q: riffle cluster status lists them", name)
}

// Remove takes members out of one shard. Some of them may be gone already.
func (a *Admin) Remove(ctx context.Context, names []string) error {
	p, err := a.look(ctx)
	if err != nil {
		return err
	}
	var (
		shard   *topology.Shard
		leaving []topology.Member
	)
	for _, name := range names {
		switch found := a.members(ctx, p, name); {
		case len(found) == 0:
			a.say("%s is not a member", name)
		case len(found) > 1:
			return fmt.Errorf("two members have the address %s: name one by its ID", name)
		case shard != nil && shard != found[0].shard:
			return errors.New("those are members of different shards: remove from one shard at a time")
		case !slices.Contains(leaving, found[0].Member):
			shard, leaving = found[0].shard, append(leaving, found[0].Member)
		}
	}
	switch {
	case shard == nil:
		return errNoMember(names[0])
	case len(leaving) == len(shard.Members):
		return a.removeShard(ctx, p, shard)
	}
	return a.reshape(ctx, p, shard, nil, leaving)
}

// reshape adds members before it removes any, so the data never has fewer copies than at either end.
func (a *Admin) reshape(ctx context.Context, p *picture, shard *topology.Shard, joining []*topology.Report, leaving []topology.Member) error {
	size := len(shard.Members) - len(leaving)
	for _, node := range joining {
		if node.Home != "" && node.Home != shard.ID {
			return errTaken(node)
		}
		if shard.Member(node.Self.ID) == nil {
			size++
		}
	}
	if err := CheckSize(size); err != nil {
		return fmt.Errorf("%w: add or remove two at a time, or swap one with riffle cluster add --replace", err)
	}
	for _, node := range joining {
		if err := a.join(ctx, shard.ID, node.Self); err != nil {
			return err
		}
	}
	// The dead go first, since the living may be needed for a majority until then.
	dead := slices.DeleteFunc(slices.Clone(leaving), func(m topology.Member) bool { return p.reports[m.ID] != nil })
	living := slices.DeleteFunc(slices.Clone(leaving), func(m topology.Member) bool { return p.reports[m.ID] == nil })
	for _, m := range append(dead, living...) {
		if err := a.dismiss(ctx, shard.ID, m, leaving); err != nil {
			return err
		}
		a.say("Removed %s from shard %s. It stops by itself, and can join again only with an empty dir", m.Address(), short(shard.ID))
	}
	return a.conclude(ctx)
}

func (a *Admin) join(ctx context.Context, shard string, m topology.Member) error {
	if a.latest.Shard(shard).Member(m.ID) != nil {
		return nil
	}
	return a.track(fmt.Sprintf("Adding %s to shard %s", m.Address(), short(shard)), "log entries", func(bar *progress.Console) error {
		return a.withLeader(ctx, shard, func(leader *topology.Report) error {
			observe := func(r *topology.Report) { bar.Set(int64(r.Matched[m.Peer]), int64(r.Committed)) }
			return a.supervise(ctx, leader.Self, observe, "CLUSTER", "ADDMEMBER", m.Peer)
		})
	})
}

// dismiss removes m. If m leads, one who is not among those leaving takes over first.
func (a *Admin) dismiss(ctx context.Context, shard string, m topology.Member, leaving []topology.Member) error {
	return a.withLeader(ctx, shard, func(leader *topology.Report) (err error) {
		listed := leader.Map.Shard(shard).Member(m.ID) != nil
		switch {
		case leader.Self.ID == m.ID:
			_, err = a.handOver(ctx, leader, leaving)
		case listed:
			err = a.supervise(ctx, leader.Self, func(*topology.Report) {}, "CLUSTER", "REMOVEMEMBER", m.ID)
		case leader.Steady:
			return nil
		}
		if err == nil {
			err = notYet{fmt.Errorf("%s has yet to leave its Raft group", m.Address())}
		}
		return err
	})
}

// handOver has the follower with the most of the log take over, unless it is one of unfit.
func (a *Admin) handOver(ctx context.Context, leader *topology.Report, unfit []topology.Member) (heir topology.Member, err error) {
	for _, m := range leader.Map.Shard(leader.Home).Members {
		if m.ID != leader.Self.ID && !slices.Contains(unfit, m) && leader.Sightings[m.ID].Reachable &&
			(heir.ID == "" || leader.Matched[m.Peer] > leader.Matched[heir.Peer]) {
			heir = m
		}
	}
	if heir.ID == "" {
		return heir, notYet{fmt.Errorf("no other member of shard %s is there to take over", short(leader.Home))}
	}
	return heir, a.promote(ctx, heir)
}

func (a *Admin) promote(ctx context.Context, m topology.Member) error {
	if r, err := a.report(ctx, m.Address()); err != nil || r.Leading {
		return err
	}
	err := a.supervise(ctx, m, func(*topology.Report) {}, "CLUSTER", "FAILOVER")
	if client.Code(err) == "ERR" {
		return notYet{err} // It is behind, or there is an election.
	}
	return err
}

// Failover makes the member that name stands for the leader of its shard. If
// name is that of a leader or a shard, the best follower takes over.
func (a *Admin) Failover(ctx context.Context, name string) error {
	p, err := a.look(ctx)
	if err != nil {
		return err
	}
	shard, err := a.shard(ctx, p, name)
	if err != nil {
		return err
	}
	var heir topology.Member
	if found := a.members(ctx, p, name); found != nil {
		heir = found[len(found)-1].Member
	}
	switch old := p.leader(shard); {
	case len(shard.Members) == 1:
		return fmt.Errorf("shard %s has only one member", short(shard.ID))
	case p.absent[heir.ID] != nil:
		return fmt.Errorf("%s cannot take over: %w", heir.Address(), p.absent[heir.ID])
	case heir.ID != "" && (old == nil || old.Self.ID != heir.ID):
		err = persist(ctx, func() error { return a.promote(ctx, heir) })
	default:
		err = a.withLeader(ctx, shard.ID, func(leader *topology.Report) (err error) {
			if heir = leader.Self; old == nil || leader.Self.ID == old.Self.ID {
				heir, err = a.handOver(ctx, leader, nil)
			}
			return err
		})
	}
	if err != nil {
		return err
	}
	a.say("%s now leads shard %s", heir.Address(), short(shard.ID))
	return a.conclude(ctx)
}

package admin

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

// CheckSize refuses a shard with an even number of members, which would survive
// no more failures than one with a member less.
func CheckSize(members int) error {
	if members != 1 && members != 3 && members != 5 {
		return fmt.Errorf("a shard has 1, 3 or 5 members, not %d", members)
	}
	return nil
}

// Create makes a cluster of the nodes at the given addresses. Each run of members of them is a shard.
func (a *Admin) Create(ctx context.Context, name string, members int, addresses []string) error {
	if err := CheckSize(members); err != nil {
		return err
	}
	if len(addresses)%members != 0 {
		return fmt.Errorf("%d nodes do not divide into shards of %d members: set --members", len(addresses), members)
	}
	nodes, err := a.inspect(ctx, addresses)
	if err != nil {
		return err
	}
	groups := slices.Collect(slices.Chunk(nodes, members))
	if nodes[0].Home != "" {
		a.note(nodes[0])
	}
	for i, group := range groups {
		if err := a.checkGroup(group, slot.Share(i, len(groups))); err != nil {
			return err
		}
	}
	founding := []string{"NAME", name}
	for i, group := range groups {
		share := slot.Share(i, len(groups))
		founding = append(founding, "SLOTS", strconv.Itoa(int(share.First)), strconv.Itoa(int(share.Last)))
		if err := a.buildShard(ctx, group, founding...); err != nil {
			return err
		}
		founding = []string{"SEED", nodes[0].Self.Peer}
	}
	return a.conclude(ctx)
}

// conclude shows the cluster once all its members know of a change.
func (a *Admin) conclude(ctx context.Context) error {
	p, err := a.settle(ctx)
	if err != nil {
		return fmt.Errorf("the change is made, but %w", err)
	}
	a.say("")
	a.show(ctx, p)
	return nil
}

// inspect returns the reports of nodes that are to join, which must all answer.
func (a *Admin) inspect(ctx context.Context, addresses []string) (nodes []*topology.Report, err error) {
	for _, address := range addresses {
		r, err := a.report(ctx, address)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(nodes, func(other *topology.Report) bool { return other.Self.ID == r.Self.ID }) {
			return nil, fmt.Errorf("%s is named twice", address)
		}
		if r.Self.Address() != address {
			if found, err := a.report(ctx, r.Self.Address()); err != nil || found.Self.ID != r.Self.ID {
				return nil, fmt.Errorf("%s announces itself as %s, where it cannot be reached: set its bind or cluster-announce-ip",
					address, r.Self.Address())
			}
		}
		nodes = append(nodes, r)
	}
	return nodes, nil
}

// checkGroup refuses nodes for a new shard unless they are blank, or as an
// interrupted attempt to make that shard, with those slots, would have left them.
func (a *Admin) checkGroup(group []*topology.Report, slots ...slot.Range) error {
	for _, node := range group {
		if node.Home == "" {
			continue
		}
		home := node.Map.Shard(node.Home)
		outsider := func(m topology.Member) bool {
			return !slices.ContainsFunc(group, func(r *topology.Report) bool { return r.Self.ID == m.ID })
		}
		if node.Map.Cluster != a.latest.Cluster || node.Home != group[0].Home || home.Retired || slices.ContainsFunc(home.Members, outsider) ||
			slots != nil && !slices.EqualFunc(home.Claims, slots, func(c topology.Claim, r slot.Range) bool { return c.Range == r }) {
			return errTaken(node)
		}
	}
	return nil
}

func errTaken(node *topology.Report) error {
	return fmt.Errorf("%s already belongs to shard %s of the cluster %q, and keeps its data: "+
		"to use it anew, remove it from there, stop it and empty its dir", node.Self.Address(), short(node.Home), node.Map.Name)
}

// buildShard has the first of group found a shard, and the others join it.
func (a *Admin) buildShard(ctx context.Context, group []*topology.Report, founding ...string) (err error) {
	founder := group[0]
	if founder.Home == "" {
		address := founder.Self.Address()
		ctx, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
		defer cancel()
		if _, err := a.do(ctx, address, append([]string{"CLUSTER", "NEWSHARD"}, founding...)...); err != nil {
			return err
		}
		if founder, err = a.report(ctx, address); err != nil {
			return err
		}
		a.say("Founded shard %s on %s", short(founder.Home), address)
	}
	a.note(founder)
	for _, node := range group[1:] {
		if err := a.join(ctx, founder.Home, node.Self); err != nil {
			return err
		}
	}
	return nil
}

// crowded returns a host, other than loopback, whose loss would leave a shard without a majority.
func crowded(shard *topology.Shard) (host string) {
	count := map[string]int{}
	for _, m := range shard.Members {
		if ip, err := netip.ParseAddr(m.Host); m.Host == "localhost" || err == nil && ip.IsLoopback() {
			continue
		}
		if count[m.Host]++; count[m.Host] > max(1, len(shard.Members)/2) {
			return m.Host
		}
	}
	return ""
}

package clustertest

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/cluster"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

const pollInterval = 2 * time.Millisecond

// Form makes a cluster of blank nodes in one process, with the slots shared
// evenly, and returns once each knows every member and leader. The first node of
// a shard leads it, unless there has been an election since.
func Form(ctx context.Context, shards ...[]*cluster.Node) error {
	var seed string
	for i, members := range shards {
		if err := members[0].NewShard(ctx, topology.Founding{Seed: seed, Slots: []slot.Range{slot.Share(i, len(shards))}}); err != nil {
			return err
		}
		seed = shards[0][0].View().Self.Peer
		for _, joiner := range members[1:] {
			if err := addToAny(ctx, members, joiner); err != nil {
				return err
			}
		}
	}
	all := slices.Concat(shards...)
	for _, n := range all {
		for !knowsAll(n.View(), len(all)) {
			if !await.Sleep(ctx, pollInterval) {
				return context.Cause(ctx)
			}
		}
	}
	return nil
}

// addToAny has whichever of members leads add joiner.
func addToAny(ctx context.Context, members []*cluster.Node, joiner *cluster.Node) error {
	for ; ctx.Err() == nil; await.Sleep(ctx, pollInterval) {
		if i := slices.IndexFunc(members, func(n *cluster.Node) bool { return n.View().Leading }); i >= 0 {
			if err := members[i].AddMember(ctx, joiner.View().Self.Peer); !errors.Is(err, cluster.ErrNotLeader) {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

func knowsAll(v *topology.View, members int) bool {
	for i := range v.Shards {
		if v.Primary(&v.Shards[i]) == nil {
			return false
		}
		for _, m := range v.Shards[i].Members {
			if v.Sightings[m.ID].Reachable {
				members--
			}
		}
	}
	return members == 0
}

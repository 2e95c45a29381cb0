package clustertest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/cluster"
	"github.com/riffledb/riffle/internal/redistest"
)

// A Shard is the members that were started for one.
type Shard []*Member

// Start runs a cluster, with the slots shared evenly among its shards in order.
func Start(t testing.TB, shards, members int, args ...string) []Shard {
	t.Helper()
	started, nodes := make([]Shard, shards), make([][]*cluster.Node, shards)
	for i := range shards {
		for range members {
			m := StartMember(t, args...)
			started[i], nodes[i] = append(started[i], m), append(nodes[i], m.Node)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := Form(ctx, nodes...); err != nil {
		t.Fatal(err)
	}
	return started
}

// Leader waits for one of the members to lead.
func (s Shard) Leader() *Member {
	s[0].t.Helper()
	var i int
	redistest.Eventually(s[0].t, "a leader", func() bool {
		i = slices.IndexFunc(s, (*Member).Leads)
		return i >= 0
	})
	return s[i]
}

// Follower returns a member that runs, and is not the leader.
func (s Shard) Follower() *Member {
	leader := s.Leader()
	return s[slices.IndexFunc(s, func(m *Member) bool { return m != leader && m.Server != nil })]
}

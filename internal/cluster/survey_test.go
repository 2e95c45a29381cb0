package cluster_test

import (
	"slices"
	"testing"

	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
)

func TestNewsOfALeaderReachesEveryMember(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 2, 3)
	home, old := shards[0][0].View().Home.ID, shards[0].Leader()
	oldID := old.View().Self.ID
	allKnow := func(what string, reachable bool) {
		redistest.Eventually(t, what, func() bool {
			leader := shards[0].Leader().View().Self.ID
			return !slices.ContainsFunc(slices.Concat(shards...), func(m *clustertest.Member) bool {
				v := m.View()
				if m.Server == nil {
					return false
				} else if v.Shard(home) == nil {
					return true
				}
				seen := v.Primary(v.Shard(home))
				return seen == nil || seen.ID != leader || v.Sightings[oldID].Reachable != reachable
			})
		})
	}
	old.Stop()
	allKnow("news of the election", false)
	old.Start()
	allKnow("news of the return", true)
}

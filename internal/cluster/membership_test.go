package cluster_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
)

// awaitMembers waits until the row and the Raft group are both the given members.
func awaitMembers(t *testing.T, shard clustertest.Shard) {
	t.Helper()
	redistest.Eventually(t, "the row and the group to agree", func() bool {
		r := shard.Leader().Describe()
		home := r.Map.Shard(r.Home)
		return r.Steady && len(home.Members) == len(shard) &&
			!slices.ContainsFunc(shard, func(m *clustertest.Member) bool { return home.Member(m.View().Self.ID) == nil })
	})
}

func TestTheNextLeaderFinishesAChangeOfMembers(t *testing.T) {
	t.Parallel()
	shard := clustertest.Start(t, 1, 3)[0]
	interrupt := func(begin func(leader *clustertest.Member) error) {
		var leader *clustertest.Member
		redistest.Eventually(t, "the change to begin", func() bool {
			leader = shard.Leader()
			return begin(leader) == nil
		})
		leader.Stop()
		leader.Start()
	}
	for _, learner := range []bool{true, false} {
		joiner := clustertest.StartMember(t)
		interrupt(func(leader *clustertest.Member) error { return leader.BeginJoin(t.Context(), joiner.Node, learner) })
		shard = append(shard, joiner)
		awaitMembers(t, shard)
	}
	gone := shard.Follower()
	gone.Stop()
	interrupt(func(leader *clustertest.Member) error { return leader.BeginRemoval(t.Context(), gone.View().Self.ID) })
	awaitMembers(t, slices.DeleteFunc(shard, func(m *clustertest.Member) bool { return m == gone }))
}

func TestAdminCommandsRefuseWhatIsUnsafe(t *testing.T) {
	t.Parallel()
	shard := clustertest.Start(t, 1, 3, "--cluster-election-timeout", "5000")[0]
	leader, follower, blank := shard.Leader(), shard.Follower(), clustertest.StartMember(t)
	for _, c := range []struct {
		to            *clustertest.Member
		command, want string
	}{
		{leader, "FAILOVER", "to a replica"},
		{follower, "FAILOVER TAKEOVER", "could lose acknowledged writes"},
		{follower, "FAILOVER NOW", "syntax error"},
		{blank, "FAILOVER", "yet to join"},
		{follower, "ADDMEMBER " + blank.Peer, "TRYAGAIN"},
		{leader, "ADDMEMBER nowhere", "missing port"},
		{leader, "REMOVEMEMBER " + leader.View().Self.ID, "another member must take over"},
		{leader, "REMOVEMEMBER " + blank.View().Self.ID, "no such member"},
		{leader, "RETIRE", "still has slots"},
		{leader, "NEWSHARD", "already a member"},
		{blank, "NEWSHARD SEED " + leader.Peer + " SLOTS 5 5", "slot 5 already has an owner"},
		{blank, "NEWSHARD SEED " + blank.Peer, "is in no cluster"},
		{blank, "NEWSHARD SLOTS 0 16384", "out of range"},
		{blank, "NEWSHARD SLOTS 0", "syntax error"},
		{blank, "ADDSLOTSRANGE 0 100", "riffle cluster create"},
		{follower, "FAILOVER", "OK"},
	} {
		if got := c.to.Dial().Do(strings.Fields("CLUSTER " + c.command)...).Text; !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.command, got, c.want)
		}
	}
	if !follower.Leads() {
		t.Error("the follower did not take over")
	}
}

func TestOnlyAClusterOfOneMayMove(t *testing.T) {
	t.Parallel()
	m := clustertest.Start(t, 1, 1)[0][0]
	m.Stop()
	m.Addr, m.Peer = "127.0.0.1:0", "127.0.0.1:0"
	m.Start()
	redistest.Eventually(t, "the new address", func() bool { return m.Settled().Shards[0].Members[0].Address() == m.Addr })
	joiner := clustertest.StartMember(t)
	if err := m.AddMember(t.Context(), joiner.Peer); err != nil {
		t.Fatal(err)
	}
	if _, moved := m.Describe().Matched[m.Peer]; !moved {
		t.Error("Raft has the old address")
	}
}

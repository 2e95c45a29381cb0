package cluster_test

import (
	"testing"

	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

func TestMemberKeepsItsData(t *testing.T) {
	m := clustertest.StartMember(t)
	if err := m.Found(t.Context(), topology.Map{}); err != nil {
		t.Fatal(err)
	}
	err := m.Update(t.Context(), func(_ *keyspace.Tx, m *topology.Map) error {
		m.Shards[0].Claims = []topology.Claim{{Range: slot.All}}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	c := m.Dial()
	for _, args := range [][]string{{"SET", "a", "1"}, {"SAVE"}, {"BGREWRITEAOF"}, {"INCR", "a"}} {
		if reply := c.Do(args...); reply.Kind == '-' {
			t.Fatal(args, reply.Text)
		}
	}
	redistest.Eventually(t, "a compaction", func() bool { return c.InfoInt("aof_rewrites") == 1 })
	c.Do("INCR", "a")
	m.Stop()
	m.Start()
	if got := m.Dial().Do("GET", "a").Text; got != "3" {
		t.Errorf("got %q", got)
	}
}

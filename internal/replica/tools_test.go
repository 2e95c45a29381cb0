package replica_test

import (
	"bufio"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/slot"
)

func (n *node) cli(args ...string) *exec.Cmd {
	return exec.CommandContext(n.t.Context(), redistest.Program(n.t, "redis-cli"), append([]string{"-u", "redis://" + n.addr}, args...)...)
}

// backUp returns a Redis that has loaded what redis-cli gets with the given option.
func (n *node) backUp(option string) *node {
	dir := n.t.TempDir()
	if out, err := n.cli(option, filepath.Join(dir, "dump.rdb")).CombinedOutput(); err != nil {
		n.t.Fatalf("%v: %s", err, out)
	}
	return redis(n.t, "--dir", dir)
}

func TestBackups(t *testing.T) {
	t.Parallel()
	primary := riffle(t)
	primary.Do("FUNCTION", "LOAD", library)
	primary.expect("SET k v", "OK")
	primary.backUp("--rdb").expect("MULTI;FCALL seven 0;GET k;EXEC", `7, "v"`)
	primary.backUp("--functions-rdb").expect("MULTI;FCALL seven 0;GET k;EXEC", `7, (nil)`)
	primary.expect("INFO replication", "repl_backlog_active:0")
}

func TestWatchingTheStream(t *testing.T) {
	t.Parallel()
	primary := riffle(t, "--repl-ping-replica-period", "1")
	watcher := primary.cli("--replica")
	out, err := watcher.StdoutPipe()
	if err != nil || watcher.Start() != nil {
		t.Fatal("cannot run redis-cli")
	}
	t.Cleanup(func() { _ = watcher.Wait() }) // The end of the test kills it.
	primary.await("slave0", "ip=127.0.0.1,port=0,state=online")
	// It buffers what it prints.
	primary.Do("EVAL", "for i=1,5000 do redis.call('incrbyfloat','n',0.5) end", "0")
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), `"SET","n","1.5"`) {
			return
		}
	}
	t.Error("the write was not shown")
}

func TestBlockedClientsAreRelayed(t *testing.T) {
	t.Parallel()
	primary := riffle(t)
	replica := redis(t).follow(primary)
	primary.expect("XGROUP CREATE s g $ MKSTREAM", "OK")
	for _, command := range []string{"BLPOP none q 0", "BLMOVE q to LEFT LEFT 0", "XREADGROUP GROUP g ann BLOCK 0 STREAMS s >"} {
		primary.dial().Send(strings.Fields(command)...)
	}
	primary.await("blocked_clients", "3")
	primary.expect("RPUSH q a a a;XADD s * f v;SET gone:1 1;DELMATCH gone:*;MULTI ATOMIC;SET undone 1;INCR q;EXEC;WAIT 1 0", "1")
	replica.expect("MULTI;LLEN q;LLEN to;EXISTS gone:1 undone;EXEC", "[(integer) 1, (integer) 1, (integer) 0]")
	replica.expect("XPENDING s g", `["ann", "1"]`)
}

func memberNode(t *testing.T, m *clustertest.Member) *node { return &node{m.Dial(), t, m.Addr, nil} }

func TestFollowingAShard(t *testing.T) {
	t.Parallel()
	shard := clustertest.Start(t, 1, 3)[0]
	leader := shard.Leader()
	primary := memberNode(t, leader)
	memberNode(t, shard.Follower()).expect("SYNC", "does not lead its shard")
	primary.expect("SET k 1", "OK")
	primary.backUp("--rdb").expect("GET k", "1")
	replica := redis(t).follow(primary)
	primary.expect("INCR k", "2")
	redistest.Eventually(t, "the write arrives", func() bool { return replica.Do("GET", "k").Text == "2" })

	// A write that never commits must never be seen.
	for _, m := range shard {
		if m != leader {
			m.Stop()
		}
	}
	primary.Send("INCR", "k")
	replica.await("master_link_status", "down")
	replica.expect("GET k", "2")
}

func TestFollowingThroughAMoveOfSlots(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 2, 1)
	from, to := shards[0].Leader(), shards[1].Leader()
	memberNode(t, from).expect("SET b 1", "OK")
	ofFrom, ofTo := riffle(t).follow(memberNode(t, from)), riffle(t).follow(memberNode(t, to))
	moved := slot.Of([]byte("b"))
	if err := from.MoveSlots(t.Context(), slot.Range{First: moved, Last: moved}, to.View().Home.ID); err != nil {
		t.Fatal(err)
	}
	redistest.Eventually(t, "the key changes replicas", func() bool {
		return ofFrom.Do("EXISTS", "b").Text == "0" && ofTo.Do("EXISTS", "b").Text == "1"
	})
}

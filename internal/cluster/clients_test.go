package cluster_test

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
	"github.com/riffledb/riffle/internal/words"
)

// In a cluster of two shards the keys b and c are the first's, and a is the second's.

// say sends commands, separated by semicolons, and returns their replies likewise.
func say(t *testing.T, c *redistest.Conn, commands string) string {
	t.Helper()
	var replies []string
	for line := range strings.SplitSeq(commands, "; ") {
		split, err := words.Split([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		var args []string
		for _, word := range split {
			args = append(args, string(word))
		}
		replies = append(replies, c.Do(args...).String())
	}
	return strings.Join(replies, "; ")
}

func expect(t *testing.T, c *redistest.Conn, commands, want string) {
	t.Helper()
	if got := say(t, c, commands); !strings.Contains(got, want) {
		t.Errorf("%s:\n got %s\nwant %s", commands, got, want)
	}
}

func eventuallySays(t *testing.T, c *redistest.Conn, commands, want string) {
	t.Helper()
	redistest.Eventually(t, commands+" giving "+want, func() bool { return strings.Contains(say(t, c, commands), want) })
}

func receives(t *testing.T, c *redistest.Conn, want string) {
	t.Helper()
	if got := c.Receive().String(); !strings.Contains(got, want) {
		t.Errorf("received %s, want %s", got, want)
	}
}

func handOver(t *testing.T, shard clustertest.Shard) (heir *clustertest.Member) {
	t.Helper()
	heir = shard.Follower()
	redistest.Eventually(t, "a failover", func() bool { return heir.Leads() || heir.Failover(t.Context()) == nil })
	return heir
}

func moveSlots(t *testing.T, r slot.Range, from, to clustertest.Shard) {
	t.Helper()
	if err := from.Leader().MoveSlots(t.Context(), r, to.Leader().View().Home.ID); err != nil {
		t.Fatal(err)
	}
}

func slotOf(key string) slot.Range {
	return slot.Range{First: slot.Of([]byte(key)), Last: slot.Of([]byte(key))}
}

// startRedisCluster runs two primaries with the slots of a cluster of two shards.
func startRedisCluster(t *testing.T) (first, second string) {
	var addrs, buses [2]string
	var conns [2]*redistest.Conn
	for i := range addrs {
		var err error
		if buses[i], err = redistest.FreePort(); err != nil {
			t.Fatal(err)
		}
		addrs[i] = redistest.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", buses[i])
		conns[i] = redistest.Dial(t, addrs[i])
		share := slot.Share(i, len(addrs))
		say(t, conns[i], fmt.Sprintf("CLUSTER ADDSLOTSRANGE %d %d", share.First, share.Last))
	}
	say(t, conns[0], fmt.Sprintf("CLUSTER MEET %s %s", strings.Replace(addrs[1], ":", " ", 1), buses[1]))
	eventuallySays(t, conns[0], "CLUSTER INFO", "cluster_state:ok")
	return addrs[0], addrs[1]
}

func TestRepliesMatchRedisCluster(t *testing.T) {
	t.Parallel()
	first, second := startRedisCluster(t)
	shards := clustertest.Start(t, 2, 1)
	redis, riffle := redistest.Dial(t, first), shards[0][0].Dial()
	for line := range strings.Lines(`GET a; SET b 1; MGET {a}1 {a}2; MSET b 1 c 2; RENAME b c; WATCH a; BLPOP a 1
SELECT 1; SELECT 0; SELECT x; SELECT 99; MOVE b 0; SWAPDB 0 1; COPY b {b}1 DB 1; COPY b {b}1 DB 0
RPUSH c 1; SORT c BY x*; SORT c BY {c}*; SORT c BY nosort; SORT c GET x*; SORT c GET #; SORT c GET x; SORT c GET {c}x; SORT c STORE b
MULTI; GET a; EXEC; MULTI; GET b; LLEN c; EXEC; EXEC; MULTI; SPUBLISH b x; LLEN c; EXEC; MULTI; MGET a b; EXEC
WATCH b; MULTI; LLEN c; EXEC; SPUBLISH a x; SPUBLISH b x; SSUBSCRIBE a; SSUBSCRIBE b c; SUNSUBSCRIBE a
EVAL "return 1" 1 a; EVAL "return 1" 2 b c; EVAL "return redis.call('get','a')" 0; EVAL "return redis.call('llen','c')" 1 b
EVAL "#!lua\nreturn redis.call('llen','c')" 1 b; EVAL "#!lua\nredis.call('get','b') return redis.call('llen','c')" 0
EVAL "#!lua flags=allow-cross-slot-keys\nreturn redis.call('llen','c')" 1 b; EVAL "#!lua flags=no-cluster\nreturn 1" 0
EVAL "return redis.call('mget','b','c')" 0; EVAL "return redis.call('spublish','a','x')" 0; EVAL "return redis.call('select',1)" 0
REPLICAOF NO ONE; FAILOVER; ASKING; READONLY; GET a; READWRITE; WAIT 0 0; WAIT 1 1; WAIT x 0; INFO cluster; DBSIZE
CLUSTER KEYSLOT {a}b; CLUSTER COUNTKEYSINSLOT 3300; CLUSTER COUNTKEYSINSLOT 15495; CLUSTER COUNTKEYSINSLOT 99999; CLUSTER COUNTKEYSINSLOT x
CLUSTER GETKEYSINSLOT 7365 9; CLUSTER GETKEYSINSLOT 3300 0; CLUSTER GETKEYSINSLOT 1 -1; CLUSTER GETKEYSINSLOT 99999 1; CLUSTER GETKEYSINSLOT x 1
CLUSTER REPLICAS x; CLUSTER COUNT-FAILURE-REPORTS x; CLUSTER SLOT-STATS SLOTSRANGE 3299 3300; CLUSTER SLOT-STATS SLOTSRANGE 9000 9001
CLUSTER SLOT-STATS ORDERBY KEY-COUNT LIMIT 3; CLUSTER SLOT-STATS ORDERBY KEY-COUNT ASC LIMIT 2; CLUSTER SLOT-STATS ORDERBY KEY-COUNT; CLUSTER SLOT-STATS ORDERBY CPU-USEC
CLUSTER SLOT-STATS SLOTSRANGE 5 1; CLUSTER SLOT-STATS SLOTSRANGE 5 99999; CLUSTER SLOT-STATS ORDERBY KEY-COUNT LIMIT 0; CLUSTER SLOT-STATS x y`) {
		line = strings.TrimSpace(line)
		if got, want := say(t, riffle, line), strings.ReplaceAll(say(t, redis, line), second, shards[1][0].Addr); got != want {
			t.Errorf("%s\nRiffle: %s\nRedis:  %s", line, got, want)
		}
	}
	for _, protocol := range []string{"2", "3"} {
		redis.Do("HELLO", protocol)
		riffle.Do("HELLO", protocol)
		for _, query := range []string{"SLOTS", "SHARDS", "NODES", "INFO", "MYID", "MYSHARDID"} {
			if got, want := shapeOf(riffle.Do("CLUSTER", query)), shapeOf(redis.Do("CLUSTER", query)); got != want {
				t.Errorf("CLUSTER %s has the shape %s, and not %s", query, got, want)
			}
		}
	}
	expect(t, riffle, "CLUSTER MEET 127.0.0.1 1", "use `riffle cluster add`")
	expect(t, riffle, "SENTINEL MASTERS", "of one shard")
}

func shapeOf(r redistest.Reply) string {
	shape := string(r.Kind)
	for _, item := range r.Items {
		shape += "(" + shapeOf(item) + ")"
	}
	return shape
}

func TestFollowers(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 2, 3)
	leader, follower := shards[0].Leader(), shards[0].Follower()
	l, f, moved := leader.Dial(), follower.Dial(), "(error) MOVED 3300 "+leader.Addr

	expect(t, l, "SET b 1; WAIT 2 0; WAITAOF 1 2 0; WAIT 3 1", "OK; (integer) 2; [(integer) 1, (integer) 2]; (integer) 2")
	expect(t, f, "GET b; SET b 2; FLUSHALL", moved+"; "+moved+"; (error) READONLY")
	expect(t, f, `EVAL "return redis.call('get','b')" 0`, "non local key")
	eventuallySays(t, f, "DBSIZE; SCAN 0", `(integer) 1; ["0", ["b"]]`)
	expect(t, f, "READONLY; GET b; MULTI; GET b; EXEC; SET b 2; GET a", `OK; "1"; OK; QUEUED; ["1"]; `+moved+"; (error) MOVED 15495")
	expect(t, f, `EVAL_RO "return redis.call('get','b')" 1 b; EVAL "#!lua\nreturn 1" 1 b`, `"1"; `+moved)
	expect(t, f, `MULTI; EVAL "return redis.call('del','b')" 1 b; EXEC; READWRITE; GET b`, "QUEUED; "+moved+"; OK; "+moved)
	expect(t, f, "WAIT 0 0", "cannot be used with replica")

	host, port, _ := net.SplitHostPort(leader.Addr)
	expect(t, f, "ROLE", fmt.Sprintf(`["slave", %q, (integer) %s, "connected"`, host, port))
	expect(t, f, "HELLO", `"mode", "cluster", "role", "replica"`)
	if f.Info("master_port") != port || l.Info("role") != "master" || l.InfoInt("connected_slaves") != 2 || l.Info("redis_mode") != "cluster" {
		t.Error(l.Do("INFO").Text, f.Do("INFO", "replication").Text)
	}
	expect(t, f, "CLUSTER REPLICAS "+leader.View().Self.ID, "myself,slave "+leader.View().Self.ID)
	expect(t, f, "CLUSTER REPLICAS "+follower.View().Self.ID, "not a master")

	out, err := exec.CommandContext(t.Context(), redistest.Program(t, "redis-cli"), "--cluster", "check", follower.Addr).CombinedOutput()
	if text := string(out); err != nil || !strings.Contains(text, "All 16384 slots covered") || strings.Count(text, "2 additional replica") != 2 {
		t.Errorf("redis-cli --cluster check: %v\n%s", err, out)
	}
}

func TestFailoverRedirects(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 2, 3)
	old := shards[0].Leader()
	blocked, queued, c := old.Dial(), old.Dial(), old.Dial()
	blocked.Send("BLPOP", "b", "0")
	expect(t, queued, "MULTI; SET c 1", "QUEUED")
	eventuallySays(t, c, "INFO clients", "blocked_clients:1")
	cached, loaded := "return 'cached'", c.Do("SCRIPT", "LOAD", "return 'loaded'").Text
	c.Do("EVAL", cached, "0")
	expect(t, c, "MSET {b}1 1 {b}2 2", "OK")
	token := c.Do("KEYPAGE", "{b}", "LIMIT", "1").Items[0].Text

	heir := handOver(t, shards[0])
	receives(t, blocked, "MOVED 3300")
	expect(t, queued, "EXEC; EXEC", "MOVED 7365 "+heir.Addr+"; (error) ERR EXEC without MULTI")
	digest := shards[1].Leader().Dial().Do("SCRIPT", "LOAD", cached).Text
	expect(t, heir.Dial(), "EVALSHA "+loaded+" 0; EVALSHA "+digest+" 0", `"loaded"; "cached"`)
	expect(t, c, "KEYPAGE {b} LIMIT 1 AFTER "+token, `[(nil), (integer) 2, ["{b}2"]]`)

	// During an election a request waits, and the other shard serves.
	heir.Stop()
	expect(t, shards[1].Leader().Dial(), "SET a 1", "OK")
	eventuallySays(t, c, "MGET a {b}1", `["1", "1"]`)
}

func TestMoveRedirects(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 2, 1)
	source, target := shards[0][0], shards[1][0]
	blocked, stays, watcher, listener, c := source.Dial(), source.Dial(), source.Dial(), source.Dial(), source.Dial()
	blocked.Send("BLPOP", "b", "0")
	stays.Send("BLPOP", "c", "0")
	expect(t, watcher, "WATCH b", "OK")
	expect(t, listener, "SSUBSCRIBE b; SSUBSCRIBE c", `["ssubscribe", "c", (integer) 2]`)
	eventuallySays(t, c, "INFO clients", "blocked_clients:2")

	moveSlots(t, slotOf("b"), shards[0], shards[1])
	receives(t, blocked, "MOVED 3300")
	receives(t, listener, `["sunsubscribe", "b", (integer) 1]`)
	expect(t, c, "GET b; RPUSH c x", "MOVED 3300 "+target.Addr+"; (integer) 1")
	receives(t, stays, `["c", "x"]`)
	expect(t, target.Dial(), "SET b 1", "OK")
	expect(t, watcher, "MULTI; SET c 1; EXEC", "(nil array)")
}

func TestNewShardGetsScripts(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 1, 1)
	c := shards[0][0].Dial()
	expect(t, c, `MSET a 1 b 2; EVAL "#!lua\nreturn redis.call('mget','a','b')" 1 c`, `OK; ["1", "2"]`)
	expect(t, c, `FUNCTION LOAD "#!lua name=l\nredis.register_function('f',function(k) return redis.call('get',k[1]) end)"`, `"l"`)
	digest := c.Do("SCRIPT", "LOAD", "return 7").Text

	added := addShard(t, shards[0])
	eventuallySays(t, c, "MSET a 1 b 2", "CROSSSLOT")
	moveSlots(t, slotOf("a"), shards[0], added)
	expect(t, added[0].Dial(), "FCALL f 1 a; EVALSHA "+digest+" 1 a", `"1"; (integer) 7`)
}

func TestMessagesCrossTheCluster(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 2, 3)
	near, far, c := shards[0].Follower().Dial(), shards[1].Follower().Dial(), shards[0].Leader().Dial()
	expect(t, near, "SSUBSCRIBE b", "ssubscribe")
	expect(t, far, "PSUBSCRIBE n*", "psubscribe")
	expect(t, c, "SPUBLISH b sharded", "(integer) 0")
	receives(t, near, `["smessage", "b", "sharded"]`)
	expect(t, c, "SET b text; MULTI ATOMIC; PUBLISH news undone; INCR b; EXEC", "EXECABORT")
	for i := range 100 {
		say(t, c, fmt.Sprintf("PUBLISH news %d; MULTI; SET b 1; PUBLISH news after; EXEC", i))
	}
	for i := range 100 {
		receives(t, far, fmt.Sprintf(`"news", "%d"]`, i))
		receives(t, far, `"news", "after"]`)
	}
	if links := c.Do("CLUSTER", "LINKS").Items; len(links) != 5 {
		t.Errorf("the links are %v", links)
	}

	// Without a majority the write cannot commit, so its message must not leave.
	leader := shards[0].Leader()
	for _, m := range shards[0] {
		if m != leader {
			m.Stop()
		}
	}
	c.Send("EVAL", "redis.call('set','b',2) redis.call('publish','news','lost')", "1", "b")
	redistest.Eventually(t, "the end of the reign", func() bool { return !leader.Leads() })
	eventuallySays(t, leader.Dial(), "PUBLISH news last", "(integer) 0")
	receives(t, far, `"last"`)
}

// A leader that has lost writes forgets the map while it rebuilds its data, and
// keeps marks that will never be reached. Neither may hold in a new client's messages.
func TestADeposedLeaderSpreadsMessages(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 2, 3, "--cluster-election-timeout", "2000") // Time for the write to begin.
	leader, far := shards[0].Leader(), shards[1].Follower().Dial()
	expect(t, far, "SUBSCRIBE news", "subscribe")
	c, forgot, resumed := leader.Dial(), make(chan struct{}), make(chan struct{})
	resume := sync.OnceFunc(func() { close(resumed) })
	defer resume()
	stall := sync.OnceFunc(func() {
		close(forgot)
		<-resumed
	})
	leader.Watch(func(_, next *topology.View) {
		if next.Home == nil {
			stall()
		}
	})
	for _, m := range shards[0] {
		if m != leader {
			m.Stop()
		}
	}
	c.Send("SET", "b", "lost")
	select {
	case <-forgot:
		c = leader.Dial()
		expect(t, c, "PUBLISH news rebuilding", "(integer) 0")
		receives(t, far, `"rebuilding"`)
	case <-time.After(20 * time.Second):
		t.Fatal("the leader did not rebuild its data")
	}
	resume()
	eventuallySays(t, c, "READONLY; GET b", "OK; (nil)")
	expect(t, c, "PUBLISH news rebuilt", "(integer) 0")
	receives(t, far, `"rebuilt"`)
}

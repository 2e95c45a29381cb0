package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
)

func TestSentinelClients(t *testing.T) {
	t.Parallel()
	shard := clustertest.Start(t, 1, 3)[0]
	old, follower := shard.Leader(), shard.Follower()
	spaced := func(m *clustertest.Member) string { return strings.Replace(m.Addr, ":", " ", 1) }
	c, listener := follower.Dial(), old.Dial()
	expect(t, c, "SENTINEL GET-MASTER-ADDR-BY-NAME mymaster", fmt.Sprintf(`["%s"]`, strings.Replace(old.Addr, ":", `", "`, 1)))
	expect(t, c, "SENTINEL GET-MASTER-ADDR-BY-NAME x; SENTINEL MASTER x", "(nil array); (error) ERR No such master with that name")
	expect(t, c, "SENTINEL MASTERS", `"flags", "master"`)
	expect(t, c, "SENTINEL REPLICAS mymaster", `["name", "`+follower.Addr)
	expect(t, c, "SENTINEL SENTINELS mymaster", `["name", "`+old.View().Self.ID)
	expect(t, c, "SENTINEL CKQUORUM mymaster", "OK 3 usable")
	expect(t, listener, "SUBSCRIBE +switch-master", "subscribe")

	plain, blocked, aware := old.Dial(), old.Dial(), old.Dial()
	expect(t, plain, "MSET a 1 b 2; RENAME a c", "OK; OK")
	expect(t, aware, "CLUSTER MYID; GET b", `"2"`)
	blocked.Send("BLPOP", "list", "0")
	eventuallySays(t, plain, "INFO clients", "blocked_clients:1")
	client := redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: "mymaster", SentinelAddrs: []string{shard[0].Addr, shard[1].Addr, shard[2].Addr},
	})
	defer client.Close()
	if err := client.Incr(t.Context(), "n").Err(); err != nil {
		t.Fatal(err)
	}

	heir := handOver(t, shard)
	receives(t, listener, fmt.Sprintf("mymaster %s %s", spaced(old), spaced(heir)))
	expect(t, aware, "GET b", "MOVED 3300 "+heir.Addr)
	if plain.Send("INCR", "n"); !plain.Closed() || !blocked.Closed() {
		t.Error("a client that knows no redirects stays with the former leader")
	}
	if n, err := client.Incr(t.Context(), "n").Result(); n != 2 {
		t.Fatalf("after a handover: %d, %v", n, err)
	}

	heir.Stop()
	redistest.Eventually(t, "a write after the leader's death", func() bool { return client.Set(t.Context(), "n", 0, 0).Err() == nil })
	eventuallySays(t, old.Dial(), "SENTINEL REPLICAS mymaster", "s_down,slave,disconnected")
}

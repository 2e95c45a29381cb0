package cluster_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

func addShard(t *testing.T, seed clustertest.Shard) clustertest.Shard {
	t.Helper()
	m := clustertest.StartMember(t)
	if err := m.NewShard(t.Context(), topology.Founding{Seed: seed[0].Peer}); err != nil {
		t.Fatal(err)
	}
	redistest.Eventually(t, "news of the shard", func() bool {
		v := seed.Leader().View()
		row := v.Shard(m.View().Home.ID)
		return row != nil && v.Primary(row) != nil
	})
	return clustertest.Shard{m}
}

func goRedisCluster(t *testing.T, shards []clustertest.Shard) *redis.ClusterClient {
	options := redis.ClusterOptions{MaxRedirects: 20}
	for _, m := range slices.Concat(shards...) {
		options.Addrs = append(options.Addrs, m.Addr)
	}
	client := redis.NewClusterClient(&options)
	t.Cleanup(func() { client.Close() })
	return client
}

// fill sets n keys, each to its own name, and returns them in order.
func fill(t *testing.T, client *redis.ClusterClient, n int) (keys []string) {
	t.Helper()
	pipe := client.Pipeline()
	for i := range n {
		keys = append(keys, fmt.Sprintf("key:%05d", i))
		pipe.Set(t.Context(), keys[i], keys[i], 0)
	}
	if _, err := pipe.Exec(t.Context()); err != nil {
		t.Fatal(err)
	}
	return keys
}

// Whichever member is asked, the cluster must answer as a single server does.
func TestScatterMatchesOneServer(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 3, 1)
	single := redistest.Dial(t, servertest.Start(t).Addr)
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	key := func() string { return pick("k", "h", "{k}") + strconv.Itoa(random.IntN(20)) }
	members := []*redistest.Conn{shards[0][0].Dial(), shards[1][0].Dial(), shards[2][0].Dial()}
	for _, c := range []*redistest.Conn{single, members[0]} {
		say(t, c, "ACL SETUSER some on nopass ~k* %R~h1* +@all") // The other members do not know the user.
	}
	resume := ""
	for range 200 {
		for _, write := range [][]string{{"SET", key(), pick("", "v", "\r\n$-1\r\n")}, {"HSET", key(), "f", "1"}} {
			single.Do(write...)
			for _, c := range members {
				c.Do(write...) // All but the owner refuse.
			}
		}
		keys := "k0 h0" // Of two slots, lest there be a redirect.
		for range 3 {
			keys += " " + key()
		}
		c, user := members[random.IntN(3)], "default"
		if c == members[0] {
			user = pick("default", "some")
		}
		request := pick(
			pick("MGET ", "EXISTS ", "TOUCH ", "DEL ", "UNLINK ")+keys,
			"MHGET "+pick("5", "5", "4")+" "+keys+pick("", " FIELDS 2 f g", " FIELDS 2 f"),
			"KEYPAGE "+pick(`""`, "k", "h1", "{k}", "x")+" LIMIT "+pick("0", "1", "5", "99")+pick("", " REV", " OFFSET 3")+pick("", resume),
			pick("DELMATCH *1?", "DELMATCH {k}*5", "MGET "+keys))
		request = fmt.Sprintf("RESET; HELLO %s AUTH %s x; %s", pick("2", "3"), user, request)
		_, got, _ := strings.Cut(say(t, c, request), "riffle_version")
		_, want, _ := strings.Cut(say(t, single, request), "riffle_version")
		if got != want || got == "" {
			t.Fatalf("%s:\n got %s\nwant %s", request, got, want)
		}
		say(t, c, "RESET")
		if token := single.Do("KEYPAGE", "", "LIMIT", pick("3", "20")).Items[0]; !token.IsNil() {
			resume = " AFTER " + token.Text
		}
		say(t, single, "RESET")
	}

	c := members[0]
	c.SendRaw("SET b 1\r\nMGET a b\r\nINCR b\r\nDEL a b\r\nGET b\r\n")
	for _, want := range []string{"OK", `[(nil), "1"]`, "(integer) 2", "(integer) 1", "(nil)"} {
		receives(t, c, want)
	}
	expect(t, c, "KEYPAGE k LIMIT 1 OFFSET 100001", "at most 100000")
	expect(t, c, "MULTI; DELMATCH k*; DISCARD; MULTI; DELMATCH {b}*; EXEC", "same slot; OK; OK; QUEUED; [(integer) 0]")
	expect(t, c, "CLIENT TRACKING ON; MGET a b", "CROSSSLOT")
}

func TestScatterWaitsForAPausedShard(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 2, 1)
	c, other, paused := shards[0][0].Dial(), shards[0][0].Dial(), shards[1][0].Dial()
	expect(t, paused, "SET a 1; CLIENT PAUSE 60000 WRITE", "OK; OK")
	expect(t, c, "SET b 1", "OK")
	c.Send("DEL", "a", "b")
	eventuallySays(t, other, "MGET a b", `["1", (nil)]`)
	say(t, paused, "CLIENT UNPAUSE")
	receives(t, c, "(integer) 2")

	shards[1][0].Stop()
	expect(t, c, "SET b 1", "OK")
	c.Send("DEL", "a", "b")
	expect(t, other, "MGET a b", "CLUSTERDOWN")
	receives(t, c, "ERR CLUSTERDOWN The cluster is down (DEL stopped after deleting 1 keys)")
}

// scanPage follows redirects from the member at addr, and returns where it ended up.
func scanPage(t *testing.T, conns map[string]*redistest.Conn, addr string, args ...string) (reply redistest.Reply, at string) {
	t.Helper()
	redistest.Eventually(t, "a page", func() bool {
		if conns[addr] == nil {
			conns[addr] = redistest.Dial(t, addr)
		}
		if reply = conns[addr].Do(append([]string{"CLUSTERSCAN"}, args...)...); strings.HasPrefix(reply.Text, "MOVED") {
			addr = strings.Fields(reply.Text)[2]
		}
		return !reply.IsError()
	})
	return reply, addr
}

func TestClusterScanOptions(t *testing.T) {
	t.Parallel()
	c := clustertest.Start(t, 1, 1)[0][0].Dial()
	expect(t, c, "MSET {a}1 1 b 1; RPUSH {a}2 x", "OK; (integer) 1")
	first := "0-{" + slot.Slot(0).Tag() + "}-0"
	for request, want := range map[string]string{
		"0":                       `["` + first + `", []]`,
		first + " TYPE list":      `["0", ["{a}2"]]`,
		first + " MATCH b*":       `["0", ["b"]]`,
		first + " MATCH {a}*":     `["0-{` + slot.Of([]byte("a")).Tag() + `}-0", []]`,
		"0-{a}-0 MATCH {a}1":      `["0", ["{a}1"]]`,
		"0-{b}-0 SLOT 3300":       `["0", ["b"]]`,
		"other-{b}-77 SLOT 3300":  `["0", ["b"]]`,
		"0 MATCH {a}* SLOT 4":     `["0", []]`,
		"1":                       "ERR Invalid cursor",
		"0-{a}-x":                 "ERR Invalid cursor",
		"0-{a}-4294967296":        "ERR Invalid cursor",
		"0 SLOT 16384":            "ERR Invalid or out of range slot",
		first + " SLOT 5":         "ERR Cursor slot mismatch with SLOT argument",
		"0 SLOT 1 COUNT 1 SLOT 2": "ERR SLOT option can only be specified once",
		"0 COUNT 0":               "ERR syntax error",
		"0 SLOT":                  "ERR syntax error",
	} {
		expect(t, c, "CLUSTERSCAN "+request, want)
	}
}

func TestWholeClusterThroughMovesAndFailovers(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 2, 3)
	client := goRedisCluster(t, shards)
	keys := fill(t, client, 2000)

	ctx, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	defer readers.Wait()
	defer stop()
	readers.Go(func() { readThroughout(ctx, t, shards[1].Follower().Addr, keys) })
	readers.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			if err := client.Set(t.Context(), keys[i%len(keys)], keys[i%len(keys)], 0).Err(); err != nil {
				t.Error(err)
				return
			}
		}
	})

	var found []string
	conns, addr := map[string]*redistest.Conn{}, shards[0][0].Addr
	for cursor, page := "0", 0; cursor != "0" || page == 0; page++ {
		var reply redistest.Reply
		reply, addr = scanPage(t, conns, addr, cursor, "COUNT", "250")
		cursor, found = reply.Items[0].Text, append(found, reply.Items[1].Strings()...)
		switch page {
		case 2: // Some of these slots are behind the cursor, and some ahead.
			moveSlots(t, slot.Range{First: 1000, Last: 3000}, shards[0], shards[1])
		case 4:
			moveSlots(t, slot.Range{First: 9000, Last: 15000}, shards[1], shards[0])
		case 3, 6:
			handOver(t, shards[0])
		}
	}
	if slices.Sort(found); !slices.Equal(found, keys) {
		t.Errorf("the scan found %d keys of %d", len(found), len(keys))
	}
	stop()
	readers.Wait()
	expect(t, shards[0].Follower().Dial(), "DELMATCH key:*; KEYPAGE key LIMIT 0", "(integer) 2000; [(nil), (integer) 0, []]")
}

// readThroughout checks that reads across shards miss none of keys, until ctx ends.
func readThroughout(ctx context.Context, t *testing.T, addr string, keys []string) {
	c := redis.NewClient(&redis.Options{Addr: addr})
	defer c.Close()
	for ctx.Err() == nil {
		values, err := c.MGet(t.Context(), keys...).Result()
		if err != nil || !slices.EqualFunc(keys, values, func(key string, value any) bool { return key == value }) {
			t.Errorf("MGET missed keys, or failed: %v", err)
			return
		}
		page, err := c.Do(t.Context(), "KEYPAGE", "key:", "LIMIT", 1, "OFFSET", 1500).Slice()
		if want := fmt.Sprint([]any{len(keys), keys[1500:1501]}); err != nil || fmt.Sprint(page[1:]) != want {
			t.Errorf("KEYPAGE gave %v, %v", page, err)
			return
		}
	}
}

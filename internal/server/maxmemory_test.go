package server_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func infoNumber(t *testing.T, conn *redistest.Conn, name string) int {
	t.Helper()
	_, rest, _ := strings.Cut(conn.Do("INFO").Text, "\n"+name+":")
	text, _, _ := strings.Cut(rest, "\r")
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatalf("INFO's %s: %v", name, err)
	}
	return n
}

func TestEvictionHoldsTheLimitAndSurvivesRestart(t *testing.T) {
	const limit, writes = 1 << 20, 3000
	for policy := range strings.FieldsSeq("allkeys-lru allkeys-lfu allkeys-lrm allkeys-random " +
		"volatile-lru volatile-lfu volatile-lrm volatile-random volatile-ttl") {
		t.Run(policy, func(t *testing.T) {
			s := servertest.Start(t)
			conn := redistest.Dial(t, s.Addr)
			conn.Do("CONFIG", "SET", "maxmemory", strconv.Itoa(limit), "maxmemory-policy", policy)
			for i := range writes {
				conn.Send("SET", strconv.Itoa(i), strings.Repeat("v", 1000), "EX", "1000")
			}
			for range writes {
				equal(t, "SET", conn.Receive().Text, "OK")
			}
			if used := infoNumber(t, conn, "used_memory"); used > limit+4096 || used < limit*9/10 {
				t.Errorf("used_memory is %d", used)
			}
			conn.Do("CONFIG", "SET", "maxmemory", "0")
			left := conn.Do("DBSIZE").Text
			equal(t, "keys left", left, strconv.Itoa(writes-infoNumber(t, conn, "evicted_keys")))
			s.Restart() // Without a limit, so only the journal can remove keys.
			equal(t, "keys after a restart", redistest.Dial(t, s.Addr).Do("DBSIZE").Text, left)
		})
	}
}

func TestEvictionIsADeletion(t *testing.T) {
	s := servertest.Start(t, "--maxmemory-policy", "allkeys-lru", "--notify-keyspace-events", "Eeg")
	conn, watcher, reader, listener := redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr)
	conn.Do("XGROUP", "CREATE", "k", "g", "$", "MKSTREAM")
	listener.Do("PSUBSCRIBE", "__keyevent*")
	reader.Send("XREADGROUP", "GROUP", "g", "c", "BLOCK", "0", "STREAMS", "k", ">")
	for infoNumber(t, conn, "blocked_clients") == 0 {
		time.Sleep(time.Millisecond)
	}
	watcher.Do("WATCH", "k")
	conn.Do("CONFIG", "SET", "maxmemory", "1")
	equal(t, "DBSIZE", conn.Do("DBSIZE").Text, "0")
	equal(t, "event", listener.Receive().Items[2].Text, "__keyevent@0__:evicted")
	if got := reader.Receive().Text; !strings.HasPrefix(got, "NOGROUP") {
		t.Errorf("XREADGROUP: %q", got)
	}
	equal(t, "SET", conn.Do("SET", "k", "v").Text, "OOM command not allowed when used memory > 'maxmemory'.")
	conn.Do("CONFIG", "SET", "maxmemory", "0")
	watcher.Do("MULTI")
	watcher.Do("PING")
	if got := watcher.Do("EXEC"); len(got.Items) > 0 {
		t.Errorf("EXEC ran: %v", got)
	}
}

func TestNothingIsEvictedInsideScriptOrMulti(t *testing.T) {
	conn := redistest.Dial(t, servertest.Start(t, "--maxmemory", "1mb", "--maxmemory-policy", "allkeys-random").Addr)
	equal(t, "EVAL", conn.Do("EVAL", `for i = 1, 20 do redis.call('SETRANGE', i, 200000, 'x') end
		return redis.call('DBSIZE')`, "0").Text, "20")
	conn.Do("FLUSHALL", "SYNC")
	conn.Do("MULTI")
	for i := range 20 {
		conn.Do("SETRANGE", strconv.Itoa(i), "200000", "x")
	}
	conn.Do("DBSIZE")
	equal(t, "DBSIZE in MULTI", conn.Do("EXEC").Items[20].Text, "20")
	for infoNumber(t, conn, "used_memory") > 1<<20 {
		time.Sleep(time.Millisecond)
	}
}

func TestUsageAgreesWithRedis(t *testing.T) {
	ours, theirs := redistest.Dial(t, servertest.Start(t).Addr), redistest.Dial(t, redistest.StartRedis(t))
	theirs.Do("SET", "a", "v")
	payload := theirs.Do("DUMP", "a").Text
	for line := range strings.SplitSeq(`FLUSHALL
		CONFIG SET maxmemory-policy allkeys-lfu lfu-log-factor 0 lfu-decay-time 0
		SET a 1; OBJECT FREQ a; GET a; OBJECT FREQ a; SET a 2; OBJECT FREQ a; APPEND a 1; INCR a; OBJECT FREQ a
		EXPIRE a 100; TYPE a; EXISTS a; OBJECT FREQ a; TOUCH a; OBJECT FREQ a; OBJECT IDLETIME a; OBJECT IDLETIME none
		SET a 3 XX; OBJECT FREQ a; GETSET a 4; OBJECT FREQ a; MSET a 5; OBJECT FREQ a
		HSET h f v; HSET h g v; HGET h f; OBJECT FREQ h; COPY h i; OBJECT FREQ i; RENAME h j; OBJECT FREQ j
		RESTORE r 0 PAYLOAD FREQ 254; OBJECT FREQ r; GET r; GET r; OBJECT FREQ r
		RESTORE s 0 PAYLOAD IDLETIME 1000; OBJECT FREQ s
		CONFIG SET maxmemory-policy allkeys-lru; OBJECT FREQ a; OBJECT FREQ none`, "\n") {
		for command := range strings.SplitSeq(line, ";") {
			args := strings.Fields(command)
			if len(args) > 3 && args[3] == "PAYLOAD" {
				args[3] = payload
			}
			if got, want := ours.Do(args...).Text, theirs.Do(args...).Text; got != want {
				t.Errorf("%s (in %q): got %q, want %q", command, strings.TrimSpace(line), got, want)
			}
		}
	}
}

func TestClientsThatHoldMostAreEvicted(t *testing.T) {
	s := servertest.Start(t, "--maxmemory-clients", "1mb")
	conn, small, exempt, large := redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr)
	exempt.Do("CLIENT", "NO-EVICT", "ON")
	queue := func(client *redistest.Conn, size int) {
		client.Do("MULTI")
		client.Send("ECHO", strings.Repeat("x", size))
	}
	queue(large, 500<<10) // First, lest it be dropped while it is sending.
	queue(small, 100<<10)
	queue(exempt, 700<<10)
	for infoNumber(t, conn, "evicted_clients") == 0 {
		time.Sleep(time.Millisecond)
	}
	for _, client := range []*redistest.Conn{small, exempt} {
		equal(t, "ECHO", client.Receive().Text, "QUEUED")
		equal(t, "DISCARD", client.Do("DISCARD").Text, "OK")
	}
}

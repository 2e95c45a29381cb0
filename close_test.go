package riffle_test

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/riffledb/riffle"
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/redistest"
)

// holdings are what the process has that a server might fail to give back.
type holdings struct {
	goroutines, descriptors int
	arena, heap             int64
}

func held() (h holdings) {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	descriptors, _ := os.ReadDir("/proc/self/fd") // Elsewhere they go uncounted.
	h.goroutines, h.descriptors, h.heap = runtime.NumGoroutine(), len(descriptors), int64(stats.HeapAlloc)
	h.arena, _ = arena.Pages()
	return h
}

func TestCloseGivesEverythingBack(t *testing.T) {
	const starts, heapNoise = 300, 512 << 10
	live := func(i int) {
		t.Run("", func(t *testing.T) {
			options := riffle.Options{Addr: "127.0.0.1:0"}
			if i%3 == 0 {
				options.Args = []string{"--io-threads", "2"}
			}
			if i%50 == 0 {
				options.Dir = t.TempDir()
			}
			s := start(t, options)
			useEverything(t, s)
			s.Close() // With the clients still there.
		})
	}
	live(0)
	before := held()
	for i := range starts {
		live(i)
	}
	var after holdings
	if !redistest.Await(func() bool {
		after = held()
		return after.goroutines <= before.goroutines && after.descriptors <= before.descriptors &&
			after.arena == before.arena && after.heap < before.heap+heapNoise
	}) {
		t.Errorf("before: %+v\nafter:  %+v", before, after)
	}
}

// useEverything leaves data of each type, indexes, timers and waiting clients.
func useEverything(t *testing.T, s *riffle.Server) {
	c := redistest.Dial(t, s.Addr())
	c.Do("EVAL", `for i = 1, 200 do
		redis.call('SET', 'key:' .. i, string.rep('v', i), 'EX', 1000)
		redis.call('HSETEX', 'hash', 'EX', 1000, 'FIELDS', 1, i, string.rep('v', 70))
		redis.call('ZADD', 'zset', i, i)
		redis.call('SADD', 'set', 'm' .. i)
		redis.call('RPUSH', 'list', i)
		redis.call('XADD', 'stream', '*', 'n', i)
	end`, "0")
	for command := range strings.SplitSeq("HELLO 3, CLIENT TRACKING ON, GET key:1, SETRANGE large 100000 x, HPAGE hash LIMIT 2, "+
		"KEYPAGE key: LIMIT 2, SCAN 0 MATCH key:10*, XGROUP CREATE stream g 0, XREADGROUP GROUP g c STREAMS stream >, "+
		"UNLINK zset, BGSAVE, WATCH set, MULTI, DEL list", ",") {
		if reply := c.Do(strings.Fields(command)...); reply.IsError() {
			t.Fatal(command, reply)
		}
	}
	dial(t, s).Do("SUBSCRIBE", "news")
	dial(t, s).Do("MONITOR")
	dial(t, s).Send("BLPOP", "never", "1000")
	dial(t, s).Do("CLIENT", "PAUSE", "1000000", "WRITE")
}

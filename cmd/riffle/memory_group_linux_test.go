//go:build !race

package main

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/riffledb/riffle/internal/redistest"
)

// groupLimit, in the environment, is a control group's limit for the child to believe in.
const groupLimit = "RIFFLE_TEST_GROUP_LIMIT"

func init() {
	if limit := os.Getenv(groupLimit); limit != "" {
		systemRoot = fstest.MapFS{"proc/self/cgroup": {Data: []byte("0::/")}, "sys/fs/cgroup/memory.max": {Data: []byte(limit)}}
	}
}

func TestWhatOvershootsMaxMemoryStopsShortOfTheGroupsLimit(t *testing.T) {
	t.Setenv(groupLimit, "134217728")
	_, addr := serveIn(t, t.TempDir(), "--appendonly", "no", "--save", "", "--io-threads", "1")
	c := redistest.Dial(t, addr)
	expectOOM(t, c, "SETRANGE", "huge", "130000000", "x")
	expectOOM(t, c, "SETBIT", "huge", "1040000000", "1")
	expectOOM(t, c, "EVAL", "for i = 1, 7000 do redis.call('SETRANGE', i, 20000, 'v') end", "0")
	if used := c.InfoInt("used_memory"); used < 72<<20 || used > 97<<20 {
		t.Errorf("a script was stopped at %d bytes", used)
	}

	expectReply(t, c, "OK", "CONFIG", "SET", "maxmemory-policy", "allkeys-random")
	redistest.Eventually(t, "eviction", func() bool { return !c.Do("SET", "k", "v").IsError() && c.InfoInt("used_memory") < 73<<20 })
	for _, maxMemory := range []string{"0", "1gb"} {
		expectReply(t, c, "OK", "CONFIG", "SET", "maxmemory", maxMemory)
		expectReply(t, c, "OK", "FLUSHALL", "SYNC")
		expectReply(t, c, "(integer) 110000001", "SETRANGE", "huge", "110000000", "x")
	}
}

func TestSlotsThatDoNotFitStayWhereTheyAre(t *testing.T) {
	source := startNodes(t, 1)[0]
	t.Setenv(dataLimit, "419430400") // The data gets 128 MiB of it.
	target := startNodes(t, 1)[0]
	runTool(t, 0, "create", source.address)
	runTool(t, 0, "add", target.address, "-u", "redis://"+source.address, "--yes")
	from, to := redistest.Dial(t, source.address), redistest.Dial(t, target.address)
	move := func() string {
		return from.Do("CLUSTER", "MOVESLOTS", "0", "16383", to.Do("CLUSTER", "MYSHARDID").Text).Text
	}

	for _, fill := range []string{
		"redis.call('SETRANGE', 'huge', 140000000, 'v')",
		"for i = 1, 7000 do redis.call('SETRANGE', i, 20000, 'v') end",
	} {
		from.Do("EVAL", fill, "0")
		if got := move(); !strings.Contains(got, "refuses the slots: the system has no more memory") {
			t.Fatalf("%s: got %s, and the target printed:\n%s", fill, got, target.output())
		}
		expectReply(t, from, "OK", "FLUSHALL", "SYNC")
	}
	from.Do("SET", "k", "v")
	redistest.Eventually(t, "a move that fits", func() bool { return move() == "OK" })
	target.kill()
	target.start()
	to = redistest.Dial(t, target.address)
	redistest.Eventually(t, "the log to be replayed", func() bool { return to.Do("GET", "k").Text == "v" })
	expectReply(t, to, "(integer) 1", "DBSIZE")
}

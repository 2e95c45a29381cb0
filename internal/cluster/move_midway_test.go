package cluster_test

import (
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
	"github.com/riffledb/riffle/internal/slot"
)

// These commands let go of their keys for a while, in which the slot can leave.

func TestSlotLeavesWhileAnIndexIsBuilt(t *testing.T) {
	p := startPair(t, 1)
	source, reader := p.from[0].Dial(), p.from[0].Dial()
	source.Do("EVAL", "for i = 1, 150000 do redis.call('hset', KEYS[1], i, i) end", "1", "{b}hash")
	finish := p.pauseAt(slotOfB, "caught up")
	before := source.InfoInt("used_memory")
	reader.Send("HPAGE", "{b}hash", "BY", "FIELD", "LIMIT", "1")
	for start := time.Now(); source.InfoInt("used_memory") < before+100_000; { // To sleep would be to miss the building.
		if time.Since(start) > time.Minute {
			t.Fatal("no index was built")
		}
	}
	if err := finish(); err != nil {
		t.Fatal(err)
	}
	if got := reader.Receive().String(); !strings.Contains(got, "MOVED") && !strings.Contains(got, "150000") {
		t.Errorf("got %s", got)
	}
}

func TestSlotLeavesDuringMigrate(t *testing.T) {
	for _, stage := range []string{"fenced", "released"} {
		p := startPair(t, 1)
		address := servertest.Start(t).Addr
		source, outside := p.from[0].Dial(), redistest.Dial(t, address)
		run(t, source, "SET {b}1 1")
		run(t, outside, "CLIENT PAUSE 60000 WRITE")
		host, port, _ := net.SplitHostPort(address)
		source.Send("MIGRATE", host, port, "{b}1", "0", "60000")
		redistest.Eventually(t, "the key arriving", func() bool { return outside.InfoInt("blocked_clients") == 1 })
		finish := p.pauseAt(slotOfB, stage)
		run(t, outside, "CLIENT UNPAUSE")
		if got := source.Receive().String(); !strings.Contains(got, "not deleted") {
			t.Errorf("once the slot was %s, got %s", stage, got)
		}
		if err := finish(); err != nil {
			t.Fatal(err)
		}
		wantReply(t, p.to[0].Dial(), "GET {b}1", "1")
	}
}

func TestSlotLeavesTheOnlyShardDuringASearch(t *testing.T) {
	// Each key is tried against all these patterns, which makes a search outlast the move.
	slowUser := []string{"ACL", "SETUSER", "slow", "on", "nopass", "+@all"}
	for i := range 1000 {
		slowUser = append(slowUser, "~*x*"+strconv.Itoa(i))
	}
	for _, search := range [][]string{{"KEYPAGE", "", "LIMIT", "10000"}, {"DELMATCH", "*"}} {
		only := clustertest.Start(t, 1, 1)[0]
		c := only[0].Dial()
		c.Do("EVAL", "for i = 1, 10000 do redis.call('set', i, i) end", "0")
		c.Do(append(slowUser, "~?*")...)
		run(t, c, "AUTH slow x")
		c.Send(search...)
		moveSlots(t, slot.Range{First: 16000, Last: slot.Count - 1}, only, addShard(t, only))
		count := c.Receive()
		if len(count.Items) == 3 {
			if keys := count.Items[2].Items; len(keys) != 10000 {
				t.Errorf("KEYPAGE found %d keys", len(keys))
			}
			count = count.Items[1]
		}
		if count.String() != "(integer) 10000" {
			t.Errorf("%s counted %s", search[0], count)
		}
	}
}

package difftest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// TestRestartsKeepEverything checks that every generated command replays as it
// ran, and that a snapshot holds all that it made.
func TestRestartsKeepEverything(t *testing.T) {
	for name, args := range thresholds {
		for _, f := range families {
			t.Run(name+"/"+f.name, func(t *testing.T) {
				t.Parallel()
				for i := range max(*seedCount/4, 1) {
					testRestarts(t, script(f, *firstSeed+i), strings.Fields(args))
					if t.Failed() {
						t.Fatalf("that was seed %d", *firstSeed+i)
					}
				}
			})
		}
	}
}

func testRestarts(t *testing.T, steps []step, args []string) {
	s := servertest.Start(t, append(args, "--databases", strconv.Itoa(databases), "--proto-max-bulk-len", "1mb")...)
	s.SetClock(time.Now())
	for stretch := range slices.Chunk(steps, len(steps)/3+1) {
		runAlone(t, s, stretch)
		expectSameAfterRestart(t, s, "journal")
		if reply := redistest.Dial(t, s.Addr).Do("SAVE"); reply.IsError() {
			t.Fatal(reply)
		}
		expectSameAfterRestart(t, s, "snapshot")
	}
}

func expectSameAfterRestart(t *testing.T, s *servertest.Server, from string) {
	before := contents(t, s)
	s.Restart()
	if difference := firstDifference(before, contents(t, s)); difference != "" {
		t.Errorf("after a restart from the %s, %s", from, difference)
	}
}

// firstDifference compares two descriptions of data, and returns "" if they agree.
func firstDifference(want, got map[string]string) string {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
		if was, is := want[name], got[name]; was != is {
			same := 0
			for same < min(len(was), len(is)) && was[same] == is[same] {
				same++
			}
			skip := max(0, same-200)
			return fmt.Sprintf("%s differs, from byte %d\nwant: %.600s\ngot:  %.600s", name, skip, was[skip:], is[skip:])
		}
	}
	return ""
}

// runAlone sends steps to Riffle only. Time passes, so that keys expire.
func runAlone(t *testing.T, s *servertest.Server, steps []step) {
	sendSteps(t, s.Addr, steps, func(next step) {
		if next.args == nil {
			s.Advance(20 * time.Minute)
		} else {
			s.Advance(time.Millisecond)
		}
	})
}

func sendSteps(t *testing.T, addr string, steps []step, before func(step)) {
	conns, inMulti := []*redistest.Conn{redistest.Dial(t, addr), redistest.Dial(t, addr)}, [2]bool{}
	for _, step := range steps {
		if before(step); step.args == nil {
			continue
		}
		queued := &inMulti[step.client]
		if rule := ruleFor(step.args); rule.neverQueued && *queued || rule.onlyQueued && !*queued {
			continue
		}
		reply := conns[step.client].Do(step.args...)
		switch strings.ToUpper(step.args[0]) {
		case "MULTI":
			*queued = *queued || !reply.IsError()
		case "EXEC", "DISCARD", "RESET":
			// Whatever a mangled one did, this ends the block.
			conns[step.client].Do("DISCARD")
			*queued = false
		}
	}
}

// contents describes all that a server holds, including the order of its keys.
func contents(t *testing.T, s *servertest.Server) map[string]string {
	c := redistest.Dial(t, s.Addr)
	defer c.Close()
	return contentsOf(c, databases)
}

func contentsOf(c *redistest.Conn, databases int) map[string]string {
	libraries := c.Do("FUNCTION", "LIST", "WITHCODE").Items
	all := map[string]string{"the functions": fmt.Sprint(sortedGroups(libraries, 1))}
	for db := range databases {
		c.Do("SELECT", strconv.Itoa(db))
		scan := []string{"SCAN", "0", "COUNT", "1000"}
		keys := walk(c, scan, c.Do(scan...)).Strings()
		all[fmt.Sprintf("the order of database %d", db)] = fmt.Sprintf("%q", keys)
		all[fmt.Sprintf("the index of database %d", db)] = c.Do("KEYPAGE", "", "LIMIT", everything).String()
		for some := range slices.Chunk(keys, 100) {
			for i, value := range describeKeys(c, some) {
				all[fmt.Sprintf("%q in database %d", some[i], db)] = value
			}
		}
	}
	return all
}

// everything is a LIMIT that no test reaches.
const everything = "1000000"

// describeKeys does not depend on encodings, which a restart may change. It reads
// the paging orders too, which a restart builds afresh.
func describeKeys(c *redistest.Conn, keys []string) []string {
	var requests strings.Builder
	for _, key := range keys {
		requests.WriteString(redistest.Encode("TYPE", key) + redistest.Encode("PEXPIRETIME", key) + redistest.Encode("MGET", key))
	}
	c.SendRaw(requests.String())
	kinds, values := make([]string, len(keys)), make([]string, len(keys))
	for i := range keys {
		kinds[i], values[i] = c.Receive().Text, c.Receive().String()+c.Receive().String()
	}
	for i, key := range keys {
		switch kinds[i] {
		case "list":
			values[i] += c.Do("LRANGE", key, "0", "-1").String()
		case "hash":
			values[i] += fieldsInOrder(c, key) + c.Do("HPAGE", key, "LIMIT", everything, "BY", "FIELD").String()
		case "set":
			values[i] += fmt.Sprintf("%q", sortedGroups(c.Do("SMEMBERS", key).Items, 1)) + c.Do("SPAGE", key, "LIMIT", everything).String()
		case "stream":
			values[i] += withoutSeenTimes(c.Do("XINFO", "STREAM", key, "FULL", "COUNT", "0"))
		case "zset":
			values[i] += membersInOrder(c, key)
		}
	}
	return values
}

// fieldsInOrder describes a hash in the order in which its fields were added, with their deadlines.
func fieldsInOrder(c *redistest.Conn, key string) string {
	pairs := c.Do("HPAGE", key, "LIMIT", everything).Items[2]
	query := []string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(pairs.Items) / 2)}
	for pair := range slices.Chunk(pairs.Items, 2) {
		query = append(query, pair[0].Text)
	}
	return pairs.String() + c.Do(query...).String()
}

// membersInOrder describes a sorted set, but for the sign of a zero score. As in
// Redis, only the form of a large set keeps that.
func membersInOrder(c *redistest.Conn, key string) string {
	all := c.Do("ZRANGE", key, "0", "-1", "WITHSCORES").Strings()
	for pair := range slices.Chunk(all, 2) {
		if pair[1] == "-0" {
			pair[1] = "0"
		}
	}
	return fmt.Sprintf("%q", all)
}

// withoutSeenTimes leaves out when each consumer last asked for entries. A read
// that finds none is not a write, so it is not journaled. It also leaves out the
// number of nodes, which follows the settings.
func withoutSeenTimes(r reply) string {
	var text strings.Builder
	for i, item := range r.Items {
		if i == 0 || r.Items[i-1].Text != "seen-time" && !strings.HasPrefix(r.Items[i-1].Text, "radix-tree-") {
			text.WriteString(withoutSeenTimes(item) + " ")
		}
	}
	return "[" + strconv.Quote(r.Text) + text.String() + "]"
}

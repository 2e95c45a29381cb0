package server_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// A scannable says how to fill, empty and scan one kind of collection.
type scannable struct {
	add, remove, scan string
	// element is the arguments that add a name, and options what keeps a reply to names.
	element, options string
}

var scannables = []scannable{
	{"MSET", "DEL", "SCAN", "%s v", ""},
	{"HSET k", "HDEL k", "HSCAN k", "%s v", "NOVALUES"},
	{"SADD k", "SREM k", "SSCAN k", "%s", ""},
	{"ZADD k", "ZREM k", "ZSCAN k", "1 %s", "NOSCORES"},
}

// TestScanPromises walks a collection while it grows, shrinks and changes encoding.
func TestScanPromises(t *testing.T) {
	conn := redistest.Dial(t, servertest.Start(t, "--scan-exact-count", "yes").Addr)
	do := func(command string) redistest.Reply { return conn.Do(strings.Fields(command)...) }
	rapid.Check(t, func(t *rapid.T) {
		do("FLUSHALL")
		kind := rapid.SampledFrom(scannables).Draw(t, "kind")
		apply := func(command, format string, from, to int) {
			var args []string
			for i := from; i < to; i++ {
				args = append(args, fmt.Sprintf(format, strconv.Itoa(i)))
			}
			do(command + " " + strings.Join(args, " "))
		}
		// Names below lasting stay throughout; those up to size come and go.
		lasting := rapid.IntRange(1, 300).Draw(t, "lasting")
		sizes := rapid.Map(rapid.SampledFrom([]int{0, 0, 5, 50, 400, 3000}), func(n int) int { return lasting + n })
		size := sizes.Draw(t, "size")
		apply(kind.add, kind.element, 0, size)

		seen := map[string]bool{}
		for cursor, page := "0", 0; page == 0 || cursor != "0"; page++ {
			count := rapid.IntRange(1, 20+size/4).Draw(t, "count")
			reply := do(fmt.Sprint(kind.scan, " ", cursor, " COUNT ", count, " ", kind.options))
			cursor = reply.Items[0].Text
			names := reply.Items[1].Strings()
			if len(cursor) > 14 || len(names) > count || len(names) < count && cursor != "0" {
				t.Fatalf("COUNT %d gave %d names and cursor %s", count, len(names), cursor)
			}
			for _, name := range names {
				if seen[name] {
					t.Fatalf("%s came twice", name)
				}
				seen[name] = true
			}
			if page%3 == 0 {
				next := sizes.Draw(t, "size")
				apply(kind.add, kind.element, size, next)
				apply(kind.remove, "%s", next, size)
				size = next
			}
		}
		for i := range lasting {
			if !seen[strconv.Itoa(i)] {
				t.Fatalf("%d was missed", i)
			}
		}
	})
}

func TestLastPageIsNeverEmpty(t *testing.T) {
	s := servertest.Start(t)
	s.SetClock(time.Now())
	conn := redistest.Dial(t, s.Addr)
	for i := range 200 {
		conn.Do("SET", fmt.Sprint("brief", i), "v", "PX", "5")
	}
	conn.Do("MSET", "a", "1", "b", "2", "c", "3")
	s.Advance(time.Second)
	reply := conn.Do("SCAN", "0", "COUNT", "3")
	equal(t, "cursor", reply.Items[0].Text, "0")
	equal(t, "keys", len(reply.Items[1].Items), 3)
}

func TestFilteredScanExaminesAtLeastCount(t *testing.T) {
	conn := redistest.Dial(t, servertest.Start(t).Addr)
	fill(conn, 100_000)
	reply := conn.Do("SCAN", "0", "MATCH", "*y*:77777", "COUNT", "100000")
	equal(t, "reply", reply.String(), `["0", ["key:77777"]]`)
}

func fill(conn *redistest.Conn, keys int) {
	args := []string{"MSET"}
	for i := range keys {
		args = append(args, fmt.Sprint("key:", i), "v")
	}
	conn.Do(args...)
}

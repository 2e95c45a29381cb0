package difftest

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func startStopped(t *testing.T) *servertest.Server {
	s := servertest.Start(t, "--databases", strconv.Itoa(databases), "--save", "", "--enable-debug-command", "yes")
	s.SetClock(time.Now())
	return s
}

// runLines sends commands that are separated by semicolons. None may fail.
func runLines(t *testing.T, c *redistest.Conn, lines string) {
	t.Helper()
	for line := range strings.SplitSeq(lines, ";") {
		if got := c.Do(strings.Fields(line)...); got.IsError() {
			t.Fatalf("%s: %s", line, got)
		}
	}
}

// A restart forgets CONFIG SET, so each of these is replayed under other settings.
func TestReplayDoesNotDependOnSettings(t *testing.T) {
	const unsorted = "CONFIG SET zset-max-listpack-entries 0; ZADD z 1 a 2 y 3 b 4 c 5 d 6 z; "
	for _, lines := range []string{
		unsorted + "ZREMRANGEBYLEX z [a [d",
		unsorted + "ZRANGESTORE to z [a [d BYLEX",
		unsorted + "SET to old; ZRANGESTORE to z [zz + BYLEX",
		"CONFIG SET stream-idmp-maxsize 7; XADD s * f v",
		"CONFIG SET stream-idmp-duration 7; XGROUP CREATE s g $ MKSTREAM",
	} {
		t.Run(lines, func(t *testing.T) {
			s := startStopped(t)
			runLines(t, redistest.Dial(t, s.Addr), lines)
			expectSameAfterRestart(t, s, "journal")
		})
	}
}

// When many fields expire at once, most are at first only hidden.
func TestReplayHidesExpiredFields(t *testing.T) {
	s := startStopped(t)
	c := redistest.Dial(t, s.Addr)
	c.Do("EVAL", "for i = 1, 1000 do redis.call('hsetex', 'h1', 'px', i, 'fields', 1, 'f' .. i, i) end", "0")
	runLines(t, c, "DEBUG SET-ACTIVE-EXPIRE 0; HSET h1 lasting 1; RPUSH ids 1")
	s.Advance(time.Minute)
	runLines(t, c, "SORT ids GET h*->f1000 STORE found")
	expectSameAfterRestart(t, s, "journal")
}

func TestServedWaitsAreReplayed(t *testing.T) {
	for _, tc := range []struct{ before, wait, wake, want string }{
		{"PING", "BLPOP a k 0", "RPUSH k 1 2", `["k", "1"]`},
		{"PING", "BLMPOP 0 2 a k RIGHT COUNT 2", "MULTI ATOMIC; RPUSH k 1; RPUSH k 2 3; EXEC", `["k", ["3", "2"]]`},
		{"PING", "BLMOVE k to LEFT LEFT 0", "RPUSH from 1 2; RENAME from k", `"1"`},
		{"PING", "BRPOPLPUSH k to 0", "RPUSH from 2 3 1; SORT from STORE k", `"3"`},
		{"PING", "BZPOPMIN k 0", "GEOADD from 1 1 a 1 1.1 b; GEOSEARCHSTORE k from FROMMEMBER a BYRADIUS 99 km STOREDIST", `["k", "a", "0"]`},
		{"PING", "BZMPOP 0 1 k MAX", "SELECT 1; ZADD k 1 a 2 b; SWAPDB 0 1", `["k", [["b", "2"]]]`},
		{"SELECT 1", "BRPOP k 0", "RPUSH k 1 2; MOVE k 1", `["k", "2"]`},
		{"XGROUP CREATE k g $ MKSTREAM", "XREADGROUP GROUP g c BLOCK 0 STREAMS k >", "XADD k 1-1 f v", `[["k", [["1-1", ["f", "v"]]]]]`},
	} {
		t.Run(tc.wait, func(t *testing.T) {
			s := startStopped(t)
			waiter, waker := redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr)
			runLines(t, waiter, tc.before)
			expectServed(t, waiter, waker, tc.wait, tc.want, func() { runLines(t, waker, tc.wake) })
			expectSameAfterRestart(t, s, "journal")
		})
	}
	t.Run("RESTORE", func(t *testing.T) {
		s := startStopped(t)
		waiter, waker := redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr)
		runLines(t, waker, "RPUSH from 1 2")
		expectServed(t, waiter, waker, "BLPOP k 0", `["k", "1"]`, func() { waker.Do("RESTORE", "k", "5000", waker.Do("DUMP", "from").Text) })
		expectSameAfterRestart(t, s, "journal")
	})
}

func expectServed(t *testing.T, waiter, other *redistest.Conn, wait, want string, wake func()) {
	waiter.Send(strings.Fields(wait)...)
	await(t, "the client to block", func() bool { return other.Info("blocked_clients") == "1" })
	wake()
	if got := waiter.Receive().String(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

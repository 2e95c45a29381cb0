package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// EXEC and DELMATCH take their locks after they have begun.
func TestPauseStopsWritesThatHaveBegun(t *testing.T) {
	s := servertest.Start(t)
	pauser, deleter, counter := redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr)
	pauser.Do("EVAL", "for i = 1, 100000 do redis.call('set', 'k' .. i, 1) end", "0")
	counter.SendRaw(strings.Repeat("MULTI\r\nEVAL \"redis.call('incr', 'n')\" 0\r\nEXEC\r\n", 2000))
	deleter.Send("DELMATCH", "k*")
	state := func() string { return pauser.Do("DBSIZE").Text + " " + pauser.Do("GET", "n").Text }
	for range 20 {
		pauser.Do("CLIENT", "PAUSE", "60000", "WRITE")
		before := state()
		time.Sleep(2 * time.Millisecond)
		if after := state(); after != before {
			t.Fatalf("during a pause, the number of keys and the counter went from %s to %s", before, after)
		}
		pauser.Do("CLIENT", "UNPAUSE")
		time.Sleep(time.Millisecond)
	}
	if got := deleter.Receive(); got.Text != "100000" {
		t.Errorf("DELMATCH = %s", got)
	}
}

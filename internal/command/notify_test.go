package command_test

import (
	"slices"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// The differential test compares every other event, but cannot wait for a deadline.
func TestExpiredFieldsRaiseEvents(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t, "--notify-keyspace-events", "KSghx", "--hash-max-listpack-entries", "1")
	server.SetClock(epoch)
	c, listener := redistest.Dial(t, server.Addr), redistest.Dial(t, server.Addr)
	c.Do("HSETEX", "h", "PX", "1", "FIELDS", "1", "a", "v")
	c.Do("HSETEX", "h", "PX", "9", "FIELDS", "2", "b", "v", "c", "v")
	listener.Do("PSUBSCRIBE", "__*:h")
	for _, want := range [][]string{{"hexpired", "hexpired|1:a"}, {"hexpired", "hexpired|1:b,1:c", "del"}} {
		server.Advance(5 * time.Millisecond)
		c.Do("HLEN", "h")
		var got []string
		for range want {
			got = append(got, listener.Receive().Strings()[3])
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

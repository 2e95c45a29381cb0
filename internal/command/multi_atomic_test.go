package command_test

import (
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// undoEveryWay runs a command in each kind of batch that fails, and then one that stands.
func undoEveryWay(t *testing.T, c *redistest.Conn, name, target string) {
	undone := "redis.call('" + name + "', '" + target + "', 'undone')"
	atomic := "#!lua flags=atomic\n" + undone
	for _, block := range [][][]string{
		{{"EVAL", atomic + " error('no')", "0"}},
		{{"MULTI", "ATOMIC"}, {name, target, "undone"}, {"RENAME", "missing", "other"}, {"EXEC"}},
		{{"MULTI", "ATOMIC"}, {"EVAL", atomic, "0"}, {"EVAL", undone + " error('no')", "0"}, {"EXEC"}},
		{{"MULTI"}, {"EVAL", atomic + " error('no')", "0"}, {"EXEC"}},
	} {
		var last redistest.Reply
		for _, args := range block {
			last = c.Do(args...)
		}
		if text := last.String(); !strings.Contains(text, "(error)") || strings.Contains(text, "cannot be undone") {
			t.Fatalf("%q gave %s", block, last)
		}
	}
	c.Do("MULTI", "ATOMIC")
	c.Do(name, target, "stands")
	c.Do("EXEC")
}

func TestUndonePublishIsNotDelivered(t *testing.T) {
	addr := servertest.Start(t).Addr
	listener := redistest.Dial(t, addr)
	listener.Do("SUBSCRIBE", "news")
	undoEveryWay(t, redistest.Dial(t, addr), "PUBLISH", "news")
	if got := listener.Receive().String(); got != `["message", "news", "stands"]` {
		t.Errorf("first heard %s", got)
	}
}

func TestUndonePushServesNobody(t *testing.T) {
	addr := servertest.Start(t).Addr
	waiter, writer := redistest.Dial(t, addr), redistest.Dial(t, addr)
	waiter.Send("BLPOP", "jobs", "0")
	redistest.Eventually(t, "the client to block", func() bool { return writer.InfoInt("blocked_clients") == 1 })
	undoEveryWay(t, writer, "RPUSH", "jobs")
	if got := waiter.Receive().String(); got != `["jobs", "stands"]` {
		t.Errorf("popped %s", got)
	}
}

package command_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func expectInfo(t *testing.T, c *redistest.Conn, lines ...string) {
	t.Helper()
	info := c.Do("INFO").Text
	for _, line := range lines {
		if !strings.Contains(info, "\n"+line+"\r") {
			t.Fatalf("no %q in\n%s", line, info)
		}
	}
}

func TestAMoveCountsAsOneChange(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		c := redistest.Dial(t, addr)
		for i, line := range []string{
			"RPUSH todo a", "RPUSH todo b", "LMOVE todo todo LEFT RIGHT", "LMOVE todo doing LEFT LEFT",
			"BRPOPLPUSH todo doing 0", "RENAME doing done", "MOVE done 1",
		} {
			c.Do(strings.Fields(line)...)
			expectInfo(t, c, fmt.Sprint("rdb_changes_since_last_save:", i+1))
		}
	})
}

func TestAnErrorThatAScriptPassesOnCountsOnce(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		c := redistest.Dial(t, addr)
		c.Do("SET", "word", "x")
		c.Do("EVAL", "return redis.pcall('LLEN', 'word')", "0")
		c.Do("EVAL", "redis.pcall('LLEN', 'word') return redis.error_reply('MINE no')", "0")
		expectInfo(t, c, "errorstat_WRONGTYPE:count=2", "errorstat_MINE:count=1", "total_error_replies:3")
	})
}

func TestInfoCountsScriptsAndFunctions(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		c := redistest.Dial(t, addr)
		for i := range 510 {
			c.Do("EVAL", fmt.Sprint("return ", i), "0")
		}
		c.Do("SCRIPT", "LOAD", "return 'kept'")
		c.Do("FUNCTION", "LOAD", "#!lua name=pair\nredis.register_function('a', function() end) redis.register_function('b', function() end)")
		expectInfo(t, c, "number_of_cached_scripts:501", "number_of_functions:2", "number_of_libraries:1")
		c.Do("SCRIPT", "FLUSH")
		expectInfo(t, c, "number_of_cached_scripts:0")
	})
}

func TestABlockedCommandCountsWhenItEnds(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		waiter, other := redistest.Dial(t, addr), redistest.Dial(t, addr)
		id := waiter.Do("CLIENT", "ID").Text
		waiter.Send("BLPOP", "jobs", "0")
		line := ""
		for deadline := time.Now().Add(time.Minute); !strings.Contains(line, "cmd=blpop") && time.Now().Before(deadline); {
			line = other.Do("CLIENT", "LIST", "ID", id).Text
		}
		other.Do("RPUSH", "jobs", "x")
		waiter.Receive()
		for want, line := range map[string]string{"tot-cmds=1": line, "tot-cmds=2": waiter.Do("CLIENT", "INFO").Text} {
			if !strings.Contains(line, want) {
				t.Errorf("no %s in %s", want, line)
			}
		}
	})
}

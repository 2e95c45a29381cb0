package command_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func TestAMoveCountsAsOneChange(t *testing.T) {
	for name, addr := range map[string]string{"riffle": servertest.Start(t).Addr, "redis": redistest.StartRedis(t)} {
		c := redistest.Dial(t, addr)
		for i, line := range []string{
			"RPUSH todo a", "RPUSH todo b", "LMOVE todo todo LEFT RIGHT", "LMOVE todo doing LEFT LEFT",
			"BRPOPLPUSH todo doing 0", "RENAME doing done", "MOVE done 1",
		} {
			c.Do(strings.Fields(line)...)
			want := fmt.Sprintf("rdb_changes_since_last_save:%d\r", i+1)
			if info := c.Do("INFO", "persistence").Text; !strings.Contains(info, want) {
				t.Fatalf("%s, after %s: want %q in\n%s", name, line, want, info)
			}
		}
	}
}

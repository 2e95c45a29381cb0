package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

func TestBlockedStreamReadersAreServed(t *testing.T) {
	const groupRead = "XREADGROUP GROUP g bob BLOCK 0 STREAMS s >"
	addr := servertest.Start(t).Addr
	reader, writer := redistest.Dial(t, addr), redistest.Dial(t, addr)
	for _, c := range []struct{ read, write, want string }{
		{"XREAD BLOCK 0 STREAMS other s $ $", "XADD s 2-0 f new", `[["s", [["2-0", ["f", "new"]]]]]`},
		{"XREAD BLOCK 0 STREAMS other +", "RENAME s other", `[["other", [["1-0", ["f", "old"]]]]]`},
		{groupRead, "XADD s 2-0 f new", `[["s", [["2-0", ["f", "new"]]]]]`},
		{groupRead, "XGROUP DESTROY s g", "NOGROUP"},
		{groupRead, "DEL s", "NOGROUP"},
		{groupRead, "SET s text", "WRONGTYPE"},
		{"XREADGROUP GROUP g bob BLOCK 0 CLAIM 3600000 STREAMS s >", "XNACK s g FAIL IDS 1 1-0", `["1-0", ["f", "old"], `},
		{"XREADGROUP GROUP g bob BLOCK 0 CLAIM 50 STREAMS s >", "", `["1-0", ["f", "old"], `},
	} {
		for _, setup := range []string{"FLUSHALL", "XADD s 1-0 f old", "XGROUP CREATE s g 0", "XREADGROUP GROUP g ann STREAMS s >"} {
			writer.Do(strings.Fields(setup)...)
		}
		if reader.Send(strings.Fields(c.read)...); c.write != "" {
			for !strings.Contains(writer.Do("INFO", "clients").Text, "blocked_clients:1") {
				time.Sleep(time.Millisecond)
			}
			writer.Do(strings.Fields(c.write)...)
		}
		if got := reader.Receive().String(); !strings.Contains(got, c.want) {
			t.Errorf("%s, then %s: got %s, want %s", c.read, c.write, got, c.want)
		}
	}
}

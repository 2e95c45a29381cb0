//go:build !race

package main

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

// dataLimit, in the environment, is for the child to set as ulimit -d would.
const dataLimit = "RIFFLE_TEST_DATA_LIMIT"

func init() {
	var limit syscall.Rlimit
	if _, err := fmt.Sscan(os.Getenv(dataLimit), &limit.Cur); err == nil {
		limit.Max = limit.Cur
		if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
			panic(err)
		}
	}
}

func TestRunningOutOfMemoryIsAnError(t *testing.T) {
	t.Setenv(dataLimit, fmt.Sprint(600<<20)) // The data gets 256 MiB of it.
	_, addr := serveIn(t, t.TempDir(), "--appendonly", "no", "--save", "", "--io-threads", "1")
	c := redistest.Dial(t, addr)
	expect := func(command, want string) {
		t.Helper()
		if got := c.Do(strings.Fields(command)...).String(); !strings.Contains(got, want) {
			t.Fatalf("%.60s: got %s, want %s", command, got, want)
		}
	}
	const refused = "OOM command not allowed"
	expect("SETRANGE huge 400000000 x", refused)
	expect("SETBIT huge 4000000000 1", refused)
	expect("SETRANGE large 30000000 x", "30000001")
	if got := c.Do("EVAL", "local v = ('v'):rep(20000) for i = 1, 1e5 do redis.call('HSET', 'hash', i, v) end", "0"); !strings.Contains(got.Text, refused) {
		t.Fatalf("a script that fills the memory: got %s", got)
	}
	expect("SET small "+strings.Repeat("v", 30000), refused)
	expect("RENAME large with-a-name-so-much-longer-that-the-record-moves", "OK")
	expect("DEL with-a-name-so-much-longer-that-the-record-moves", "1")
	expect("SET small 1", "OK")
	expect("COPY hash twin", refused)
	expect("FLUSHALL SYNC", "OK")
	expect("SETRANGE large 30000000 x", "30000001")
	expect("COPY large twin", "1")
}

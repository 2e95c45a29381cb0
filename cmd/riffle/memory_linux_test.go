//go:build !race

package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

// These, in the environment, are for the child to set as ulimit -d and ulimit -v would.
const dataLimit, addressLimit = "RIFFLE_TEST_DATA_LIMIT", "RIFFLE_TEST_ADDRESS_LIMIT"

func init() {
	for name, resource := range map[string]int{dataLimit: syscall.RLIMIT_DATA, addressLimit: syscall.RLIMIT_AS} {
		var limit syscall.Rlimit
		if _, err := fmt.Sscan(os.Getenv(name), &limit.Cur); err == nil {
			limit.Max = limit.Cur
			if err := syscall.Setrlimit(resource, &limit); err != nil {
				panic(err)
			}
		}
	}
}

// With cgo, each thread that starts after the server takes addresses from the heap.
func TestALongReplyUnderALimitOnAddresses(t *testing.T) {
	t.Setenv(addressLimit, fmt.Sprint(uint64(2900)<<20))
	t.Setenv("GOMAXPROCS", "2")
	_, addr := serveIn(t, t.TempDir(), "--appendonly", "no", "--save", "", "--io-threads", "1")
	c := redistest.Dial(t, addr)
	c.Do("SETRANGE", "k", "8388608", "x")
	c.Do("MULTI")
	for range 120 {
		c.Do("GET", "k")
		c.Do("SETBIT", "k", "1", "1")
		c.Do("GET", "k")
		c.Do("SETBIT", "k", "1", "0")
	}
	if got := c.Do("EXEC").Text; !strings.Contains(got, "no memory for its reply") {
		t.Fatalf("got %.200q", got)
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

// fillUp has a script run call, with i counting up, until the memory is full.
func fillUp(t *testing.T, c *redistest.Conn, call string) {
	t.Helper()
	expectOOM(t, c, "EVAL", "local v = ('v'):rep(20000) for i = 1, 1e5 do redis.call("+call+") end", "0")
}

func expectOOM(t *testing.T, c *redistest.Conn, args ...string) {
	t.Helper()
	if got := c.Do(args...); !strings.Contains(got.Text, "OOM command not allowed") {
		t.Fatalf("%.60q: got %.200s", args, got)
	}
}

func TestWhatOutgrowsItsRequestIsRefused(t *testing.T) {
	t.Setenv(dataLimit, fmt.Sprint(600<<20))
	_, addr := serveIn(t, t.TempDir(), "--appendonly", "no", "--save", "", "--io-threads", "1")
	c := redistest.Dial(t, addr)
	c.Do("EVAL", `for i = 1, 2500 do redis.call('RPUSH', 'list', ('v'):rep(20000)) redis.call('RPUSH', 'names', 'wide') end
		for i = 1, 1000 do redis.call('SADD', 'set', 'm' .. i) end redis.call('SET', 'wide', ('v'):rep(20000))`, "0")
	payload := c.Do("DUMP", "list").Text
	fillUp(t, c, `'SET', i, v`)
	expectOOM(t, c, "SPAGE", "set", "LIMIT", "1")
	expectOOM(t, c, "KEYPAGE", "", "LIMIT", "1")
	expectReply(t, c, `["wide"]`, "KEYS", "wide*")

	c.Do("EVAL", "for i = 1, 400 do redis.call('DEL', i) end", "0")
	expectOOM(t, c, "RESTORE", "twin", "0", payload)
	expectOOM(t, c, "SORT", "names", "BY", "nosort", "GET", "*", "STORE", "twin")
	c.Do("DEL", "list")
	redistest.Eventually(t, "the list's memory is free", func() bool { return !c.Do("KEYPAGE", "", "LIMIT", "1").IsError() })
}

func TestALoadThatDoesNotFitIsAnError(t *testing.T) {
	dir, args := t.TempDir(), []string{"--io-threads", "1", "--appendfsync", "no", "--auto-aof-rewrite-percentage", "0"}
	fitsOnlyAsBefore := func() (*child, *redistest.Conn) {
		t.Helper()
		t.Setenv(dataLimit, fmt.Sprint(400<<20)) // The data gets 128 MiB of it.
		spawn(t, dir, append(args, "--port", "0", "--unixsocket", "socket")...).expectExit(1, "no more memory")
		t.Setenv(dataLimit, fmt.Sprint(600<<20))
		server, addr := serveIn(t, dir, args...)
		return server, redistest.Dial(t, addr)
	}
	t.Setenv(dataLimit, fmt.Sprint(600<<20))
	server, addr := serveIn(t, dir, args...)
	c := redistest.Dial(t, addr)
	fillUp(t, c, `'SETRANGE', i, 20000, 'v'`)
	keys := c.Do("DBSIZE").String()
	server.kill()

	server, c = fitsOnlyAsBefore() // From the journal.
	expectReply(t, c, "OK", "SAVE")
	server.kill()
	server, c = fitsOnlyAsBefore() // From the snapshot.
	expectReply(t, c, keys, "DBSIZE")
	server.kill()

	own, _ := filepath.Glob(filepath.Join(dir, "riffle*"))
	for _, name := range own {
		os.Remove(name)
	}
	_, c = fitsOnlyAsBefore() // From dump.rdb.
	expectReply(t, c, keys, "DBSIZE")
}

func TestRunningOutOfGoHeapIsAnError(t *testing.T) {
	t.Setenv(dataLimit, fmt.Sprint(400<<20)) // The heap gets about a third of it.
	_, addr := serveIn(t, t.TempDir(), "--appendonly", "no", "--save", "", "--io-threads", "1")
	c := redistest.Dial(t, addr)
	c.Do("EVAL", `redis.call('SET', 'wide', ('v'):rep(30000))
		for i = 1, 20000 do redis.call('RPUSH', 'names', 'wide') end`, "0")
	const wide = "local wide, t = redis.call('GET', 'wide'), {} "
	for _, command := range [][]string{
		strings.Fields("SORT_RO names BY nosort GET *"),
		strings.Fields("SORT_RO names ALPHA BY *"),
		strings.Fields("SORT names BY nosort GET * STORE twin"),
		strings.Fields("WATCH" + strings.Repeat(" k", 400_000)),
		{"EVAL", "return #('x'):rep(4e8)", "0"},
		{"EVAL", wide + "for i = 1, 2e4 do t[i] = wide .. i end", "0"},
		{"EVAL", wide + "for i = 1, 2e4 do t[i] = wide end return t", "0"},
		{"EVAL", strings.Repeat("f()", 2<<20), "0"},
	} {
		if got := c.Do(command...); !got.IsError() || !strings.Contains(got.Text, "memory for") {
			t.Fatalf("%.60q: got %.200s", command[:min(len(command), 8)], got)
		}
	}

	c.Do("MULTI")
	c.Do("SORT_RO", "names", "BY", "nosort", "GET", "*")
	c.Do("SET", "ran", "1")
	if got := c.Do("EXEC"); !strings.HasPrefix(got.Text, "OOM the command has run") {
		t.Fatalf("EXEC: got %.200s", got)
	}
	expectReply(t, c, `"1"`, "GET", "ran")
	if got := c.Do(strings.Fields("SORT_RO names BY nosort LIMIT 0 500 GET *")...); got.IsError() {
		t.Fatalf("a reply of 15 MB, after all that: %s", got)
	}
}

func TestCommandsFromElsewhereThatDoNotFitAreAnError(t *testing.T) {
	// The first are short to send. The last, which overflow, ask for nothing by themselves.
	var commands [][]string
	for i, value := 0, strings.Repeat("v", 20000); i < 7000; i++ {
		if commands = append(commands, []string{"SET", fmt.Sprint(i), value}); i < 5500 {
			commands[i] = []string{"SETRANGE", fmt.Sprint(i), "20000", "v"}
		}
	}
	_, primary := serveIn(t, t.TempDir(), "--appendonly", "no", "--save", "", "--repl-diskless-sync-delay", "0")
	t.Setenv(dataLimit, fmt.Sprint(400<<20)) // The data gets 128 MiB of it.
	host, port, _ := net.SplitHostPort(primary)
	_, replica := serveIn(t, t.TempDir(), "--appendonly", "no", "--save", "", "--replicaof", host, port)
	c, writer := redistest.Dial(t, replica), redistest.Dial(t, primary)
	redistest.Eventually(t, "the replica is up", func() bool { return c.Info("master_link_status") == "up" })
	var aof strings.Builder
	for _, command := range commands {
		writer.Do(command...)
		aof.WriteString(redistest.Encode(command...))
	}
	redistest.Eventually(t, "the replica has stopped", func() bool { return c.Info("master_link_status") == "down" })
	expectReply(t, c, "(integer) 20001", "STRLEN", "0")

	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "appendonly.aof"), []byte(aof.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	spawn(t, dir, "--appendonly", "yes", "--port", "0", "--unixsocket", "socket").expectExit(1, "no more memory")
}

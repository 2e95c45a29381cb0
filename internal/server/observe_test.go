package server_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
	"github.com/riffledb/riffle/internal/words"
)

// play sends each line as a command.
func play(t *testing.T, conn *redistest.Conn, lines string) {
	t.Helper()
	for line := range strings.Lines(lines) {
		split, err := words.Split([]byte(line))
		if err != nil {
			t.Fatal(err)
		}
		var args []string
		for _, word := range split {
			args = append(args, string(word))
		}
		conn.Do(args...)
	}
}

// agreesWithRedis compares what observe sees of each server.
func agreesWithRedis(t *testing.T, observe func(dial func() *redistest.Conn) []string) {
	t.Helper()
	seen := func(addr string) string {
		return strings.Join(observe(func() *redistest.Conn { return redistest.Dial(t, addr) }), "\n")
	}
	if got, want := seen(servertest.Start(t).Addr), seen(redistest.StartRedis(t)); got != want || got == "" {
		t.Errorf("Riffle:\n%s\n\nRedis:\n%s", got, want)
	}
}

func awaitBlocked(t *testing.T, conn *redistest.Conn, clients string) {
	t.Helper()
	eventually(t, clients+" blocked clients", func() bool { return infoField(conn, "blocked_clients") == clients })
}

// mixedCalls succeed, fail and are refused, alone, in MULTI and in scripts.
const mixedCalls = `SET k "a\r\n+b\xff\""
	LPUSH k x
	GET
	NOTHING
	SELECT 1
	MULTI
	SET k v
	INCR k
	EXEC
	MULTI
	SET k
	EXEC
	EVAL "redis.call('GET', 'k') redis.pcall('INCR', 'k') redis.pcall('GET') return 1" 0
	EVAL "return redis.call('LPUSH', 'k', 'x')" 0
	EVAL "return redis.error_reply('MINE my own')" 0
	EVALSHA 0000000000000000000000000000000000000000 0
	BLPOP none 0.001
	CONFIG GET port`

const secretCalls = `AUTH hunter2
	AUTH default hunter2
	HELLO 2 AUTH default hunter2 SETNAME me
	MIGRATE localhost 1 missing 0 1 AUTH hunter2
	MIGRATE localhost 1 "" 0 1 AUTH2 user hunter2 KEYS auth visible
	ACL SETUSER someone >hunter2
	CONFIG SET masterauth hunter2 maxmemory 0`

func TestCommandAndErrorStatsAgreeWithRedis(t *testing.T) {
	timings := regexp.MustCompile(`usec=\d+,usec_per_call=[\d.]+,`)
	agreesWithRedis(t, func(dial func() *redistest.Conn) (stats []string) {
		conn, waiter := dial(), dial()
		play(t, conn, "CONFIG RESETSTAT\n"+mixedCalls)
		const many = 3000 // Most of these are not timed.
		conn.SendRaw(strings.Repeat(redistest.Encode("GET", "k")+redistest.Encode("INCR", "k"), many))
		for range 2 * many {
			conn.Receive()
		}
		waiter.Send("BLMOVE", "from", "to", "LEFT", "LEFT", "0")
		awaitBlocked(t, conn, "1")
		play(t, conn, "SELECT 0\nSET to text\nLPUSH from x")
		waiter.Receive()
		for line := range strings.Lines(conn.Do("INFO", "commandstats", "errorstats").Text) {
			if strings.Contains(line, "stat_") && !strings.HasPrefix(line, "cmdstat_info") {
				stats = append(stats, timings.ReplaceAllString(strings.TrimSpace(line), ""))
			}
		}
		slices.Sort(stats)
		histogram := conn.Do("LATENCY", "HISTOGRAM", "get").Items[1]
		cumulative := histogram.Items[3].Items
		return append(stats, infoField(conn, "total_error_replies"), histogram.Items[1].Text, cumulative[len(cumulative)-1].Text)
	})
}

func TestErrorCodesAreBounded(t *testing.T) {
	conn := redistest.Dial(t, servertest.Start(t).Addr)
	for i := range 200 {
		conn.Do("EVAL", "return redis.error_reply(ARGV[1])", "0", "A:"+strconv.Itoa(i)+" made up")
	}
	stats := conn.Do("INFO", "errorstats").Text
	equal(t, "codes", strings.Count(stats, "errorstat_A_"), 128)
	equal(t, "the rest", strings.Contains(stats, "errorstat_ERRORSTATS_OVERFLOW:count=72"), true)
}

func TestMonitorAgreesWithRedis(t *testing.T) {
	whenAndWho := regexp.MustCompile(`^\d+\.\d{6} | 127\.0\.0\.1:\d+`)
	agreesWithRedis(t, func(dial func() *redistest.Conn) (lines []string) {
		monitor := dial()
		monitor.Do("MONITOR")
		play(t, dial(), mixedCalls+"\n"+secretCalls+"\nECHO end")
		for line := ""; !strings.HasSuffix(line, `"end"`); lines = append(lines, line) {
			line = whenAndWho.ReplaceAllString(monitor.Receive().Text, "")
		}
		return append(lines, monitor.Do("GET", "k").Text, monitor.Do("RESET").Text, monitor.Do("EXISTS", "k").Text)
	})
}

func loggedCalls(conn *redistest.Conn) (calls []string) {
	for _, entry := range conn.Do("SLOWLOG", "GET", "-1").Items {
		calls = append(calls, strings.Join(entry.Items[3].Strings(), " "))
	}
	return calls
}

func TestSlowlogAgreesWithRedis(t *testing.T) {
	agreesWithRedis(t, func(dial func() *redistest.Conn) []string {
		conn := dial()
		play(t, conn, "CONFIG SET slowlog-log-slower-than 0\n"+strings.Replace(mixedCalls, "BLPOP none 0.001", "PING", 1))
		play(t, conn, secretCalls+"\nECHO "+strings.Repeat("x", 130)+"\nSADD s"+strings.Repeat(" m", 40))
		return loggedCalls(conn)
	})
}

func TestFailedCallsKeepTheirSecrets(t *testing.T) {
	conn := redistest.Dial(t, servertest.Start(t, "--slowlog-log-slower-than", "0").Addr)
	play(t, conn, `HELLO 9 AUTH default hunter2
		AUTH a b hunter2
		CONFIG SET nothing 1 requirepass hunter2
		CONFIG SET stray requirepass hunter2
		MIGRATE localhost 1 k 0 1 WRONG AUTH hunter2`)
	calls := loggedCalls(conn)
	equal(t, "entries", len(calls), 5)
	equal(t, "a secret shows", strings.Contains(strings.Join(calls, "\n"), "hunter2"), false)
}

// A Fast command is seldom timed by itself, but this one has 32 MB to copy:
// only an event loop would borrow them.
func TestSlowlogCatchesAnUntimedCall(t *testing.T) {
	conn := redistest.Dial(t, servertest.StartWithLoops(t, 0, "--appendonly", "no", "--slowlog-log-slower-than", "1000",
		"--latency-monitor-threshold", "1").Addr)
	conn.Do("SETRANGE", "huge", "32000000", "x")
	const quickCalls = 300
	conn.SendRaw(strings.Repeat(redistest.Encode("GET", "missing"), quickCalls) + redistest.Encode("GET", "huge") + redistest.Encode("PING"))
	for range quickCalls + 2 {
		conn.Receive()
	}
	equal(t, "logged", slices.Contains(loggedCalls(conn), "GET huge"), true)
	equal(t, "a spike", len(conn.Do("LATENCY", "HISTORY", "fast-command").Items) > 0, true)
	equal(t, "graph", strings.HasPrefix(conn.Do("LATENCY", "GRAPH", "fast-command").Text, "fast-command - high "), true)
	equal(t, "doctor", strings.Contains(conn.Do("LATENCY", "DOCTOR").Text, "fast-command: "), true)
}

func TestDroppedRepliesAgreeWithRedis(t *testing.T) {
	agreesWithRedis(t, func(dial func() *redistest.Conn) (replies []string) {
		conn := dial()
		conn.SendRaw("CLIENT REPLY SKIP\r\nINCR n\r\nINCR n\r\nCLIENT REPLY OFF\r\nINCR n\r\nNOTHING\r\nCLIENT REPLY SKIP\r\n" +
			"BLPOP none 0.001\r\nMULTI\r\nINCR n\r\nEXEC\r\nCLIENT REPLY ON\r\nINCR n\r\n" +
			"CLIENT REPLY OFF\r\nSUBSCRIBE c\r\nRESET\r\nECHO end\r\n")
		for reply := ""; reply != `"end"`; replies = append(replies, reply) {
			reply = conn.Receive().String()
		}
		return replies
	})
}

func TestPauseHoldsWritesInOrder(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		dial := func() *redistest.Conn { return redistest.Dial(t, s.Addr) }
		admin, writer, scripter, leaver := dial(), dial(), dial(), dial()
		id := writer.Do("CLIENT", "ID").Text
		admin.Do("CLIENT", "PAUSE", "100000", "WRITE")
		writer.SendRaw("PING\r\nINCR n\r\nGET n\r\n")
		equal(t, "the reply before the write", writer.Receive().Text, "PONG")
		equal(t, "a script that only reads", scripter.Do("EVAL", "#!lua flags=no-writes\nreturn 7", "0").Text, "7")
		play(t, scripter, "MULTI\nEVAL 'return 8' 0")
		scripter.Send("EXEC")
		leaver.Send("SET", "left", "1")
		awaitBlocked(t, admin, "3")
		leaver.Close()
		awaitBlocked(t, admin, "2")
		equal(t, "CLIENT UNBLOCK", admin.Do("CLIENT", "UNBLOCK", id).Text, "0")
		equal(t, "keys during the pause", admin.Do("DBSIZE").Text, "0")
		admin.Do("CLIENT", "UNPAUSE")
		equal(t, "replies", []string{writer.Receive().Text, writer.Receive().Text, scripter.Receive().Items[0].Text}, []string{"1", "1", "8"})
		equal(t, "keys afterwards", admin.Do("DBSIZE").Text, "1")
		admin.Do("CLIENT", "PAUSE", "20")
		equal(t, "once a pause has run out", admin.Do("INCR", "n").Text, "2")
	})
}

var fillers = map[string]string{
	"string": "redis.call('SET', 'k', string.rep('x', 200000))",
	"hash":   "for i = 1, 5000 do redis.call('HSETEX', 'k', 'EX', 1000, 'FIELDS', 1, i, 'value') end",
	"set":    "for i = 1, 5000 do redis.call('SADD', 'k', 'm' .. i) end",
	"zset":   "for i = 1, 5000 do redis.call('ZADD', 'k', i, 'm' .. i) end",
	"list":   "for i = 1, 20000 do redis.call('RPUSH', 'k', 'm' .. i) end",
	"stream": "for i = 1, 5000 do redis.call('XADD', 'k', i, 'f', 'v') end redis.call('XGROUP', 'CREATE', 'k', 'g', 0) " +
		"redis.call('XREADGROUP', 'GROUP', 'g', 'c', 'STREAMS', 'k', '>')",
}

func TestMemoryUsageIsWhatTheKeyTakes(t *testing.T) {
	const tables = 2048 // The keyspace's own, for the first key of a shard.
	for kind, fill := range fillers {
		conn := redistest.Dial(t, servertest.Start(t).Addr)
		conn.Do("EVAL", fill, "0")
		usage, _ := strconv.Atoi(conn.Do("MEMORY", "USAGE", "k", "SAMPLES", "0").Text)
		taken, _ := strconv.Atoi(infoField(conn, "used_memory_dataset"))
		if usage < 50_000 || usage > taken || usage < taken-tables {
			t.Errorf("a %s takes %d bytes, but its usage is %d", kind, taken, usage)
		}
	}
}

func TestDebugReloadKeepsTheDigest(t *testing.T) {
	s := servertest.Start(t, "--enable-debug-command", "yes")
	conn := redistest.Dial(t, s.Addr)
	db := 0
	for _, fill := range fillers {
		db++
		conn.Do("SELECT", strconv.Itoa(db))
		conn.Do("EVAL", fill, "0")
	}
	before := conn.Do("DEBUG", "DIGEST").Text
	conn.Do("EXPIRE", "k", "1000")
	digest := conn.Do("DEBUG", "DIGEST").Text
	equal(t, "the digest has changed", digest != before, true)
	equal(t, "RELOAD", conn.Do("DEBUG", "RELOAD").Text, "OK")
	equal(t, "after RELOAD", conn.Do("DEBUG", "DIGEST").Text, digest)
	s.Restart()
	conn = redistest.Dial(t, s.Addr)
	eventually(t, "the load", func() bool { return infoField(conn, "loading") == "0" })
	equal(t, "after a restart", conn.Do("DEBUG", "DIGEST").Text, digest)
}

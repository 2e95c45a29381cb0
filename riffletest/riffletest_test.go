package riffletest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/riffletest"
)

// A client takes commands as words, and gives replies as redis-cli shows them.
type client struct {
	*redistest.Conn
	t testing.TB
}

func connect(t testing.TB, s *riffletest.Server) client {
	return client{redistest.Dial(t, s.Addr()), t}
}

func (c client) send(command string) { c.Send(strings.Fields(command)...) }

func (c client) receive(want string) {
	c.t.Helper()
	if got := c.Receive().String(); !strings.Contains(got, want) {
		c.t.Errorf("got %s, want %s", got, want)
	}
}

func (c client) expect(command, want string) {
	c.t.Helper()
	c.send(command)
	c.receive(want)
}

func TestKeysAndFieldsExpireExactlyOnTime(t *testing.T) {
	s := riffletest.Start(t, "--notify-keyspace-events", "Ex")
	c, listener := connect(t, s), connect(t, s)
	listener.expect("SUBSCRIBE __keyevent@0__:expired", "subscribe")
	c.expect("SET session ada EX 60", "OK")
	c.expect("HSET cart tea 1 rice 2", "(integer) 2")
	c.expect("HEXPIRE cart 60 FIELDS 1 tea", "(integer) 1")
	s.Advance(time.Minute - time.Millisecond)
	c.expect("PTTL session", "(integer) 1")
	c.expect("HLEN cart", "(integer) 2")
	s.Advance(time.Millisecond)
	c.expect("DBSIZE", "(integer) 1")
	c.expect("HLEN cart", "(integer) 1")
	listener.receive(`"session"`)
}

func TestAdvanceLeavesNothingThatIsDue(t *testing.T) {
	s := riffletest.Start(t)
	c := connect(t, s)
	c.Do("SELECT", "3")
	c.Do("EVAL", `for i = 1, 20000 do
		redis.call('SET', i, i, 'EX', 10)
		redis.call('HSETEX', 'large', 'EX', 10, 'FIELDS', 1, i, i)
	end`, "0")
	c.expect("DBSIZE", "(integer) 20001")
	s.Advance(10 * time.Second)
	c.expect("DBSIZE", "(integer) 0")
}

func TestCommandsTellTheTestsTime(t *testing.T) {
	s := riffletest.Start(t)
	s.SetTime(time.Unix(1_600_000_000, 0))
	c := connect(t, s)
	c.expect("INFO server", "uptime_in_seconds:0")
	c.expect("XADD events * n 1", `"1600000000000-0"`)
	c.expect("SET key value", "OK")
	c.expect("XGROUP CREATE events workers 0", "OK")
	c.expect("XREADGROUP GROUP workers ada STREAMS events >", "1600000000000-0")
	s.Advance(time.Hour)
	connect(t, s).expect("CLIENT LIST", "age=3600 idle=3600")
	c.expect("TIME", `"1600003600"`)
	c.expect("OBJECT IDLETIME key", "(integer) 3600")
	c.expect("XPENDING events workers - + 1", "(integer) 3600000")
	c.expect("XADD events * n 2", `"1600003600000-0"`)
	if got := s.Now().Unix(); got != 1_600_003_600 {
		t.Errorf("Now is %d", got)
	}
}

func TestBlockedCommandsTimeOutByTheClock(t *testing.T) {
	s := riffletest.Start(t)
	brief, patient, endless := connect(t, s), connect(t, s), connect(t, s)
	brief.send("BLPOP jobs 3600")
	patient.send("XREAD BLOCK 7200000 STREAMS events $")
	endless.send("BLPOP jobs 0")
	s.AwaitBlocked(3)
	s.Advance(time.Hour)
	brief.receive("(nil array)")
	brief.expect("INFO clients", "blocked_clients:2")
	s.Advance(time.Hour)
	patient.receive("(nil array)")
	brief.expect("RPUSH jobs one", "(integer) 1")
	endless.receive(`"one"`)
	brief.expect("BLPOP jobs 0.01", "(nil array)") // In real time.
}

func TestAdvanceWakesAClaim(t *testing.T) {
	s := riffletest.Start(t)
	c := connect(t, s)
	c.expect("XADD events 1-1 n 1", "1-1")
	c.expect("XGROUP CREATE events workers 0", "OK")
	c.expect("XREADGROUP GROUP workers ada STREAMS events >", "1-1")
	c.send("XREADGROUP GROUP workers bob BLOCK 0 CLAIM 3600000 STREAMS events >")
	s.AwaitBlocked(1)
	s.Advance(time.Hour)
	c.receive("1-1")
}

func TestAdvanceEndsAPauseAndDropsIdleClients(t *testing.T) {
	s := riffletest.Start(t, "--timeout", "60")
	writer := connect(t, s)
	writer.expect("CLIENT PAUSE 50000 WRITE", "OK")
	writer.send("SET key value")
	s.AwaitBlocked(1)
	idler := connect(t, s)
	idler.expect("PING", "PONG")
	s.Advance(50 * time.Second)
	writer.receive("OK")
	s.Advance(20 * time.Second)
	writer.expect("GET key", "value")
	if !idler.Closed() {
		t.Error("an idle client is still connected")
	}
}

func TestServersShareNothing(t *testing.T) {
	for i := range 8 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			s := riffletest.Start(t)
			c := connect(t, s)
			c.expect("SET key value NX EX 100", "OK")
			s.Advance(time.Duration(i) * time.Second)
			c.expect("TTL key", fmt.Sprint("(integer) ", 100-i))
		})
	}
}

func TestCloseIsAnOutage(t *testing.T) {
	s := riffletest.Start(t)
	c := connect(t, s)
	c.expect("SET key value EX 1", "OK")
	s.Close()
	s.Advance(time.Hour)
	if _, err := s.Dial(t.Context(), "", ""); err == nil || !c.Closed() {
		t.Error("the server still answers")
	}
}

// BenchmarkStart is all that a test pays: a start, a first reply and a close.
func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		s := riffletest.Start(b)
		c := connect(b, s)
		c.expect("PING", "PONG")
		s.Close()
	}
}

package server_test

import (
	"fmt"
	"io"
	"net"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// eventually waits for something that the server does in the background.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func infoField(conn *redistest.Conn, name string) string {
	_, rest, _ := strings.Cut(conn.Do("INFO").Text, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func TestPipelineSentWholeBeforeReading(t *testing.T) {
	// Both directions hold far more than the sockets and the reply limit do.
	const count = 1500
	value := strings.Repeat("v", 40_000)
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		conn := redistest.Dial(t, s.Addr)
		for i := range count {
			conn.Send("ECHO", fmt.Sprint(i, value))
		}
		for i := range count {
			equal(t, "reply", conn.Receive().Text, fmt.Sprint(i, value))
		}
	})
}

func TestClientThatDoesNotReadIsPaused(t *testing.T) {
	const count = 200
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		idler, observer := redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr)
		observer.Do("SET", "big", strings.Repeat("v", 1<<20))
		idler.SendRaw(strings.Repeat("GET big\nINCR done\n", count))
		eventually(t, "the reply limit", func() bool {
			done, _ := strconv.Atoi(observer.Do("GET", "done").Text) // Missing is none.
			return done >= 30
		})
		if done := observer.Do("GET", "done").Text; len(done) > 2 {
			t.Fatalf("%s MB of replies are waiting", done)
		}
		for i := range count {
			idler.Receive()
			equal(t, "count", idler.Receive().Text, fmt.Sprint(i+1))
		}
	})
}

func TestRequestsBeforeEndOfInputAreAnswered(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		conn, err := net.Dial("tcp", s.Addr)
		equal(t, "dial", err, nil)
		defer conn.Close()
		// FLUSHALL leaves the event loop, and comes back to a half-closed socket.
		_, err = io.WriteString(conn, "SET k v\nFLUSHALL\n"+strings.Repeat("PING\n", 50_000)+"*2\r\n$3\r\nGET")
		equal(t, "write", err, nil)
		equal(t, "close", conn.(*net.TCPConn).CloseWrite(), nil)
		replies, err := io.ReadAll(conn)
		equal(t, "read", err, nil)
		equal(t, "replies", string(replies), "+OK\r\n+OK\r\n"+strings.Repeat("+PONG\r\n", 50_000))
	})
}

func TestBadInputCostsOnlyItsConnection(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		bystander := redistest.Dial(t, s.Addr)
		megabyte := strings.Repeat("v", 1<<20)
		for input, cause := range map[string]string{
			"*1\r\n$x\r\n":                  "invalid bulk length",
			"*1\r\n$536870913\r\n":          "invalid bulk length",
			"*99999999999\r\n":              "invalid multibulk length",
			"*1\r\n\n\r\n":                  "expected '$', got ' '",
			"*2\r\n$1048600\r\n" + megabyte: "unprocessed input exceeds client-query-buffer-limit",
		} {
			conn := redistest.Dial(t, s.Addr)
			conn.SendRaw("PING\r\n" + input)
			equal(t, "earlier reply", conn.Receive().Text, "PONG")
			equal(t, "error", conn.Receive().Text, "ERR Protocol error: "+cause)
			equal(t, "closed", conn.Closed(), true)
			equal(t, "bystander", bystander.Do("PING").Text, "PONG")
		}
	}, "--client-query-buffer-limit", "1mb")
}

func TestQueuedCommandsCountAsInput(t *testing.T) {
	conn := redistest.Dial(t, servertest.Start(t, "--client-query-buffer-limit", "1mb").Addr)
	conn.Do("MULTI")
	for range 2 {
		equal(t, "reply", conn.Do("SET", "k", strings.Repeat("v", 400_000)).Text, "QUEUED")
	}
	conn.SendRaw("*2\r\n$400000\r\n" + strings.Repeat("v", 248_600))
	equal(t, "reply", conn.Receive().Kind, '-')
}

func TestDeclaredLengthsAllocateNothing(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range 10 {
			conn := redistest.Dial(t, s.Addr)
			conn.SendRaw("PING\r\n*16000000\r\n$536870912\r\nx")
			conn.Receive()
		}
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 16<<20 {
			t.Fatalf("allocated %d bytes", after.TotalAlloc-before.TotalAlloc)
		}
	})
}

func TestBrowserRequestIsDropped(t *testing.T) {
	s := servertest.Start(t)
	conn := redistest.Dial(t, s.Addr)
	conn.SendRaw("POST / HTTP/1.1\r\nHost: localhost\r\n\r\nSET k v\r\n")
	equal(t, "closed", conn.Closed(), true)
	equal(t, "keys", redistest.Dial(t, s.Addr).Do("DBSIZE").Text, "0")
}

func TestMaxClients(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		first, second := redistest.Dial(t, s.Addr), redistest.Dial(t, s.Addr)
		id := second.Do("CLIENT", "ID").Text
		equal(t, "refusal", redistest.Dial(t, s.Addr).Receive().Text, "ERR max number of clients reached")
		equal(t, "killed", first.Do("CLIENT", "KILL", "ID", id).Text, "1")
		equal(t, "closed", second.Closed(), true)
		eventually(t, "the slot", func() bool { return infoField(first, "connected_clients") == "1" })
		equal(t, "reply", redistest.Dial(t, s.Addr).Do("PING").Text, "PONG")
	}, "--maxclients", "2")
}

func TestIdleTimeout(t *testing.T) {
	eachDriver(t, func(t *testing.T, s *servertest.Server) {
		conn := redistest.Dial(t, s.Addr)
		conn.Do("PING")
		eventually(t, "the hang-up", func() bool {
			s.Advance(time.Minute)
			other := redistest.Dial(t, s.Addr)
			return !strings.Contains(other.Do("CLIENT", "LIST").Text, "id=1 ")
		})
		equal(t, "closed", conn.Closed(), true)
	}, "--timeout", "30")
}

func TestPasswordGuardsEverything(t *testing.T) {
	conn := redistest.Dial(t, servertest.Start(t, "--requirepass", "sesame").Addr)
	equal(t, "GET", conn.Do("GET", "k").Text, "NOAUTH Authentication required.")
	equal(t, "AUTH", conn.Do("AUTH", "sesam").Text, "WRONGPASS invalid username-password pair or user is disabled.")
	// A command beyond a guest's limits may follow AUTH in the same packet.
	conn.SendRaw("AUTH sesame\r\n*12\r\n$4\r\nMGET\r\n" + strings.Repeat("$1\r\nk\r\n", 11) + "RESET\r\nGET k\r\n")
	equal(t, "AUTH", conn.Receive().Text, "OK")
	equal(t, "MGET", len(conn.Receive().Items), 11)
	conn.Receive()
	equal(t, "GET after RESET", conn.Receive().Text, "NOAUTH Authentication required.")
}

func TestRenamedCommands(t *testing.T) {
	conn := redistest.Dial(t, servertest.Start(t, "--rename-command", "FLUSHALL", "", "--rename-command", "KEYS", "x9").Addr)
	equal(t, "removed", conn.Do("FLUSHALL").Text, "ERR unknown command 'FLUSHALL'")
	equal(t, "old name", conn.Do("KEYS", "*").Kind, '-')
	equal(t, "new name", conn.Do("X9", "*").String(), "[]")
}

func TestMaxMemoryRefusesWrites(t *testing.T) {
	conn := redistest.Dial(t, servertest.Start(t, "--maxmemory", "2mb").Addr)
	// A request of this size would itself count against the limit.
	equal(t, "SETRANGE", conn.Do("SETRANGE", "big", "2999999", "v").Text, "3000000")
	equal(t, "SET", conn.Do("SET", "k", "v").Text, "OOM command not allowed when used memory > 'maxmemory'.")
	equal(t, "DEL", conn.Do("DEL", "big").Text, "1")
	equal(t, "SET", conn.Do("SET", "k", "v").Text, "OK")
}

func TestKeysExpireUnread(t *testing.T) {
	s := servertest.Start(t)
	conn := redistest.Dial(t, s.Addr)
	conn.Do("SET", "lasting", "v")
	conn.Do("SET", "brief", "v", "EX", "10")
	s.Advance(11 * time.Second)
	eventually(t, "the sweep", func() bool { return infoField(conn, "expired_keys") == "1" })
	equal(t, "keyspace", infoField(conn, "db0"), "keys=1,expires=0,avg_ttl=0,subexpiry=0")
}

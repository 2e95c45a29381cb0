package difftest

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"regexp"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

var chaosTime = flag.Duration("chaos", 2*time.Second, "how long TestChaos goes on starting seeds")

const (
	chaosRounds  = 4
	chaosClients = 8
	chaosBursts  = 30 // Of one client in one round.
)

// hung is how long anything may take.
var hung = 30 * time.Second

// TestChaos has many clients use every feature at once. The seed fixes what each
// sends, but not how they interleave. It counts the memory and goroutines of the
// whole process, so it runs beside no other test.
func TestChaos(t *testing.T) {
	for seed, start := *firstSeed, time.Now(); time.Since(start) < *chaosTime && !t.Failed(); seed++ {
		goroutines := runtime.NumGoroutine()
		pages, _ := arena.Pages()
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { testChaos(t, seed) })
		if now, _ := arena.Pages(); now != pages {
			t.Errorf("seed %d: the closed server holds %d bytes of the arena", seed, now-pages)
		}
		await(t, "the server's goroutines to end", func() bool { return runtime.NumGoroutine() <= goroutines })
	}
}

func testChaos(t *testing.T, seed uint64) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 2))}
	s := servertest.StartWithLoops(t, pick(g, 2, 2, 2, 0), append(strings.Fields(thresholds[pick(g, "default", "tiny")]),
		"--databases", strconv.Itoa(databases), "--proto-max-bulk-len", "1mb", "--save", "",
		"--appendonly", "yes", "--appendfsync", pick(g, "always", "everysec"))...)
	s.SetClock(time.Now())
	for round := 0; round < chaosRounds && !t.Failed(); round++ {
		stir(t, s, g)
		expectSameAfterRestart(t, s, "journal")
	}
	restartUnderLoad(t, s, g)
	stir(t, s, g) // Memory that a restart has just given back would show no leak.
	c := redistest.Dial(t, s.Addr)
	c.Do("FLUSHALL", "SYNC")
	await(t, "FLUSHALL to give back the memory", func() bool { return c.Info("used_memory_dataset") == "0" })
}

// stir runs one round of clients, and returns when the server has seen the last of them.
func stir(t *testing.T, s *servertest.Server, g *generator) {
	keeper := redistest.Dial(t, s.Addr)
	defer keeper.Close()
	runLines(t, keeper, "CLIENT NO-EVICT ON; CONFIG SET busy-reply-threshold "+pick(g, "1", "5000", "5000"))
	var clients sync.WaitGroup
	defer clients.Wait()
	focus := pick(g, pick(g, families...), pick(g, families...), waits)
	for range chaosClients {
		c := newChaosClient(g, s, pick(g, focus, pick(g, families...)))
		clients.Go(func() {
			if err := c.run(); err != nil {
				t.Error(err)
			}
		})
	}
	done := make(chan struct{})
	go func() { clients.Wait(); close(done) }()
	await(t, "the clients to finish", func() bool {
		if s.Advance(time.Millisecond); g.chance(2) {
			s.Advance(40 * time.Minute) // After which unused indexes are dropped.
		}
		if g.chance(20) {
			unblockAll(keeper)
		}
		select {
		case <-done:
			return isAlone(keeper)
		default:
			return false
		}
	})
	runLines(t, keeper, "CONFIG SET maxmemory 0 maxmemory-clients 0 appendonly yes")
	for _, field := range []string{"blocked_clients", "total_blocking_keys", "total_watched_keys", "pubsub_channels", "pubsub_patterns", "tracking_clients"} {
		if n := keeper.Info(field); n != "0" {
			t.Errorf("with every client gone, %s is %q", field, n)
		}
	}
}

// restartUnderLoad stops the server with clients that are busy, blocked and listening.
func restartUnderLoad(t *testing.T, s *servertest.Server, g *generator) {
	var clients sync.WaitGroup
	defer clients.Wait()
	for range chaosClients {
		c := newChaosClient(g, s, pick(g, families...))
		conn, err := c.connect()
		if err != nil {
			t.Fatal(err)
		}
		clients.Go(func() {
			if err := c.visit(conn, chaosBursts); err != nil {
				t.Error(err)
			}
		})
	}
	time.Sleep(time.Duration(g.IntN(20)) * time.Millisecond)
	s.Restart()
}

// isAlone reports whether c's server has no other client, unless that is its primary.
func isAlone(c *redistest.Conn) bool {
	info := c.Do("INFO", "clients", "replication").Text
	if strings.Contains(info, "role:slave") {
		return strings.Contains(info, "master_link_status:up") && strings.Contains(info, "connected_clients:2\r")
	}
	return strings.Contains(info, "connected_clients:1\r")
}

var blockedClient = regexp.MustCompile(`(?m)^id=(\d+) .* flags=\w*b`)

func unblockAll(c *redistest.Conn) {
	for _, match := range blockedClient.FindAllStringSubmatch(c.Do("CLIENT", "LIST").Text, -1) {
		c.Do("CLIENT", "UNBLOCK", match[1])
	}
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Since(start) > hung {
			_ = pprof.Lookup("goroutine").WriteTo(t.Output(), 1)
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A chaosClient sends without regard to replies, of which it checks only the framing.
type chaosClient struct {
	*generator
	server *servertest.Server
	focus  *family
}

func newChaosClient(g *generator, s *servertest.Server, focus *family) chaosClient {
	return chaosClient{&generator{Rand: rand.New(rand.NewPCG(g.Uint64(), 0))}, s, focus}
}

func (c chaosClient) run() error {
	for left := chaosBursts; left > 0; {
		conn, err := c.connect()
		if err != nil {
			return err
		}
		bursts := min(left, 1+c.IntN(chaosBursts/2))
		if err := c.visit(conn, bursts); err != nil {
			return err
		}
		left -= bursts
	}
	return nil
}

// connect returns a connection that the server has begun to count.
func (c chaosClient) connect() (net.Conn, error) {
	conn, err := net.Dial("tcp", c.server.Addr)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(2 * hung))
	sendAll(conn, []string{"HELLO", pick(c.generator, "2", "3", "3")})
	_, _ = redistest.ReadReply(bufio.NewReader(conn)) // It may have been evicted already.
	return conn, nil
}

func sendAll(conn net.Conn, batch ...[]string) {
	var text strings.Builder
	for _, args := range batch {
		text.WriteString(redistest.Encode(args...))
	}
	_, _ = io.WriteString(conn, text.String()) // The reader meets any error too.
}

// visit sends some bursts, and leaves with or without notice.
func (c chaosClient) visit(conn net.Conn, bursts int) error {
	defer conn.Close()
	ended := make(chan error, 1)
	go func() { ended <- drain(bufio.NewReader(conn)) }()
	for range bursts {
		sendAll(conn, c.chaosBurst(c.focus)...)
		c.server.Advance(time.Duration(c.IntN(500)) * time.Microsecond)
		time.Sleep(time.Duration(c.IntN(500)) * time.Microsecond)
	}
	if c.chance(70) {
		sendAll(conn, []string{"QUIT"})
		return <-ended
	}
	if c.chance(50) {
		_ = conn.(*net.TCPConn).SetLinger(0)
	}
	conn.Close()
	return <-ended
}

// drain reads replies until the connection ends, and fails on one that is malformed or overdue.
func drain(in *bufio.Reader) error {
	for {
		_, err := redistest.ReadReply(in)
		var broken *net.OpError
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, &broken) && !broken.Timeout():
			return nil
		case err != nil:
			return err
		}
	}
}

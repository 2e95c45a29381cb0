// Package riffletest gives a test a Redis-compatible server of its own, with a
// clock that the test controls.
//
//	func TestSessionsExpire(t *testing.T) {
//		server := riffletest.Start(t)
//		client := redis.NewClient(&redis.Options{Addr: server.Addr()})
//		client.Set(t.Context(), "session", "ada", time.Hour)
//		server.Advance(time.Hour)
//		// The key has gone.
//	}
//
// It is the real server, in memory, so tests may run in parallel and need
// nothing installed.
package riffletest

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/chrono"
	"github.com/riffledb/riffle/internal/embedded"
)

// A Server is a running Riffle. Its methods may be called from any goroutine,
// except where they say otherwise.
type Server struct {
	t       testing.TB
	clock   chrono.Manual
	running *embedded.Server
}

// Start runs an empty server until the test ends. The arguments are settings as
// the riffle program takes them, such as "--requirepass", "secret". Warnings go
// to the test's output.
//
// The server's clock starts at the present time, and stands still until the
// test moves it.
func Start(t testing.TB, args ...string) *Server {
	t.Helper()
	s := &Server{t: t}
	s.clock.Set(time.Now())
	var err error
	s.running, err = embedded.Start(embedded.Options{
		Addr:  "127.0.0.1:0",
		Args:  args,
		Log:   slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		Clock: s.clock.Now,
	})
	if err != nil {
		t.Fatalf("riffletest: %v", err)
	}
	t.Cleanup(s.Close)
	return s
}

// Addr returns the server's address on the loopback interface.
func (s *Server) Addr() string { return s.running.Addr }

// Dial returns a connection that needs no socket. It ignores the network and the
// address, and fits where clients expect [net.Dialer.DialContext].
func (s *Server) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return s.running.Dial(ctx)
}

// Close stops the server before the test ends, as an outage would.
func (s *Server) Close() {
	if err := s.running.Close(); err != nil {
		s.t.Errorf("riffletest: %v", err)
	}
}

// Now returns the time on the server's clock.
func (s *Server) Now() time.Time { return s.clock.Now() }

// Advance moves the clock forward. By the time it returns, the keys and fields
// whose deadlines have come are deleted, and the blocking commands whose time is
// up are answered. Those also time out in real time, so that no test hangs.
func (s *Server) Advance(d time.Duration) {
	s.clock.Advance(d)
	s.running.CatchUp()
}

// SetTime is like Advance, to a given time after 1970, which may be an earlier one.
func (s *Server) SetTime(now time.Time) {
	s.clock.Set(now)
	s.running.CatchUp()
}

// AwaitBlocked returns once n clients or more wait in a command such as BLPOP,
// so that what the test does next is sure to find them there. After 30 seconds
// it fails the test, on whose goroutine it must be called.
func (s *Server) AwaitBlocked(n int) {
	s.t.Helper()
	const patience = 30 * time.Second
	for start := time.Now(); s.running.BlockedClients() < n; time.Sleep(100 * time.Microsecond) {
		if time.Since(start) > patience {
			s.t.Fatalf("riffletest: %d clients are blocked after %v, not %d", s.running.BlockedClients(), patience, n)
		}
	}
}

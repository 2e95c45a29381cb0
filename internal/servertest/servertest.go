// Package servertest runs Riffle inside a test.
package servertest

import (
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/chrono"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/console"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/server"
	"github.com/riffledb/riffle/internal/vfs"
)

// A Server is a running Riffle, which stops when its test ends.
type Server struct {
	// Addr is its address on the loopback interface.
	Addr string

	clock   *chrono.Manual
	t       testing.TB
	options server.Options
	running *server.Server
}

// Start runs a server with two event loops and the given command-line arguments.
func Start(t testing.TB, args ...string) *Server { return StartWithLoops(t, 2, args...) }

// StartWithLoops is like Start. With no loops, each connection gets a goroutine.
func StartWithLoops(t testing.TB, loops int, args ...string) *Server {
	t.Helper()
	return newServer(t).launch(loops, vfs.NewMem(1), append([]string{"--dir", t.TempDir()}, args...))
}

// StartWithFile is like Start, with a configuration file.
func StartWithFile(t testing.TB, path string) *Server {
	t.Helper()
	return newServer(t).launch(2, vfs.NewMem(1), []string{path, "--dir", t.TempDir()})
}

// StartOnDisk is like Start, but its files are real, and servers may share a clock.
func StartOnDisk(t testing.TB, clock *chrono.Manual, args ...string) *Server {
	t.Helper()
	dir := t.TempDir()
	return (&Server{t: t, clock: clock}).launch(2, vfs.OS(dir), append([]string{"--dir", dir}, args...))
}

// OnRiffleAndRedis runs a test against a fresh server of each kind, which shows
// that what it expects is what Redis does.
func OnRiffleAndRedis(t *testing.T, test func(t *testing.T, addr string)) {
	t.Run("riffle", func(t *testing.T) { test(t, Start(t).Addr) })
	t.Run("redis", func(t *testing.T) { test(t, redistest.StartRedis(t)) })
}

func newServer(t testing.TB) *Server { return &Server{t: t, clock: new(chrono.Manual)} }

func (s *Server) launch(loops int, fs vfs.FS, args []string) *Server {
	t := s.t
	t.Helper()
	cfg, _, err := config.Load(args, nil)
	if err != nil {
		t.Fatal(err)
	}
	s.options = server.Options{
		Config:  cfg,
		FS:      fs,
		Loops:   loops,
		Console: console.Start,
		Clock:   s.clock.Now,
		Log:     slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
	}
	t.Cleanup(s.stop)
	s.start()
	return s
}

func (s *Server) start() {
	s.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		s.t.Fatal(err)
	}
	s.Addr, s.options.Listeners = listener.Addr().String(), []net.Listener{listener}
	if s.running, err = server.Start(s.options); err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) stop() {
	if s.running == nil {
		return
	}
	if err := s.running.Close(); err != nil {
		s.t.Error(err)
	}
	s.running = nil
}

// Restart stops the server, and starts another with the same files, arguments
// and clock. That one has a new Addr, and may still be loading.
func (s *Server) Restart() {
	s.t.Helper()
	s.stop()
	s.start()
}

// Running returns the server that is running now.
func (s *Server) Running() *server.Server { return s.running }

// SetClock stops the server's clock at the given time.
func (s *Server) SetClock(now time.Time) { s.clock.Set(now) }

// Advance moves the server's clock forward, and stops it there.
func (s *Server) Advance(d time.Duration) { s.clock.Advance(d) }

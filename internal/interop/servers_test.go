package interop_test

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/server"
	"github.com/riffledb/riffle/internal/vfs"
)

// A peer starts Redis or Valkey, and returns its address.
type peer func(t testing.TB, args ...string) string

func (start peer) dial(t *testing.T, args ...string) *redistest.Conn {
	t.Helper()
	return redistest.Dial(t, start(t, args...))
}

func withEachPeer(t *testing.T, test func(*testing.T, peer)) {
	t.Parallel()
	for name, start := range map[string]peer{"redis": redistest.StartRedis, "valkey": redistest.StartValkey} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start)
		})
	}
}

// A riffle is a server on a real directory, which Redis can share files through.
type riffle struct {
	*redistest.Conn
	addr string
	log  string // Up to the end of start-up.
	stop func()
}

func startRiffle(t testing.TB, dir string, args ...string) *riffle {
	t.Helper()
	r, err := tryRiffle(t, dir, args...)
	check(t, err)
	return r
}

func tryRiffle(t testing.TB, dir string, args ...string) (*riffle, error) {
	t.Helper()
	cfg, _, err := config.Load(append([]string{"--dir", dir, "--save", ""}, args...), nil)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	t.Cleanup(func() { log.Close() })
	s, err := server.Start(server.Options{
		Config: cfg, FS: vfs.OS(dir), Listeners: []net.Listener{listener}, Loops: 1,
		Clock: time.Now, Log: slog.New(slog.NewTextHandler(log, nil)),
	})
	if err != nil {
		return nil, err
	}
	r := &riffle{addr: listener.Addr().String(), log: readFile(t, log.Name()), stop: sync.OnceFunc(func() { check(t, s.Close()) })}
	t.Cleanup(r.stop)
	r.Conn = redistest.Dial(t, r.addr)
	return r, nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectMention(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}

func readFile(t testing.TB, path ...string) string {
	t.Helper()
	b, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(b)
}

// dirWith returns a new directory, given pairs of a file's name and its text.
func dirWith(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return dir
}

func copyOf(t *testing.T, dir string) string {
	t.Helper()
	to := t.TempDir()
	check(t, os.CopyFS(to, os.DirFS(dir)))
	return to
}

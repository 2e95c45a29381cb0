package persist_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/server"
	"github.com/riffledb/riffle/internal/vfs"
)

// A machine is a simulated disk, on which one server after another runs.
type machine struct {
	t    *testing.T
	disk *vfs.Mem
	// wrap, if set, comes between the servers and the disk.
	wrap      func(vfs.FS) vfs.FS
	interrupt context.Context
	loops     int
	ahead     atomic.Int64 // How far the servers' clock is ahead of the real one.
	log       sharedBuffer

	listener net.Listener
	server   *server.Server
	conn     *redistest.Conn
}

func newMachine(t *testing.T) *machine {
	m := &machine{t: t, disk: vfs.NewMem(1), loops: 1}
	t.Cleanup(func() { m.crash(vfs.ProcessCrash) })
	return m
}

func (m *machine) listen() string {
	if m.listener == nil {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(m.t, err)
		m.listener = listener
	}
	return m.listener.Addr().String()
}

func (m *machine) boot(args ...string) error {
	cfg, _, err := config.Load(args, nil)
	if err != nil {
		return err
	}
	addr, dir := m.listen(), vfs.FS(m.disk)
	if m.wrap != nil {
		dir = m.wrap(dir)
	}
	m.server, err = server.Start(server.Options{
		Config: cfg, FS: dir, Listeners: []net.Listener{m.listener}, Loops: m.loops, Interrupt: m.interrupt,
		Clock: func() time.Time { return time.Now().Add(time.Duration(m.ahead.Load())) },
		Log:   slog.New(slog.NewTextHandler(&m.log, nil)),
	})
	if err != nil {
		m.listener = nil
		return err
	}
	m.conn = redistest.Dial(m.t, addr)
	return nil
}

func (m *machine) start(args ...string) {
	m.t.Helper()
	must(m.t, m.boot(args...))
}

// refuses expects start-up to fail with each of texts.
func (m *machine) refuses(texts ...string) {
	m.t.Helper()
	expectError(m.t, m.boot(), texts...)
}

func (m *machine) close() error {
	running := m.server
	if running == nil {
		return nil
	}
	m.server, m.listener = nil, nil
	defer m.conn.Close()
	return running.Close()
}

func (m *machine) stop() {
	m.t.Helper()
	must(m.t, m.close())
}

func (m *machine) crash(kind vfs.Crash) {
	m.disk = m.disk.Restart(kind)
	_ = m.close() // It can no longer reach the disk, and says so.
}

// expect sends a command, whose words are split at spaces, and checks how the reply starts.
func (m *machine) expect(line, want string) {
	m.t.Helper()
	if got := m.do(line).String(); !strings.HasPrefix(got, want) {
		m.t.Fatalf("%.100s: got %.200s, want %s\n%s", line, got, want, m.log.String())
	}
}

func (m *machine) do(line string) redistest.Reply { return m.conn.Do(strings.Fields(line)...) }

func (m *machine) eventually(what string, holds func() bool) {
	m.t.Helper()
	if !redistest.Await(holds) {
		m.t.Fatalf("waited in vain for %s\n%s", what, m.log.String())
	}
}

func (m *machine) awaitLog(text string) {
	m.t.Helper()
	m.eventually(text, func() bool { return strings.Contains(m.log.String(), text) })
}

func (m *machine) awaitInfo(field string) {
	m.t.Helper()
	m.eventually(field, func() bool { return strings.Contains(m.do("INFO persistence").Text, "\n"+field+"\r") })
}

func (m *machine) read(name string) []byte {
	m.t.Helper()
	data, err := vfs.ReadFile(m.disk, name)
	must(m.t, err)
	return data
}

func (m *machine) write(name string, data []byte) {
	m.t.Helper()
	must(m.t, vfs.WriteAtomic(m.disk, name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}))
}

// files returns the contents of every file at the top of the directory.
func (m *machine) files() map[string]string {
	names, err := m.disk.List(".")
	must(m.t, err)
	files := map[string]string{}
	for _, name := range names {
		files[name] = string(m.read(name))
	}
	return files
}

// replaceDisk gives the machine a new disk that holds files.
func (m *machine) replaceDisk(files map[string]string) {
	m.disk = vfs.NewMem(1)
	for name, data := range files {
		m.write(name, []byte(data))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("got the error %v, want one with %q", err, text)
		}
	}
}

type sharedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *sharedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *sharedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

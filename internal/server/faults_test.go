package server_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"strconv"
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

// startOn runs a server with a disk and a log of the test's own, and returns its address.
func startOn(t *testing.T, fs vfs.FS, log io.Writer, loops int) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	cfg, _, err := config.Load([]string{"--dir", t.TempDir(), "--appendfsync", "always", "--notify-keyspace-events", "KA"}, nil)
	must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	s, err := server.Start(server.Options{
		Config: cfg, FS: fs, Listeners: []net.Listener{listener}, Loops: loops, Clock: time.Now, Log: slog.New(slog.NewTextHandler(log, nil)),
	})
	must(err)
	t.Cleanup(func() { must(s.Close()) })
	return listener.Addr().String()
}

// A slowDisk finishes no sync while stall is locked.
type slowDisk struct {
	vfs.FS
	stall sync.RWMutex
}

type slowFile struct {
	vfs.File
	disk *slowDisk
}

func (d *slowDisk) Create(name string) (vfs.File, error) {
	f, err := d.FS.Create(name)
	return slowFile{f, d}, err
}

func (d *slowDisk) OpenWritable(name string) (vfs.File, error) {
	f, err := d.FS.OpenWritable(name)
	return slowFile{f, d}, err
}

func (f slowFile) Sync() error {
	f.disk.stall.RLock()
	defer f.disk.stall.RUnlock()
	return f.File.Sync()
}

func TestMailWaitsForTheJournal(t *testing.T) {
	const script = `EVAL "redis.call('publish', 'news', 1) redis.call('set', 'k', 1)" 0`
	for _, tc := range []struct{ listen, write, hear string }{
		{"BLPOP k 0", "RPUSH k 1", `["k", "1"]`},
		{"XREAD BLOCK 0 STREAMS k $", "XADD k 1-1 f v", "1-1"},
		{"SUBSCRIBE __keyspace@0__:k", "SET k 1", `"set"`},
		{"CLIENT TRACKING ON BCAST", "SET k 1", "invalidate"},
		{"SUBSCRIBE news", "SET k 1\r\nPUBLISH news 1", "message"},
		{"SUBSCRIBE news", "MULTI\r\nPUBLISH news 1\r\nSET k 1\r\nEXEC", "message"},
		{"SUBSCRIBE news", script, "message"},
	} {
		for _, loops := range []int{0, 2} {
			t.Run(fmt.Sprint(loops, " loops/", tc.write), func(t *testing.T) {
				t.Parallel()
				disk := &slowDisk{FS: vfs.NewMem(1)}
				addr := startOn(t, disk, io.Discard, loops)
				listener, writer := redistest.Dial(t, addr), redistest.Dial(t, addr)
				// Replies to one write leave together, so the second request has run when the first is answered.
				listener.SendRaw("HELLO 3\r\n" + tc.listen + "\r\n")
				if listener.Receive(); !strings.Contains(writer.Do("INFO", "clients").Text, "blocked_clients:1") {
					listener.Receive()
				}
				var synced atomic.Bool
				disk.stall.Lock()
				time.AfterFunc(30*time.Millisecond, func() {
					synced.Store(true)
					disk.stall.Unlock()
				})
				writer.SendRaw(tc.write + "\r\n")
				if got := listener.Receive().String(); !synced.Load() || !strings.Contains(got, tc.hear) {
					t.Errorf("heard %s, with the journal synced: %v", got, synced.Load())
				}
			})
		}
	}
}

// A faultyLog stands for a bug in the middle of a command.
type faultyLog struct{}

func (faultyLog) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("planted")) {
		panic("planted bug")
	}
	return len(line), nil
}

// To go on after a panic would be to serve, and to save, half a change.
func TestPanicEndsTheProcess(t *testing.T) {
	const loopsVariable = "RIFFLE_TEST_PANIC_LOOPS"
	if loops, err := strconv.Atoi(os.Getenv(loopsVariable)); err == nil {
		c := redistest.Dial(t, startOn(t, vfs.NewMem(1), faultyLog{}, loops))
		c.Do("EVAL", `local function log() redis.log(redis.LOG_WARNING, 'planted') end
			pcall(xpcall, function() coroutine.resume(coroutine.create(log)) end, tostring)`, "0")
		return
	}
	for _, loops := range []string{"0", "2"} {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
		child.Env = append(os.Environ(), loopsVariable+"="+loops, "TMPDIR="+t.TempDir())
		if out, err := child.CombinedOutput(); err == nil || !bytes.Contains(out, []byte("panic: planted bug")) {
			t.Errorf("with %s loops the server ended with %v:\n%s", loops, err, out)
		}
	}
}

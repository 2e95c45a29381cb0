// Package redistest gives tests a real Redis to compare with, and a small
// client that shows replies exactly as they were sent.
//
// It imports no other Riffle package, so a fault in Riffle's own protocol
// code cannot cancel itself out in a test.
package redistest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

// oracleVersion is the Redis release whose behaviour Riffle follows.
const oracleVersion = "8.8"

// RedisPath returns the path of the redis-server on PATH. If that is not
// Redis 8.8, the test is skipped, or fails if CI is set.
func RedisPath(t testing.TB) string {
	t.Helper()
	path, err := findRedis()
	need(t, err)
	return path
}

// StartRedis runs the server that [RedisPath] finds, with args and without
// persistence, until the test ends. It returns the server's loopback address.
func StartRedis(t testing.TB, args ...string) (addr string) {
	t.Helper()
	return start(t, RedisPath(t), args)
}

func start(t testing.TB, path string, args []string) (addr string) {
	t.Helper()
	var err error
	// A process that asks for the chosen port may take it before Redis binds it.
	for range 3 {
		if addr, err = launch(t, path, args); err == nil {
			return addr
		}
	}
	t.Fatal(err)
	return ""
}

// StartValkey is like [StartRedis], for the valkey-server on PATH.
func StartValkey(t testing.TB, args ...string) (addr string) {
	t.Helper()
	return start(t, Program(t, "valkey-server"), args)
}

// Program finds a program on PATH. Without it the test is skipped, or fails if CI is set.
func Program(t testing.TB, name string) (path string) {
	t.Helper()
	path, err := exec.LookPath(name)
	need(t, err)
	return path
}

// need skips the test if a program was not found, or fails it if CI is set.
func need(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
}

var findRedis = sync.OnceValues(func() (string, error) {
	path, err := exec.LookPath("redis-server")
	if err != nil {
		return "", fmt.Errorf("this test needs Redis %s: %w", oracleVersion, err)
	}
	version, err := exec.Command(path, "--version").Output()
	if err != nil {
		return "", fmt.Errorf("%s --version: %w", path, err)
	}
	if !bytes.HasPrefix(version, []byte("Redis server v="+oracleVersion+".")) {
		return "", fmt.Errorf("this test needs Redis %s, but %s is %q", oracleVersion, path, bytes.TrimSpace(version))
	}
	return path, nil
})

func launch(t testing.TB, path string, args []string) (addr string, err error) {
	port, err := FreePort()
	if err != nil {
		return "", err
	}
	defaults := []string{"--bind", "127.0.0.1", "--port", port, "--save", "", "--appendonly", "no"}
	log := &startupLog{ready: make(chan struct{})}
	cmd := exec.Command(path, append(defaults, args...)...)
	cmd.Dir = t.TempDir()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return "", err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The log says more than the exit status.
		close(exited)
	}()
	stop := func() {
		_ = cmd.Process.Kill() // It may have exited already.
		<-exited
	}
	select {
	case <-log.ready:
		t.Cleanup(stop)
		return net.JoinHostPort("127.0.0.1", port), nil
	case <-exited:
	case <-time.After(timeout):
		stop()
	}
	return "", fmt.Errorf("redis-server did not start:\n%s", log.text.String())
}

// FreePort returns an unused loopback TCP port. It leaves a connection there in
// TIME_WAIT, so that for a minute the system gives it only to one who asks by number.
func FreePort() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer l.Close()
	far, err := net.Dial("tcp", l.Addr().String())
	if err != nil {
		return "", err
	}
	defer far.Close()
	near, err := l.Accept()
	if err != nil {
		return "", err
	}
	near.Close() // The end that closes first is the one that waits.
	return strconv.Itoa(l.Addr().(*net.TCPAddr).Port), nil
}

// A startupLog keeps Redis's output up to the line that says it is ready.
// That line, unlike a successful dial, proves that the port is this process's.
type startupLog struct {
	text    strings.Builder
	ready   chan struct{}
	isReady bool
}

func (l *startupLog) Write(p []byte) (int, error) {
	if !l.isReady {
		l.text.Write(p)
		if l.isReady = strings.Contains(l.text.String(), "Ready to accept connections"); l.isReady {
			close(l.ready)
		}
	}
	return len(p), nil
}

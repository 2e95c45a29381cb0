//go:build unix

package main

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/redistest"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestHelpAndVersion(t *testing.T) {
	spawn(t, t.TempDir(), "--help").expectExit(0, "Usage: riffle")
	spawn(t, t.TempDir(), "-v").expectExit(0, command.Version, command.RedisVersion)
}

func TestBadSettingsStopStartUp(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "redis.conf"), "# A comment.\nmaxmemroy 1gb\n")
	spawn(t, dir, "redis.conf").expectExit(1, "redis.conf:2", "did you mean maxmemory")
	spawn(t, dir, "missing.conf").expectExit(1, "missing.conf")
	spawn(t, dir, "--port", "many").expectExit(1, "port")
	spawn(t, dir, "--port", "0").expectExit(1, "not to listen anywhere")
}

func TestFlagsOverruleTheFileAndAreRewrittenToIt(t *testing.T) {
	dir := t.TempDir()
	conf := filepath.Join(dir, "redis.conf")
	writeFile(t, conf, "\ufeff# Ours.\r\nRequirePass secret\r\nhash-max-ziplist-entries 7\r\nmaxclients 40\r\nhz 50\r\n")
	riffle, addr := serveIn(t, dir, "redis.conf", "--maxclients", "50")
	riffle.await("hz")

	c := redistest.Dial(t, addr)
	expectReply(t, c, "(error) NOAUTH Authentication required.", "GET", "k")
	expectReply(t, c, "OK", "AUTH", "secret")
	expectReply(t, c, `["hash-max-listpack-entries", "7"]`, "CONFIG", "GET", "hash-max-listpack-entries")
	expectReply(t, c, "OK", "CONFIG", "REWRITE")
	if text := readFile(t, conf); !strings.Contains(text, "maxclients 50") || !strings.Contains(text, "# Ours.") {
		t.Errorf("the file is now:\n%s", text)
	}
	if strings.Contains(riffle.output(), "secret") {
		t.Errorf("the log shows the password:\n%s", riffle.output())
	}
}

func TestOnlyLoopbackIsOpenByDefault(t *testing.T) {
	riffle, addr := serveIn(t, t.TempDir())
	_, listed, _ := strings.Cut(riffle.output(), "addresses=")
	listed, _, _ = strings.Cut(listed, " pid=")
	for address := range strings.FieldsSeq(strings.TrimSuffix(strings.TrimPrefix(strings.Trim(listed, `"`), "["), "]")) {
		if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
			t.Errorf("riffle listens on %s", address)
		}
	}
	_, port, _ := net.SplitHostPort(addr)
	spawn(t, t.TempDir(), "--port", port).expectExit(1, "address already in use")
}

func TestUnixSocketAndPidFileGoWithTheServer(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir) // The full path may be too long for a socket.
	args := []string{"--port", "0", "--unixsocket", "riffle.sock", "--unixsocketperm", "700", "--pidfile", "riffle.pid"}
	crashed := spawn(t, dir, args...)
	crashed.await("Ready")
	crashed.kill()

	riffle := spawn(t, dir, args...)
	riffle.await("Ready")
	expectReply(t, redistest.Dial(t, "./riffle.sock"), "PONG", "PING")
	if info, err := os.Stat("riffle.sock"); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the socket is %v, %v", info, err)
	}
	if pid := readFile(t, "riffle.pid"); pid != strconv.Itoa(riffle.Process.Pid)+"\n" {
		t.Errorf("the pidfile holds %q", pid)
	}

	if err := riffle.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	riffle.expectExit(0, "Shutting down")
	for _, name := range []string{"riffle.sock", "riffle.pid"} {
		if _, err := os.Lstat(name); err == nil {
			t.Errorf("%s was left behind", name)
		}
	}
}

func TestShutdownCommand(t *testing.T) {
	riffle, addr := serveIn(t, t.TempDir())
	c := redistest.Dial(t, addr)
	if c.Send("SHUTDOWN"); !c.Closed() {
		t.Error("SHUTDOWN was answered")
	}
	riffle.expectExit(0)
}

package main

import (
	"net"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestTellsSystemdItsState(t *testing.T) {
	for _, mode := range []string{"systemd", "auto"} {
		socket := filepath.Join(t.TempDir(), "notify")
		systemd, err := net.ListenPacket("unixgram", socket)
		if err != nil {
			t.Fatal(err)
		}
		defer systemd.Close()
		t.Setenv("NOTIFY_SOCKET", socket)

		c, _ := serveIn(t, t.TempDir(), "--supervised", mode)
		if err := c.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		_ = systemd.SetDeadline(time.Now().Add(time.Minute))
		for _, want := range []string{"STATUS=Loading", "READY=1\n", "STOPPING=1\n"} {
			state := make([]byte, 256)
			if n, _, err := systemd.ReadFrom(state); err != nil || !strings.HasPrefix(string(state), want) {
				t.Fatalf("%s: got %q (%v), want %q", mode, state[:n], err, want)
			}
		}
	}
}

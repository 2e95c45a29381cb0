package server_test

import (
	"net"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// occupy listens on a free loopback port.
func occupy(t *testing.T) (l net.Listener, port string) {
	port, err := redistest.FreePort()
	if err == nil {
		l, err = net.Listen("tcp4", "127.0.0.1:"+port)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l, port
}

func TestConfigSetMovesThePort(t *testing.T) {
	s := servertest.Start(t, "--bind", "127.0.0.1")
	c := redistest.Dial(t, s.Addr)
	c.Do("SET", "mine", t.Name())
	servesAt := func(addr string) {
		t.Helper()
		if got := redistest.Dial(t, addr).Do("GET", "mine").Text; got != t.Name() {
			t.Fatalf("at %s: got %q", addr, got)
		}
	}
	answers := func(want string, args ...string) {
		t.Helper()
		if got := c.Do(append([]string{"CONFIG"}, args...)...).String(); !strings.Contains(got, want) {
			t.Fatalf("CONFIG %q: got %s, want %s", args, got, want)
		}
	}

	rival, port := occupy(t)
	answers("'port') - Unable to listen on this port", "SET", "timeout", "777", "port", port)
	answers(`"0"`, "GET", "timeout")
	servesAt(s.Addr)

	rival.Close()
	answers("OK", "SET", "port", port)
	servesAt(rival.Addr().String())
	if vacated, err := net.Listen("tcp4", s.Addr); err != nil {
		t.Errorf("the old port is still taken: %v", err)
	} else {
		vacated.Close()
	}

	// The port is given up for this, and must be taken back.
	answers("'bind') - Failed to bind", "SET", "bind", "127.0.0.1 127.0.0.1")
	servesAt(rival.Addr().String())
	answers("OK", "SET", "bind", "127.0.0.1 -::1")
	servesAt(rival.Addr().String())

	_, tlsPort := occupy(t)
	answers("Unable to update TLS configuration", "SET", "tls-port", tlsPort)
	servesAt(rival.Addr().String())
}

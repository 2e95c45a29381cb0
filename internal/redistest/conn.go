package redistest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// timeout bounds every wait, so a hung server fails the test that hung it.
const timeout = 30 * time.Second

// A Conn is a client connection. Any I/O or protocol error fails the test.
type Conn struct {
	t    testing.TB
	conn net.Conn
	in   *bufio.Reader
}

// Dial connects to addr until the test ends. The address is host:port, or for
// a Unix socket a path, with or without the prefix "unix:".
func Dial(t testing.TB, addr string) *Conn {
	t.Helper()
	network := "tcp"
	if path, ok := strings.CutPrefix(addr, "unix:"); ok || strings.ContainsAny(addr, `/\`) {
		network, addr = "unix", path
	}
	conn, err := net.DialTimeout(network, addr, timeout)
	if err != nil {
		t.Fatal(err)
	}
	return Over(t, conn)
}

// Over is like Dial, for a connection that is already open.
func Over(t testing.TB, conn net.Conn) *Conn {
	c := &Conn{t: t, conn: conn, in: bufio.NewReader(conn)}
	t.Cleanup(c.Close)
	return c
}

// Do sends a command and returns the next reply.
func (c *Conn) Do(args ...string) Reply {
	c.t.Helper()
	c.Send(args...)
	return c.Receive()
}

// Info returns a field of INFO, or "" if there is none of that name.
func (c *Conn) Info(name string) string {
	c.t.Helper()
	_, rest, _ := strings.Cut(c.Do("INFO").Text, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// InfoInt is like [Conn.Info], for a field that must be an integer.
func (c *Conn) InfoInt(name string) int {
	c.t.Helper()
	n, err := strconv.Atoi(c.Info(name))
	if err != nil {
		c.t.Fatalf("INFO's %s: %v", name, err)
	}
	return n
}

// Send sends a command without waiting for its reply.
func (c *Conn) Send(args ...string) {
	c.t.Helper()
	c.SendRaw(Encode(args...))
}

// SendRaw sends data as it is.
func (c *Conn) SendRaw(data string) {
	c.t.Helper()
	c.allow()
	if _, err := io.WriteString(c.conn, data); err != nil {
		c.t.Fatalf("sending %.80q: %v", data, err)
	}
}

// Receive returns the next reply or push message.
func (c *Conn) Receive() Reply {
	c.t.Helper()
	c.allow()
	reply, err := ReadReply(c.in)
	if err != nil {
		c.t.Fatalf("receiving a reply: %v", err)
	}
	return reply
}

// Closed reports whether the peer has hung up, leaving nothing more to
// receive. It waits for that, or for something to receive.
func (c *Conn) Closed() bool {
	c.allow()
	_, err := c.in.Peek(1)
	return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
}

// Close hangs up.
func (c *Conn) Close() {
	c.conn.Close()
}

func (c *Conn) allow() {
	// This fails only on a closed connection, which the next I/O reports.
	_ = c.conn.SetDeadline(time.Now().Add(timeout))
}

// Encode returns a command as a client sends it.
func Encode(args ...string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "*%d\r\n", len(args))
	for _, arg := range args {
		fmt.Fprintf(&b, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return b.String()
}

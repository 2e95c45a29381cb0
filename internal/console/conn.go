package console

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/tlsconfig"
)

const (
	clientName  = "riffle-console"
	readBuffer  = 16 << 10
	maxCommands = 256
)

// A conn is a signed-in client that speaks RESP3. It breaks when its request ends.
type conn struct {
	client.Conn
	who       credentials
	certified []string
	greeting  client.Reply
	close     func()
}

// connect signs in for one request. If the server no longer accepts a session's
// credentials, that is the end of the session.
func (c *Console) connect(r *http.Request) (*conn, error) {
	who, err := c.credentialsOf(r)
	if err != nil {
		return nil, err
	}
	conn, err := c.connectAs(r, who, requestTimeout)
	if token := tokenOf(r); token != "" && client.Code(err) == "WRONGPASS" {
		c.sessions.end(token)
		return nil, errSessionOver
	}
	return conn, err
}

func (c *Console) connectAs(r *http.Request, who credentials, lifetime time.Duration) (*conn, error) {
	conn := &conn{who: who}
	if r.TLS != nil {
		conn.certified = tlsconfig.UserOf(*r.TLS, c.options.Config().TLS)
	}
	pipe := c.options.Connect(peerOf(r), conn.certified...)
	ctx, cancel := context.WithTimeout(r.Context(), lifetime)
	context.AfterFunc(ctx, func() { pipe.Close() })
	conn.close = func() { pipe.Close(); cancel() }
	conn.Conn = client.Conn{Conn: pipe, In: &client.Reader{Reader: bufio.NewReaderSize(pipe, readBuffer), MaxText: maxText}}

	if who.User == "" {
		conn.Send("HELLO", "3", "SETNAME", clientName)
	} else {
		conn.Send("HELLO", "3", "AUTH", who.User, who.Password, "SETNAME", clientName)
	}
	_ = conn.Flush() // If the server has hung up, it has left the reason to be read.
	var err error
	if conn.greeting, err = conn.Receive(); err == nil {
		err = conn.greeting.Err()
	}
	if client.Code(err) == "NOAUTH" {
		err = client.Error("NOAUTH Authentication required.")
	}
	if err != nil {
		conn.close()
		return nil, err
	}
	return conn, nil
}

// peerOf returns the address that protected mode is to judge. A request that a
// proxy has passed on may come from anywhere, so it is given none.
func peerOf(r *http.Request) net.Addr {
	peer, err := netip.ParseAddrPort(r.RemoteAddr)
	proxied := slices.ContainsFunc([]string{"Forwarded", "X-Forwarded-For", "X-Real-Ip"},
		func(name string) bool { return r.Header.Get(name) != "" })
	if err != nil || proxied && peer.Addr().IsLoopback() {
		peer = netip.AddrPortFrom(netip.IPv4Unspecified(), peer.Port())
	}
	return net.TCPAddrFromAddrPort(peer)
}

// connectTo is like connect, and selects a database.
func (c *Console) connectTo(r *http.Request, db int) (*conn, error) {
	conn, err := c.connect(r)
	if err != nil || db == 0 {
		return conn, err
	}
	if _, err := conn.Do("SELECT", strconv.Itoa(db)); err != nil {
		conn.close()
		return nil, err
	}
	return conn, nil
}

func (c *conn) inCluster() bool { return c.greeting.Field("mode").Text == "cluster" }

// user asks the server only if it must: not every user may.
func (c *conn) user() string {
	switch {
	case c.who.User != "":
		return c.who.User
	case len(c.certified) == 0:
		return acl.DefaultName
	}
	if name, err := c.Do("ACL", "WHOAMI"); err == nil {
		return name.Text
	}
	return c.certified[0]
}

// serveRun answers a pipeline of commands.
func (c *Console) serveRun(w http.ResponseWriter, r *http.Request) error {
	var request struct {
		DB       int
		Commands [][]octets
	}
	if err := readJSON(w, r, maxBodyBytes, &request); err != nil {
		return err
	}
	if len(request.Commands) > maxCommands || slices.ContainsFunc(request.Commands, func(args []octets) bool { return len(args) == 0 }) {
		return badRequest("A request holds up to %d commands, none of them empty.", maxCommands)
	}
	conn, err := c.connectTo(r, request.DB)
	if err != nil {
		return err
	}
	defer conn.close()
	for _, args := range request.Commands {
		conn.Out.Array(len(args))
		for _, arg := range args {
			conn.Out.BulkString(string(arg))
		}
	}
	if err := conn.Flush(); err != nil {
		return err
	}
	replies, room := make([]reply, len(request.Commands)), newAllowance()
	for i := range replies {
		if replies[i], err = room.read(conn.In, 0); err != nil {
			return err
		}
	}
	return writeJSON(w, replies)
}

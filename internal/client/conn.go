package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"syscall"
	"time"

	"github.com/riffledb/riffle/internal/resp"
)

// dialTimeout bounds connecting and signing in.
const dialTimeout = 10 * time.Second

// A Conn is a connection to a server. One goroutine may send while another receives.
type Conn struct {
	net.Conn
	// In reads replies piece by piece, for those who cannot afford Receive.
	In *Reader
	// Out holds the requests that Flush will send.
	Out resp.Writer
}

// Dial connects, signs in and selects the database.
func (o Options) Dial(ctx context.Context) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, err := o.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", o.Addr(), err)
	}
	c := &Conn{Conn: socket, In: NewReader(socket)}
	if !o.TLS && o.Socket == "" {
		c.In.Reset(&plainReplies{Reader: socket})
	}
	stop := context.AfterFunc(ctx, func() { c.Close() })
	err = o.greet(c)
	if !stop() {
		err = fmt.Errorf("no answer from %s: %w", o.Addr(), ctx.Err())
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// plainReplies explains a server that hangs up before it has said anything, as
// one does that expects TLS.
type plainReplies struct {
	io.Reader
	begun bool
}

func (r *plainReplies) Read(b []byte) (int, error) {
	n, err := r.Reader.Read(b)
	if r.begun = r.begun || n > 0; !r.begun && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)) {
		return 0, fmt.Errorf("%w without a reply (if the port is for TLS, give --tls)", ErrClosed)
	}
	return n, err
}

func (o Options) connect(ctx context.Context) (net.Conn, error) {
	network := "tcp"
	if o.Socket != "" {
		network = "unix"
	}
	config, err := o.TLSConfig()
	if err != nil {
		return nil, err
	}
	if config != nil {
		return (&tls.Dialer{Config: config}).DialContext(ctx, network, o.Addr())
	}
	return new(net.Dialer).DialContext(ctx, network, o.Addr())
}

func (o Options) greet(c *Conn) (err error) {
	if o.User != "" {
		_, err = c.Do("AUTH", o.User, o.Password)
	} else if o.Password != "" {
		_, err = c.Do("AUTH", o.Password)
	}
	if err != nil {
		return fmt.Errorf("cannot sign in to %s: %w", o.Addr(), err)
	}
	if o.DB != nil && *o.DB != 0 {
		if _, err := c.Do("SELECT", strconv.Itoa(*o.DB)); err != nil {
			return fmt.Errorf("cannot select database %d: %w", *o.DB, err)
		}
	}
	return nil
}

// Send queues a command.
func (c *Conn) Send(args ...string) {
	c.Out.Array(len(args))
	for _, arg := range args {
		c.Out.BulkString(arg)
	}
}

// Flush sends the queued commands.
func (c *Conn) Flush() error {
	_, err := c.Write(c.Out.Buf)
	c.Out.Truncate(0)
	return err
}

// Receive returns the next reply, which may be an error reply.
func (c *Conn) Receive() (Reply, error) { return c.In.Reply() }

// Do sends a command and returns its reply. An error reply is returned as an [Error].
func (c *Conn) Do(args ...string) (Reply, error) {
	c.Send(args...)
	if err := c.Flush(); err != nil {
		return Reply{}, err
	}
	reply, err := c.Receive()
	if err != nil {
		return reply, err
	}
	return reply, reply.Err()
}

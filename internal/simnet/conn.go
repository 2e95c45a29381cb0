package simnet

import (
	"bytes"
	"io"
	"net"
	"net/netip"
	"os"
	"syscall"
	"time"
)

// capacity is how many bytes may be written and not yet read.
const capacity = 256 << 10

// A pipe is one direction of a connection.
type pipe struct {
	route   route
	chunks  []chunk
	size    int
	broken  bool // By a reset.
	unread  bool // The reading end has been closed.
	changed event
}

// A chunk is bytes on their way, or without any the end of the stream.
type chunk struct {
	data []byte
	due  time.Time
}

func (p *pipe) reset() {
	p.broken, p.chunks = true, nil
	p.changed.fire()
}

type conn struct {
	host          *Host
	local, remote netip.AddrPort
	in, out       *pipe
	closed        bool

	readDeadline, writeDeadline time.Time
}

func (c *conn) failed(op string, err error) error {
	return &net.OpError{Op: op, Net: "tcp", Source: c.LocalAddr(), Addr: c.RemoteAddr(), Err: err}
}

func passed(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }

func (c *conn) Read(b []byte) (int, error) {
	n, p := c.host.network, c.in
	n.mu.Lock()
	defer n.mu.Unlock()
	for {
		switch {
		case c.closed:
			return 0, c.failed("read", net.ErrClosed)
		case passed(c.readDeadline):
			return 0, c.failed("read", os.ErrDeadlineExceeded)
		case n.blocked[p.route] && !c.host.dead:
			n.wait(n.healed.next(), c.readDeadline, &p.changed)
		case p.broken:
			return 0, c.failed("read", syscall.ECONNRESET)
		case len(p.chunks) == 0:
			n.wait(nil, c.readDeadline, &p.changed)
		case !passed(p.chunks[0].due):
			until := p.chunks[0].due
			if !c.readDeadline.IsZero() && c.readDeadline.Before(until) {
				until = c.readDeadline
			}
			n.wait(nil, until, &p.changed)
		case p.chunks[0].data == nil:
			return 0, io.EOF
		default:
			return p.take(b), nil
		}
	}
}

// take fills b with what has arrived.
func (p *pipe) take(b []byte) (read int) {
	for read < len(b) && len(p.chunks) > 0 && p.chunks[0].data != nil && passed(p.chunks[0].due) {
		first := &p.chunks[0]
		n := copy(b[read:], first.data)
		if read, first.data = read+n, first.data[n:]; len(first.data) == 0 {
			p.chunks = p.chunks[1:]
		}
	}
	p.size -= read
	p.changed.fire()
	return read
}

func (c *conn) Write(b []byte) (written int, err error) {
	n, p := c.host.network, c.out
	n.mu.Lock()
	defer n.mu.Unlock()
	for written < len(b) {
		switch {
		case c.closed:
			return written, c.failed("write", net.ErrClosed)
		case passed(c.writeDeadline):
			return written, c.failed("write", os.ErrDeadlineExceeded)
		case c.host.dead || (p.broken || p.unread) && !n.blocked[p.route]:
			if p.broken {
				c.in.reset()
			}
			return written, c.failed("write", syscall.EPIPE)
		case p.size >= capacity:
			n.wait(n.healed.next(), c.writeDeadline, &p.changed)
		default:
			data := bytes.Clone(b[written:min(len(b), written+capacity-p.size)])
			c.post(data)
			written += len(data)
		}
	}
	return written, nil
}

func (c *conn) post(data []byte) {
	p := c.out
	p.chunks = append(p.chunks, chunk{data, time.Now().Add(c.host.network.delay())})
	p.size += len(data)
	p.changed.fire()
}

func (c *conn) Close() error {
	n := c.host.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if c.closed {
		return c.failed("close", net.ErrClosed)
	}
	c.close()
	return nil
}

func (c *conn) close() {
	delete(c.host.network.conns, c)
	c.closed, c.in.unread = true, true
	c.in.changed.fire()
	if !c.host.dead {
		c.post(nil)
	}
	c.out.changed.fire()
}

func (c *conn) LocalAddr() net.Addr  { return net.TCPAddrFromAddrPort(c.local) }
func (c *conn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.remote) }

func (c *conn) SetDeadline(t time.Time) error {
	c.setDeadline(&c.readDeadline, c.in, t)
	return c.SetWriteDeadline(t)
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.setDeadline(&c.readDeadline, c.in, t)
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.setDeadline(&c.writeDeadline, c.out, t)
	return nil
}

func (c *conn) setDeadline(deadline *time.Time, p *pipe, t time.Time) {
	c.host.network.mu.Lock()
	defer c.host.network.mu.Unlock()
	*deadline = t
	p.changed.fire()
}

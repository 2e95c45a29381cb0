//go:build linux

package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// patience is how long a server may take to start, or stay silent.
const patience = 30 * time.Second

var errHungUp = errors.New("the server hung up")

// A pool is a set of connections to one server, driven by one epoll loop.
// Each has at most one request in flight.
type pool struct {
	epoll  int
	conns  []conn
	events []unix.EpollEvent
}

type conn struct {
	fd      int
	tunnel  *tunnel  // Nil for plain text.
	request *request // Nil when idle.
	sentAt  time.Time
	unsent  []byte
	in      []byte // The replies to request so far.
	tally
}

// dialPool speaks TLS unless secure is nil.
func dialPool(port, size int, secure *tls.Config) (*pool, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	p := &pool{epoll: epoll, events: make([]unix.EpollEvent, size)}
	for range size {
		if err := p.dial(port, secure); err != nil {
			p.close()
			return nil, fmt.Errorf("connecting: %w", err)
		}
	}
	return p, nil
}

func (p *pool) dial(port int, secure *tls.Config) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLET, Fd: int32(len(p.conns))}
	p.conns = append(p.conns, conn{fd: fd})
	// A signal interrupts the wait, and the next call resumes it.
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Connect(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
	}
	if err == nil && secure != nil {
		p.conns[event.Fd].tunnel, err = openTunnel(fd, secure)
	}
	if err != nil {
		return err
	}
	return errors.Join(
		unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.SetNonblock(fd, true),
		unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, fd, &event),
	)
}

func (p *pool) close() {
	for _, c := range p.conns {
		unix.Close(c.fd)
	}
	unix.Close(p.epoll)
}

// drive gives each idle connection a request from next, until that returns
// nil, and calls answered as each request's last reply arrives.
func (p *pool) drive(next func() *request, answered func(*conn) error) error {
	inFlight := 0
	feed := func(c *conn) error {
		if c.request = next(); c.request == nil {
			return nil
		}
		inFlight++
		return c.start()
	}
	for i := range p.conns {
		if err := feed(&p.conns[i]); err != nil {
			return err
		}
	}
	for inFlight > 0 {
		events, err := p.wait()
		if err != nil {
			return err
		}
		for _, event := range events {
			c := &p.conns[event.Fd]
			if c.request == nil {
				continue
			}
			if err := c.proceed(); err != nil {
				return err
			}
			if c.pending > 0 {
				continue
			}
			inFlight--
			if err := answered(c); err != nil {
				return err
			}
			if err := feed(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pool) wait() ([]unix.EpollEvent, error) {
	n, err := unix.EpollWait(p.epoll, p.events, int(patience.Milliseconds()))
	switch {
	case errors.Is(err, unix.EINTR):
		return nil, nil
	case err != nil:
		return nil, err
	case n == 0:
		return nil, fmt.Errorf("no reply for %v", patience)
	}
	return p.events[:n], nil
}

// do sends a command on the first n connections and returns the last reply,
// which is valid until the pool's next use.
func (p *pool) do(n int, args ...string) (reply []byte, err error) {
	r := new(request).add(args...)
	err = p.drive(
		func() *request {
			if n--; n < 0 {
				return nil
			}
			return r
		},
		func(c *conn) error {
			reply = c.in
			return nil
		})
	return reply, err
}

func (c *conn) start() (err error) {
	c.unsent, c.in = c.request.data, c.in[:0]
	c.tally = tally{pending: c.request.replies}
	c.sentAt = time.Now()
	if c.tunnel != nil {
		if c.unsent, err = c.tunnel.seal(c.unsent); err != nil {
			return err
		}
	}
	return c.write()
}

func (c *conn) proceed() error {
	if err := c.write(); err != nil {
		return err
	}
	if err := c.read(); err != nil {
		return err
	}
	return c.advance(c.in)
}

func (c *conn) write() error {
	for len(c.unsent) > 0 {
		n, err := unix.Write(c.fd, c.unsent)
		if err != nil {
			return unlessWouldBlock(err)
		}
		c.unsent = c.unsent[n:]
	}
	return nil
}

// read drains the socket, as edge-triggered epoll requires.
func (c *conn) read() error {
	for {
		c.in = slices.Grow(c.in, 1024)
		room := c.in[len(c.in):cap(c.in)]
		n, err := c.receive(room)
		if err != nil {
			return unlessWouldBlock(err)
		}
		if n == 0 {
			return errHungUp
		}
		c.in = c.in[:len(c.in)+n]
		if n < len(room) && c.tunnel == nil {
			return nil
		}
	}
}

func (c *conn) receive(room []byte) (int, error) {
	if c.tunnel == nil {
		return unix.Read(c.fd, room)
	}
	n, err := c.tunnel.tls.Read(room)
	if n > 0 {
		return n, nil // An error comes again with the next read.
	}
	return 0, err
}

func unlessWouldBlock(err error) error {
	if errors.Is(err, unix.EAGAIN) {
		return nil
	}
	return err
}

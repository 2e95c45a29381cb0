// Package pipe connects two goroutines as a socket would, without the kernel.
//
// Unlike [net.Pipe] it has a buffer, so a write need not wait for a read: a
// server can refuse a client that is not yet listening, and a request and its
// reply cost one switch between goroutines each.
package pipe

import (
	"errors"
	"io"
	"net"
	"time"
)

// New returns the two ends of a connection between the given addresses.
func New(clientAddr, serverAddr net.Addr) (client, server net.Conn) {
	up, down := newQueue(), newQueue()
	return &end{in: down, out: up, local: clientAddr, remote: serverAddr},
		&end{in: up, out: down, local: serverAddr, remote: clientAddr}
}

type end struct {
	in, out       *queue
	local, remote net.Addr
}

func (e *end) Read(b []byte) (int, error) {
	n, err := e.in.read(b)
	return n, e.explain("read", err)
}

func (e *end) Write(b []byte) (int, error) {
	n, err := e.out.write(b)
	if errors.Is(err, io.ErrClosedPipe) && e.in.pending() {
		return len(b), nil // Let the caller go on to read why the other end has left.
	}
	return n, e.explain("write", err)
}

// explain gives err the shape of a socket's, which clients test for.
func (e *end) explain(op string, err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return &net.OpError{Op: op, Net: "pipe", Source: e.local, Addr: e.remote, Err: err}
}

// Close may be called more than once. The other end can still read what was written.
func (e *end) Close() error {
	e.out.close(&e.out.writer)
	e.in.close(&e.in.reader)
	return nil
}

func (e *end) LocalAddr() net.Addr  { return e.local }
func (e *end) RemoteAddr() net.Addr { return e.remote }

func (e *end) SetDeadline(t time.Time) error {
	return errors.Join(e.SetReadDeadline(t), e.SetWriteDeadline(t))
}

func (e *end) SetReadDeadline(t time.Time) error  { return e.in.setDeadline(&e.in.reader, t) }
func (e *end) SetWriteDeadline(t time.Time) error { return e.out.setDeadline(&e.out.writer, t) }

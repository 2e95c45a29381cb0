// Package peer carries the traffic between the members of a cluster.
//
// Each member has one port for the others. A connection to it is authenticated
// both ways, names a service, and is then that service's own stream: nothing is
// multiplexed, so a snapshot cannot delay a heartbeat.
//
// All authentication is TLS. A shared secret stands for a key pair that every
// member derives, and mutual TLS uses the operator's certificates. With both, a
// peer must pass both. With neither, [Listen] keeps the port on loopback.
package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	handshakeTimeout = 10 * time.Second
	maxHandshakes    = 256
	acceptPause      = 50 * time.Millisecond
	complaintPause   = 10 * time.Second
)

// ErrClosed is the error of a Mesh that has been closed.
var ErrClosed = errors.New("this member is shutting down")

// Options configure a Mesh.
type Options struct {
	Listener net.Listener
	// Dial is TCP if nil.
	Dial   func(ctx context.Context, address string) (net.Conn, error)
	Secret string
	// TLS, if not nil, turns on mutual TLS. It returns the member's certificate,
	// and in ClientCAs who may sign those of the others.
	TLS func() *tls.Config
	Log *slog.Logger
}

// A Mesh is one member's connections to the others.
type Mesh struct {
	opts     Options
	guards   []guard
	services map[string]func(context.Context, net.Conn)
	idle     pool

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	lastComplaint atomic.Int64 // In Unix nanoseconds.
}

// New returns a Mesh that owns the listener. It accepts nothing until Start.
func New(opts Options) (*Mesh, error) {
	if opts.Dial == nil {
		opts.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		}
	}
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	guards, err := guardsFor(opts)
	if err != nil {
		return nil, err
	}
	m := &Mesh{opts: opts, guards: guards, services: map[string]func(context.Context, net.Conn){}}
	m.ctx, m.stop = context.WithCancel(context.Background())
	return m, nil
}

// Handle offers a service. The connection is closed when serve returns, or at Close.
func (m *Mesh) Handle(service string, serve func(ctx context.Context, conn net.Conn)) {
	m.services[service] = serve
}

// Start begins to accept connections. It comes after every Handle.
func (m *Mesh) Start() { m.running.Go(m.accept) }

func (m *Mesh) accept() {
	handshakes := make(chan struct{}, maxHandshakes)
	for m.ctx.Err() == nil {
		conn, err := m.opts.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			m.complain("cannot accept a connection from a peer", "cause", err)
			time.Sleep(acceptPause)
			continue
		}
		select {
		case handshakes <- struct{}{}:
			m.running.Go(func() { m.serve(conn, func() { <-handshakes }) })
		default:
			conn.Close()
		}
	}
}

func (m *Mesh) serve(raw net.Conn, shaken func()) {
	defer raw.Close()
	defer context.AfterFunc(m.ctx, func() { raw.Close() })()
	_ = raw.SetDeadline(time.Now().Add(handshakeTimeout)) // It fails only if closed, as the handshake then does.
	conn, service, err := m.admit(raw)
	shaken()
	if err != nil {
		if !isHangUp(err) {
			m.complain("refused a connection to the peer port", "from", raw.RemoteAddr(), "cause", err)
		}
		return
	}
	_ = raw.SetDeadline(time.Time{})
	m.services[service](m.ctx, conn)
}

// complain logs at a bounded rate, since strangers can cause it.
func (m *Mesh) complain(message string, args ...any) {
	now, last := time.Now().UnixNano(), m.lastComplaint.Load()
	if m.ctx.Err() == nil && now-last > int64(complaintPause) && m.lastComplaint.CompareAndSwap(last, now) {
		m.opts.Log.Warn(message, args...)
	}
}

// Dial connects to a service of the member at address. The context bounds only
// the dialling, and the connection is the caller's to close.
func (m *Mesh) Dial(ctx context.Context, address, service string) (net.Conn, error) {
	if m.ctx.Err() != nil {
		return nil, ErrClosed
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	raw, err := m.opts.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	var conn net.Conn
	err = within(ctx, raw, func() (err error) {
		conn, err = m.request(raw, service)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("peer %s: %w", address, err)
	}
	return conn, nil
}

// within runs use, and closes conn if that fails or ctx ends first.
func within(ctx context.Context, conn net.Conn, use func() error) error {
	inTime := context.AfterFunc(ctx, func() { conn.Close() })
	err := use()
	if !inTime() {
		return context.Cause(ctx)
	}
	if err != nil {
		conn.Close()
	}
	return err
}

// Close ends every connection that the Mesh accepted or pooled, and waits for the services to return.
func (m *Mesh) Close() error {
	m.stop()
	err := m.opts.Listener.Close()
	m.idle.close()
	m.running.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

package peer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"
)

const (
	maxMessage = 64 << 20
	maxIdle    = 64 // For each address and service.
	// IdleTimeout is how long an unused connection stays in the pool.
	IdleTimeout = time.Minute
)

// A Refusal is an error that the other member returned, rather than a failure to reach it.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

type reply[A any] struct {
	Answer  A      `json:"answer"`
	Refusal string `json:"refusal,omitempty"`
}

// Answer offers a service that answers the questions of [Ask]. The context ends at Close.
func Answer[Q, A any](m *Mesh, service string, answer func(context.Context, Q) (A, error)) {
	m.Handle(service, func(ctx context.Context, conn net.Conn) {
		for {
			// Askers give up an idle connection first, so this ends only those of a member that has vanished.
			_ = conn.SetReadDeadline(time.Now().Add(2 * IdleTimeout))
			var question Q
			if receive(conn, &question) != nil {
				return
			}
			var r reply[A]
			var err error
			if r.Answer, err = answer(ctx, question); err != nil {
				r = reply[A]{Refusal: err.Error()}
			}
			_ = conn.SetWriteDeadline(time.Now().Add(IdleTimeout))
			if send(conn, r) != nil {
				return
			}
		}
	})
}

// Ask puts a question, as JSON, to a service of the member at address, and waits
// until ctx ends. It sends it at most once. An error of the service's is a [*Refusal].
func Ask[A any](ctx context.Context, m *Mesh, address, service string, question any) (answer A, err error) {
	var r reply[A]
	err = m.Converse(ctx, address, service, func(conn net.Conn) error {
		if err := send(conn, question); err != nil {
			return err
		}
		return receive(conn, &r)
	})
	if err == nil && r.Refusal != "" {
		return answer, &Refusal{r.Refusal}
	}
	return r.Answer, err
}

// Converse lends talk a pooled connection to a service, which is closed if ctx
// ends or talk fails. Otherwise talk must leave nothing unread.
func (m *Mesh) Converse(ctx context.Context, address, service string, talk func(net.Conn) error) (err error) {
	to := destination{address, service}
	conn := m.idle.take(to)
	if conn == nil {
		if conn, err = m.Dial(ctx, address, service); err != nil {
			return err
		}
	}
	defer context.AfterFunc(m.ctx, func() { conn.Close() })()
	if err := within(ctx, conn, func() error { return talk(conn) }); err != nil {
		m.idle.drop(address) // If the member has restarted, all its connections are dead.
		return fmt.Errorf("peer %s: %w", address, err)
	}
	m.idle.put(to, conn)
	return nil
}

func send(conn net.Conn, message any) error {
	body, err := json.Marshal(message)
	if len(body) > maxMessage {
		err = errors.Join(err, errTooLarge)
	}
	if err != nil {
		return err
	}
	return writeFrame(conn, body)
}

func receive(conn net.Conn, message any) error {
	body, err := readFrame(conn, maxMessage)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, message)
}

type destination struct{ address, service string }

type idleConn struct {
	net.Conn
	since time.Time
}

// A pool keeps connections between questions.
type pool struct {
	mu     sync.Mutex
	conns  map[destination][]idleConn
	closed bool
}

func (p *pool) take(to destination) net.Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conns := p.conns[to]; len(conns) > 0; {
		last := conns[len(conns)-1]
		conns = conns[:len(conns)-1]
		p.conns[to] = conns
		if time.Since(last.since) < IdleTimeout {
			return last.Conn
		}
		last.Close()
	}
	return nil
}

func (p *pool) put(to destination, conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.conns[to]) == maxIdle {
		conn.Close()
		return
	}
	if p.conns == nil {
		p.conns = map[destination][]idleConn{}
	}
	p.conns[to] = append(p.conns[to], idleConn{conn, time.Now()})
}

func (p *pool) drop(address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeWhere(func(to destination) bool { return to.address == address })
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.closeWhere(func(destination) bool { return true })
}

func (p *pool) closeWhere(chosen func(destination) bool) {
	for to, conns := range p.conns {
		if chosen(to) {
			for _, conn := range conns {
				conn.Close()
			}
			delete(p.conns, to)
		}
	}
}

package replica

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/tlsconfig"
)

// A link follows one primary, over as many connections as it takes.
type link struct {
	*Host
	primary address
	// handover, until it has been told the outcome, asks the primary to take over.
	handover chan<- error

	// ctx ends under the turn, so a link that finds it alive under the turn is still the Host's.
	ctx  context.Context
	stop func()
	done chan struct{}

	// lastRead is in Unix milliseconds, and bytesRead counts those of this connection.
	lastRead, bytesRead atomic.Int64

	// The Host's mutex guards the rest.
	state   linkState
	lost    time.Time // When it was last connected.
	failure error     // Why it is not.
}

type linkState int

const (
	down linkState = iota
	connecting
	downloading
	loading
	connected
	// halted lasts until the next REPLICAOF.
	halted
)

// A haltError is a failure that another try would only repeat.
type haltError struct{ error }

// A link that has just been lost is tried again at once, and then ever less often.
// A full sync is costly for the primary, so one that failed counts for more.
const (
	firstRetry   = 50 * time.Millisecond
	slowestRetry = time.Second
	slowestSync  = 30 * time.Second
)

func (h *Host) newLink(primary address, handover chan<- error) *link {
	l := &link{Host: h, primary: primary, handover: handover, done: make(chan struct{})}
	l.ctx, l.stop = context.WithCancel(h.closing)
	return l
}

// start runs the link once the previous one, if any, has ended.
func (l *link) start(previous *link) {
	if previous != nil {
		previous.stop()
	}
	l.running.Go(func() {
		defer close(l.done)
		if previous != nil {
			<-previous.done
		}
		l.run()
	})
}

func (l *link) run() {
	for pause := firstRetry; ; {
		started := time.Now()
		err := l.connect()
		if l.tellHandover(err); l.ctx.Err() != nil {
			return
		}
		if _, hopeless := errors.AsType[haltError](err); hopeless {
			l.halt(err)
			return
		}
		switch reached := l.fail(err); {
		case reached == connected && time.Since(started) > slowestRetry: // With a full disk, say, it does not last.
			pause = firstRetry
		case reached == downloading, reached == loading:
			pause = min(max(2*pause, slowestRetry), slowestSync)
		default:
			pause = min(2*pause, slowestRetry)
		}
		select {
		case <-l.ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

func (l *link) tellHandover(outcome error) {
	if l.handover != nil {
		l.handover <- outcome
		l.handover = nil
	}
}

// enter reports false if the link is no longer the Host's. It needs the mutex.
func (l *link) enter(state linkState) bool {
	if l.link != l {
		return false
	}
	if l.state == connected {
		l.lost = time.Now()
	}
	if l.state = state; state == connected {
		l.failure = nil
	}
	l.Engine.SetCutOff(state != connected)
	return true
}

func (l *link) setState(state linkState) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.enter(state)
}

// fail notes why a connection has ended, and returns how far it had come.
func (l *link) fail(err error) (reached linkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure == nil || l.failure.Error() != err.Error() {
		l.log.Warn("no link to the primary, and will try again", "primary", l.primary.String(), "cause", err)
	}
	reached, l.failure = l.state, err
	l.enter(down)
	return reached
}

func (l *link) halt(err error) {
	l.log.Error("stopped following the primary, until the next REPLICAOF", "primary", l.primary.String(), "cause", err)
	l.Engine.Exclusively(func(tx *keyspace.Tx) {
		if l.ctx.Err() == nil {
			l.disown(tx) // Whatever mends this, it takes a full sync.
		}
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = err
	l.enter(halted)
}

// A connection is one of a link's.
type connection struct {
	*link
	conn net.Conn
	in   *bufio.Reader
}

// connect follows the primary for as long as one connection lasts.
func (l *link) connect() error {
	l.setState(connecting)
	conn, err := l.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(l.ctx, func() { conn.Close() })()
	c := &connection{link: l, conn: conn}
	c.in = bufio.NewReader(c)
	l.bytesRead.Store(0)
	if err := c.synchronize(); err != nil {
		return err
	}
	defer l.Engine.ListPrimary(command.Peer{
		Addr: conn.RemoteAddr().String(), LocalAddr: conn.LocalAddr().String(), FD: -1, Hangup: func() { go conn.Close() },
	})()
	l.setState(connected)
	return c.follow()
}

func (l *link) dial() (net.Conn, error) {
	cfg := l.Engine.Config()
	dialer := &net.Dialer{Timeout: cfg.ReplTimeout}
	if !cfg.TLS.Replication {
		return dialer.DialContext(l.ctx, "tcp", l.primary.String())
	}
	secure, err := tlsconfig.Replica(cfg.TLS)
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{NetDialer: dialer, Config: secure}).DialContext(l.ctx, "tcp", l.primary.String())
}

var errHungUp = errors.New("the primary closed the connection")

// Read reads from the primary, which must not be silent for longer than repl-timeout.
func (c *connection) Read(p []byte) (int, error) {
	timeout := c.Engine.Config().ReplTimeout
	_ = c.conn.SetReadDeadline(time.Now().Add(timeout)) // If it is closed, the read says so.
	n, err := c.conn.Read(p)
	c.bytesRead.Add(int64(n))
	c.lastRead.Store(time.Now().UnixMilli())
	if problem, ok := errors.AsType[net.Error](err); ok && problem.Timeout() {
		err = fmt.Errorf("the primary has been silent for %s, which is repl-timeout", timeout)
	} else if errors.Is(err, io.EOF) {
		err = errHungUp
	}
	return n, err
}

// Write writes to the primary. Several goroutines may call it.
func (c *connection) Write(p []byte) (int, error) {
	_ = c.conn.SetWriteDeadline(time.Now().Add(c.Engine.Config().ReplTimeout)) // Likewise.
	return c.conn.Write(p)
}

package server

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/command"
)

const (
	// stallAfter is how long a write may block before reading resumes beside it.
	stallAfter = 2 * time.Millisecond
	// keptBuffer is the largest buffer that a waiting connection holds on to.
	keptBuffer = 2 * burst
)

// A streamDriver serves one connection on its own goroutine.
type streamDriver struct {
	conn
	stream  net.Conn
	workers *workerPool
	gate    *gate
	// While a write is stalled, relief has the conn and keeps it going.
	relief     *time.Timer
	reliefDone chan struct{}
}

func (d *streamDriver) run() {
	defer d.stream.Close()
	defer d.session.Close()
	d.reliefDone = make(chan struct{})
	d.relief = time.AfterFunc(time.Hour, d.relieve)
	d.relief.Stop()
	for !d.finished() {
		if len(d.unsent()) == 0 {
			d.advance()
		} else if !d.awaitJournal() || d.write() != nil {
			return
		}
	}
}

// advance runs requests or, if there are none, waits for some. It reports
// false if that wait was interrupted.
func (d *streamDriver) advance() bool {
	if d.runnable() {
		d.workers.with(func(wk *command.Worker) { wk.Refresh(); d.work(wk) })
		return true
	}
	if d.drained() && cap(d.in) > keptBuffer {
		d.in, d.consumed = nil, 0
	}
	n, err := d.stream.Read(d.room())
	if n > 0 {
		d.received(n)
	}
	interrupted := errors.Is(err, os.ErrDeadlineExceeded)
	d.ended = err != nil && !interrupted
	return !interrupted
}

// awaitJournal reports false if the server stops first.
func (d *streamDriver) awaitJournal() bool {
	for !d.gate.passes(d.session.Awaited()) {
		woken := make(chan struct{})
		d.gate.notify(func() { close(woken) })
		if d.session.Engine().Stopping() {
			return false
		}
		if !d.gate.passes(d.session.Awaited()) {
			<-woken
		}
	}
	return true
}

func (d *streamDriver) write() error {
	replies := d.unsent()
	d.relief.Reset(stallAfter)
	n, err := d.stream.Write(replies)
	if !d.relief.Stop() {
		err = errors.Join(err, d.stream.SetReadDeadline(time.Unix(1, 0)))
		<-d.reliefDone
		err = errors.Join(err, d.stream.SetReadDeadline(time.Time{}))
	}
	d.workers.with(func(wk *command.Worker) { d.didSend(wk, n) })
	if d.out.Len() == 0 && !d.backlog && cap(d.out.Buf) > keptBuffer {
		d.out.Buf = nil
	}
	return err
}

// relieve only appends to the replies, so it leaves alone those being written.
func (d *streamDriver) relieve() {
	for (d.runnable() || !d.ended) && d.advance() {
	}
	d.reliefDone <- struct{}{}
}

// A workerPool lends workers to connections, most of which are idle at any moment.
type workerPool struct {
	engine *command.Engine
	mu     sync.Mutex
	idle   []*command.Worker
}

func (p *workerPool) with(use func(*command.Worker)) {
	wk := p.take()
	use(wk)
	wk.Publish()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, wk)
}

func (p *workerPool) take() *command.Worker {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return p.engine.NewWorker(func() {}) // A goroutine holds up nobody else.
	}
	wk := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return wk
}

// trim drops the idle workers, and the memory that they keep.
func (p *workerPool) trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, wk := range p.idle {
		wk.Trim()
	}
	p.idle = nil
}

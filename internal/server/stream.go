package server

import (
	"net"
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

// A streamDriver serves one connection with goroutines. Usually there is one,
// which reads, runs and writes in turn. Mail, or a write that stalls, starts
// another, which does whatever is not being done and then ends.
type streamDriver struct {
	stream  net.Conn
	workers *workerPool
	gate    *gate
	relief  *time.Timer
	done    chan struct{}

	// mu guards the rest. It is released for reading and for writing.
	mu sync.Mutex
	conn
	reading, writing, broken, closed bool
}

// run returns when the connection has closed.
func (d *streamDriver) run() {
	d.done = make(chan struct{})
	d.relief = time.AfterFunc(time.Hour, d.serve)
	d.relief.Stop()
	d.session.OnMail(func() { go d.serve() })
	d.serve()
	<-d.done
}

func (d *streamDriver) serve() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for !d.closed {
		switch {
		case d.broken || d.finished():
			d.closed = true
			d.session.Close()
			d.stream.Close()
			close(d.done)
		case len(d.unsent()) > 0 && !d.writing:
			d.write()
		case d.runnable():
			d.workers.with(func(wk *command.Worker) { wk.Refresh(); d.work(wk) })
		case !d.ended && !d.reading:
			d.read()
		default:
			return
		}
	}
}

func (d *streamDriver) read() {
	if d.drained() && cap(d.in) > keptBuffer {
		d.in, d.consumed = nil, 0
	}
	room := d.room()
	d.reading = true
	d.mu.Unlock()
	n, err := d.stream.Read(room)
	d.mu.Lock()
	if d.reading = false; n > 0 {
		d.received(n)
	}
	if err != nil {
		d.endInput()
	}
}

// write sends the replies so far. Meanwhile others only append to them.
func (d *streamDriver) write() {
	replies, mark := d.unsent(), d.session.Awaited()
	d.writing = true
	d.mu.Unlock()
	d.relief.Reset(stallAfter)
	n, err := 0, net.ErrClosed
	if d.awaitJournal(mark) {
		n, err = d.stream.Write(replies)
	}
	d.relief.Stop()
	d.mu.Lock()
	d.writing, d.broken = false, err != nil
	d.workers.with(func(wk *command.Worker) { d.didSend(wk, n) })
	if d.out.Len() == 0 && !d.backlog && cap(d.out.Buf) > keptBuffer {
		d.out.Buf = nil
	}
}

// awaitJournal reports false if the server stops first.
func (d *streamDriver) awaitJournal(mark uint64) bool {
	for !d.gate.passes(mark) {
		woken := make(chan struct{})
		d.gate.notify(func() { close(woken) })
		if d.session.Engine().Stopping() {
			return false
		}
		if !d.gate.passes(mark) {
			<-woken
		}
	}
	return true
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

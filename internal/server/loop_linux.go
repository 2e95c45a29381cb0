package server

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/riffledb/riffle/internal/command"
)

const (
	// linger is how long a loop waits for more work before it gives up its thread.
	// A wait that ends before the kernel's next tick, up to 4 ms away, has to set the
	// hardware's timer, which in a virtual machine costs a tenth of a lone request.
	linger = 5 * time.Millisecond
	// trimAfter is how long it then sleeps before it gives up its spare memory. Its
	// sleeps add up, since a replica or a health check may wake it every second.
	trimAfter = time.Second
	// groupBytes is how much input a loop reads before it runs and answers it,
	// which keeps the buffers in the processor's cache.
	groupBytes = 16 << 10
	// maxSend is the most that one client is sent in a turn: under a millisecond's copying.
	maxSend = 3 << 20
)

// A loop serves many connections from one goroutine. In each turn it takes
// the ready ones a group at a time: reads them all, runs them all, and then
// answers them all.
//
// The loop is a role rather than a goroutine. When a command is about to take
// long, its goroutine starts another to carry on the turn, finishes the
// command, and posts the connection back.
type loop struct {
	engine   *command.Engine
	gate     *gate
	poller   *poller
	courier  courier
	gatherer gatherer
	running  *sync.WaitGroup
	// mayLinger means that other goroutines have a processor while loops hold theirs.
	mayLinger bool

	conns []*loopConn // By descriptor.
	// ready is this turn's connections. Those before answered are done, and
	// those before ran have been run; those before read have been read from.
	ready               []*loopConn
	answered, ran, read int
	// again is the connections that need a turn without waiting for an event.
	again []*loopConn
	// parked is the connections whose replies wait for the journal.
	parked          []*loopConn
	inputs, outputs bufferStack
	stopping        bool
	slept           time.Duration // Since it last gave up its spare memory.

	clients atomic.Int32
	// spare is a shift that has ended, kept so that the next need not grow its buffers anew.
	spare atomic.Pointer[shift]
	// notifying means that the gate will wake the loop.
	notifying atomic.Bool
	mail      doorbell

	// mu guards what other goroutines hand to the loop.
	mu            sync.Mutex
	posted        []*loopConn
	toStop, ended bool
}

// A shift is one goroutine's time in the role of the loop.
type shift struct {
	*loop
	worker *command.Worker
	// current is the connection being run, and relieved means that another
	// goroutine has taken over the rest.
	current  *loopConn
	relieved bool
}

// wake rings the loop, after change has run under its lock.
func (l *loop) wake(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if change(); !l.ended {
		l.poller.ring()
	}
}

// post gives the loop a connection from another goroutine.
func (l *loop) post(c *loopConn) { l.wake(func() { l.posted = append(l.posted, c) }) }

// stop makes the loop end once its connections have closed.
func (l *loop) stop() { l.wake(func() { l.toStop = true }) }

func (l *loop) run() {
	s := l.spare.Swap(nil)
	if s == nil {
		s = &shift{loop: l}
		s.worker = l.engine.NewWorker(s.handOver)
	}
	for {
		for l.answered < len(l.ready) {
			if s.readGroup(); !s.runGroup() {
				s.end()
				return
			}
			s.answerGroup()
		}
		if s.unpark(); l.stopping && l.clients.Load() == 0 {
			l.wake(func() { l.ended = true })
			l.poller.close()
			l.courier.close()
			s.trim()
			return
		}
		s.beginTurn()
	}
}

// end posts back the connection that a relieved shift kept, and leaves the shift as the spare.
func (s *shift) end() {
	l, c := s.loop, s.current
	s.worker.Publish()
	s.current, s.relieved = nil, false
	l.keep(s)
	l.post(c)
}

// keep replaces the spare shift, by none if s is nil.
func (l *loop) keep(s *shift) {
	if old := l.spare.Swap(s); old != nil {
		old.worker.Trim()
	}
}

func (s *shift) trim() {
	s.worker.Trim()
	s.keep(nil)
}

func (s *shift) beginTurn() {
	clear(s.ready)
	s.ready, s.again = s.again, s.ready[:0]
	s.answered, s.ran, s.read = 0, 0, 0
	for _, event := range s.await() {
		if int(event.Fd) == s.poller.bell {
			s.takePosted()
		} else if c := s.conns[event.Fd]; c != nil {
			c.readable = event.Events&^unix.EPOLLOUT != 0
			if c.parked {
				s.watch(c, 0) // Its next requests can wait in the socket.
			}
			s.enqueue(c)
		}
	}
	s.takeMail()
}

// unpark answers the connections whose replies may now leave.
func (s *shift) unpark() {
	if len(s.parked) == 0 {
		return
	}
	if l := s.loop; l.notifying.CompareAndSwap(false, true) {
		l.gate.notify(func() { l.wake(func() { l.notifying.Store(false) }) })
	}
	parked := s.parked
	s.parked = s.parked[:0] // Those that must wait on are put back in place.
	for _, c := range parked {
		c.parked, c.broken = false, c.broken || s.stopping
		s.answer(c)
	}
	s.courier.move(outward, s.conclude)
}

func (s *shift) await() []unix.EpollEvent {
	if len(s.ready) > 0 || !s.mail.doze() {
		s.poller.rise()
		return s.poller.poll(0)
	}
	if events := s.linger(); len(events) > 0 {
		return events
	}
	start := time.Now()
	if events := s.poller.sleep(start.Add(trimAfter - s.slept)); len(events) > 0 {
		s.slept += time.Since(start)
		return events
	}
	s.trim()
	s.inputs, s.outputs, s.slept = nil, nil, 0
	return s.poller.sleep(time.Time{})
}

// linger waits briefly for events, unless they have been rare.
func (l *loop) linger() []unix.EpollEvent {
	switch {
	case l.poller.bed.occupied:
		return nil
	case l.mayLinger:
		return l.poller.poll(linger)
	}
	return l.poller.block(linger)
}

func (l *loop) enqueue(c *loopConn) {
	if !c.queued {
		c.queued, l.ready = true, append(l.ready, c)
	}
}

func (l *loop) takePosted() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.poller.silence()
	for _, c := range l.posted {
		if c.fd >= len(l.conns) {
			l.conns = slices.Grow(l.conns, c.fd+1-len(l.conns))[:c.fd+1]
		}
		l.conns[c.fd], c.away, c.queued = c, false, false
		l.enqueue(c)
	}
	l.posted, l.stopping = nil, l.toStop
}

func (s *shift) readGroup() {
	for size := 0; s.read < len(s.ready) && size < groupBytes; s.read++ {
		// Requests that can run now go first, so a fast sender waits in its socket.
		if c := s.ready[s.read]; c.hasRequests() {
			size = groupBytes
		} else if c.readable && !c.ended && !c.broken {
			s.receive(c)
			size += c.lastRead
		}
	}
	s.courier.move(inward, func(c *loopConn, o outcome) {
		if o.n > 0 {
			c.received(o.n)
		}
		c.noteReceived(o)
	})
	if group := s.ready[s.ran:s.read]; len(group) > 1 {
		for _, c := range group {
			s.worker.Anticipate(c.session, c.in[c.consumed:])
		}
		s.worker.Prefetch()
	}
}

func (l *loop) receive(c *loopConn) {
	if c.in == nil {
		c.in = l.inputs.pop()
	}
	if c.secure != nil {
		c.noteReceived(c.secure.receive(&c.conn))
	} else {
		l.courier.add(c, c.room())
	}
}

// runGroup reports false if the goroutine was relieved on the way.
func (s *shift) runGroup() bool {
	s.worker.Refresh()
	for s.ran < s.read {
		c := s.ready[s.ran]
		if s.ran++; !c.runnable() || c.broken || c.flowing {
			continue
		}
		if c.out.Buf == nil {
			c.out.Buf = s.outputs.pop()
		}
		s.current = c
		if c.work(s.worker); s.relieved {
			return false
		}
	}
	s.worker.Publish()
	return true
}

// handOver starts another goroutine as the loop, and leaves the current
// connection to this one.
func (s *shift) handOver() {
	if s.relieved {
		return
	}
	s.relieved, s.current.away = true, true
	s.watch(s.current, 0)
	s.running.Go(s.run)
	runtime.Gosched() // The loop has the better claim to this thread.
}

func (s *shift) answerGroup() {
	for ; s.answered < s.read; s.answered++ {
		if c := s.ready[s.answered]; !c.away {
			s.answer(c)
		}
	}
	s.courier.move(outward, s.conclude)
}

// answer has the connection's replies sent, if they may be, and then concludes its turn.
func (s *shift) answer(c *loopConn) {
	switch replies := c.unsent(); {
	case len(replies) == 0 || c.broken:
		s.conclude(c, outcome{})
	case !s.gate.passes(c.session.Awaited()):
		c.parked, s.parked = true, append(s.parked, c)
	case c.secure != nil:
		s.conclude(c, c.secure.send(replies))
	case c.out.Borrowing():
		s.conclude(c, s.gatherer.send(c))
	default:
		s.courier.add(c, replies[:min(len(replies), maxSend)])
	}
}

// conclude decides what the connection waits for next.
func (s *shift) conclude(c *loopConn, sent outcome) {
	if c.broken = c.broken || sent.errno != 0; sent.n > 0 {
		c.didSend(s.worker, sent.n)
	}
	c.flowing = sent.n >= maxSend && c.owed() > 0
	c.expectInput()
	var events uint32
	if !c.ended {
		events = unix.EPOLLIN
	}
	if c.owed() > 0 {
		events |= unix.EPOLLOUT
	} else {
		c.out.Buf = s.outputs.push(c.out.Buf)
	}
	if c.drained() {
		c.in, c.consumed = s.inputs.push(c.in), 0
	}
	if s.watch(c, events); c.broken || c.finished() {
		s.drop(c)
	} else if c.queued = c.runnable(); c.queued {
		s.again = append(s.again, c)
	}
}

func (l *loop) watch(c *loopConn, events uint32) {
	if err := l.poller.change(c.fd, c.watched, events); err != nil {
		l.engine.Log().Warn("dropped a client that cannot be polled", "cause", err)
		c.broken = true
	}
	c.watched = events
}

func (l *loop) drop(c *loopConn) {
	// Closing is not enough while the descriptor that it was copied from is open.
	l.watch(c, 0)
	l.conns[c.fd], c.dropped = nil, true
	c.out.Truncate(0) // Which ends its loans.
	c.session.Close()
	c.close()
	l.clients.Add(-1)
}

// A bufferStack lends out the buffer that was used last, and so is likeliest
// to be in the cache. Idle connections hold none.
type bufferStack [][]byte

func (bs *bufferStack) pop() []byte {
	if len(*bs) == 0 {
		return nil
	}
	top := &(*bs)[len(*bs)-1]
	b := *top
	*top, *bs = nil, (*bs)[:len(*bs)-1]
	return b
}

// push takes b, and returns the nil that its holder is left with.
func (bs *bufferStack) push(b []byte) []byte {
	// A few large buffers serve large values; many would be a leak.
	if size := cap(b); size > 0 && size*(len(*bs)+1) <= 64<<20 && size <= largestKept {
		*bs = append(*bs, b[:0])
	}
	return nil
}

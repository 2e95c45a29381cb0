package pipe

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"time"
)

// capacity is how far a writer may be ahead of its reader.
const capacity = 256 << 10

// A queue carries bytes in one direction.
type queue struct {
	// turn keeps a write whole when it has to wait for room.
	turn sync.Mutex

	mu             sync.Mutex
	changed        sync.Cond
	bytes          bytes.Buffer
	reader, writer party
}

// A party is the reading or the writing side of a queue.
type party struct {
	closed   bool
	deadline time.Time
	// alarm rings at or before the deadline. Clients move theirs on for every
	// request, which costs nothing while an earlier alarm is still to ring.
	alarm   *time.Timer
	ringsAt time.Time
}

func newQueue() *queue {
	q := new(queue)
	q.changed.L = &q.mu
	return q
}

func (q *queue) read(b []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		switch err := q.reader.err(); {
		case err != nil:
			return 0, err
		case q.bytes.Len() > 0 || len(b) == 0:
			q.changed.Broadcast()
			return q.bytes.Read(b)
		case q.writer.closed:
			return 0, io.EOF
		}
		q.wait(&q.reader)
	}
}

func (q *queue) write(b []byte) (n int, err error) {
	q.turn.Lock()
	defer q.turn.Unlock()
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		if err := q.writer.err(); err != nil {
			return n, err
		}
		if q.reader.closed {
			return n, io.ErrClosedPipe
		}
		if piece := min(len(b)-n, capacity-q.bytes.Len()); piece > 0 {
			q.bytes.Write(b[n : n+piece])
			q.changed.Broadcast()
			n += piece
		}
		if n == len(b) {
			return n, nil
		}
		q.wait(&q.writer)
	}
}

// wait returns when something has changed, and by p's deadline.
func (q *queue) wait(p *party) {
	if !p.deadline.IsZero() && (p.alarm == nil || p.deadline.Before(p.ringsAt)) {
		p.stopAlarm()
		p.ringsAt = p.deadline
		p.alarm = time.AfterFunc(time.Until(p.deadline), func() {
			q.change(p.stopAlarm)
		})
	}
	q.changed.Wait()
}

func (q *queue) pending() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.bytes.Len() > 0 && !q.reader.closed
}

func (q *queue) setDeadline(p *party, t time.Time) error {
	q.change(func() { p.deadline = t })
	return nil
}

func (q *queue) close(p *party) {
	q.change(func() {
		p.closed = true
		p.stopAlarm()
	})
}

func (q *queue) change(apply func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	apply()
	q.changed.Broadcast()
}

// err returns why p can do nothing, if it cannot.
func (p *party) err() error {
	switch {
	case p.closed:
		return net.ErrClosed
	case !p.deadline.IsZero() && time.Until(p.deadline) <= 0:
		return os.ErrDeadlineExceeded
	}
	return nil
}

func (p *party) stopAlarm() {
	if p.alarm != nil {
		p.alarm.Stop()
		p.alarm = nil
	}
}

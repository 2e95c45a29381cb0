package server

import (
	"sync"
	"sync/atomic"
)

// A doorbell tells a loop which of its connections have mail. A loop that is at
// work looks at every turn, so only one that waits costs a system call, and
// only once however much mail arrives.
type doorbell struct {
	// A sender sets pending and then reads dozing; the loop does the reverse.
	// So at least one of them sees the other.
	pending, dozing atomic.Bool

	mu           sync.Mutex
	conns, spare []*loopConn
}

// announce gives c a turn soon. Any goroutine may call it.
func (l *loop) announce(c *loopConn) {
	d := &l.mail
	d.mu.Lock()
	if d.conns = append(d.conns, c); len(d.conns) == 1 {
		d.pending.Store(true)
	}
	d.mu.Unlock()
	if d.dozing.Load() && d.dozing.Swap(false) {
		l.wake(func() {})
	}
}

// doze reports whether the loop may wait for events.
func (d *doorbell) doze() bool {
	d.dozing.Store(true)
	return !d.pending.Load()
}

// takeMail adds the connections that have mail to this turn.
func (l *loop) takeMail() {
	d := &l.mail
	if d.dozing.Store(false); !d.pending.Load() {
		return
	}
	d.mu.Lock()
	conns := d.conns
	d.conns, d.spare = d.spare[:0], conns
	d.pending.Store(false)
	d.mu.Unlock()
	for _, c := range conns {
		if !c.dropped && !c.away {
			l.enqueue(c)
		}
	}
	clear(conns)
}

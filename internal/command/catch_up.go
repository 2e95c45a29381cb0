package command

import "github.com/riffledb/riffle/internal/object"

// CatchUp does at once what has fallen due, after the engine's clock has been
// moved by hand. Timers know nothing of that: they run on the system's time.
func (e *Engine) CatchUp() {
	now := e.options.Clock()
	due := object.Deadline(now.UnixMilli())
	e.pause.endIfDue(due)
	if e.MaySweep() {
		e.keyspace.ExpireDue()
	}
	// A client that can be served by now is, even if its time has also run out.
	waiting := e.clients.blockages()
	for _, b := range waiting {
		b.retrySoon()
	}
	if !e.Paused() {
		e.serveNeglected()
	}
	e.dropIdleClients(now)
	for _, b := range waiting {
		if b.timer != nil && b.due <= due {
			b.interrupt(b.timedOut)
		}
	}
}

// BlockedClients counts the clients that wait in a blocking command.
func (e *Engine) BlockedClients() int { return len(e.clients.blockages()) }

func (r *registry) blockages() (waiting []*blockage) {
	for _, s := range r.all() {
		if b := s.waitingIn(); b != nil {
			waiting = append(waiting, b)
		}
	}
	return waiting
}

// retrySoon brings forward the try that b has asked for, if it has.
func (b *blockage) retrySoon() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.nudge != nil {
		b.session.engine.keyspace.Nudge(&b.Waiter)
	}
}

func (p *pause) endIfDue(now object.Deadline) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.data.Paused() && p.due <= now {
		p.end()
	}
}

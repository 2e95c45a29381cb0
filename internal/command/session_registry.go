package command

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"
)

// A registry is the sessions that are open.
type registry struct {
	mu       sync.Mutex
	lastID   int64
	sessions map[int64]*Session
}

// add gives s its id, unless there are limit sessions already.
func (r *registry) add(s *Session, limit int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.sessions) >= limit {
		return false
	}
	if r.sessions == nil {
		r.sessions = map[int64]*Session{}
	}
	r.lastID++
	s.id, r.sessions[r.lastID] = r.lastID, s
	return true
}

func (r *registry) remove(s *Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sessions, s.id)
}

// find returns the session with the given id, or nil.
func (r *registry) find(id int64) *Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sessions[id]
}

func (r *registry) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.sessions)
}

// all returns the sessions that have not been killed, oldest first.
func (r *registry) all() []*Session {
	r.mu.Lock()
	sessions := slices.Collect(maps.Values(r.sessions))
	r.mu.Unlock()
	slices.SortFunc(sessions, func(a, b *Session) int { return cmp.Compare(a.id, b.id) })
	return slices.DeleteFunc(sessions, func(s *Session) bool { return s.killed.Load() })
}

// dropIdle disconnects the clients that have done nothing since the given time.
func (r *registry) dropIdle(since time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sessions {
		if !s.Blocked() && !s.subscribed.Load() && s.lastActive.Load() < since.UnixMilli() && s.lastShown().modes&(monitoring|feeding) == 0 {
			s.kill()
		}
	}
}

// Stopping reports whether Stop has been called. A command that could run for
// ever must give up then.
func (e *Engine) Stopping() bool { return e.stopping.Load() }

// Stop disconnects every client, for good.
func (e *Engine) Stop() {
	e.stopping.Store(true)
	e.DropClients()
}

// DropClients breaks every connection. Once it returns, none is sent anything more.
func (e *Engine) DropClients() {
	for _, s := range e.clients.all() {
		s.kill()
	}
}

// A clientCensus sums up the clients.
type clientCensus struct {
	connected int // But for replicas.
	watching  int
	// These are the bytes in all their buffers, and in the fullest of each kind.
	buffered, mostInput, mostOutput int
}

func (r *registry) census() (c clientCensus) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sessions {
		p, output := s.lastShown(), s.Output()
		if p.modes&feeding == 0 {
			c.connected++
		}
		c.watching += min(p.watched, 1)
		c.buffered += p.unread + p.queuedBytes + output
		c.mostInput, c.mostOutput = max(c.mostInput, p.unread), max(c.mostOutput, output)
	}
	return c
}

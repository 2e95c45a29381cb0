package command

import (
	"errors"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/topology"
)

// holdLimit is how long a request waits for its slot to have a leader. That
// outlasts an election, which several clients would not retry through.
const holdLimit = 2 * time.Second

// A waitingRoom is the clients whose next request waits for the view to change.
type waitingRoom struct {
	mu   sync.Mutex
	held map[*blockage]struct{}
}

// holdFor leaves r in the input until the view is no longer v, if that may cure
// the cause and r has not waited too long already.
func (s *Session) holdFor(r *request, v *topology.View, cause error) bool {
	if s.routing.heldSince.IsZero() {
		s.routing.heldSince = time.Now()
	}
	left := holdLimit - time.Since(s.routing.heldSince)
	if left <= 0 || !isPassing(v, cause) {
		s.routing.heldSince = time.Time{}
		return false
	}
	s.putBack(r)
	room, b := &s.engine.room, &blockage{session: s}
	room.mu.Lock()
	defer room.mu.Unlock()
	if s.cluster.View() != v {
		return true
	}
	if room.held == nil {
		room.held = map[*blockage]struct{}{}
	}
	room.held[b] = struct{}{}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timer = time.AfterFunc(left, func() {
		room.mu.Lock()
		defer room.mu.Unlock()
		delete(room.held, b)
		b.interrupt(func(*resp.Writer) {})
	})
	s.blocked.Store(b)
	return true
}

// putBack leaves r in the input, to be routed and run afresh.
func (s *Session) putBack(r *request) { r.end, s.spent = r.start, true }

// isPassing reports whether a refusal is likely to be over in a moment.
func isPassing(v *topology.View, cause error) bool {
	return errors.Is(cause, errNoLeader) || errors.Is(cause, errFenced) || errors.Is(cause, errUnserved) && v.Home != nil
}

func (room *waitingRoom) release() {
	room.mu.Lock()
	defer room.mu.Unlock()
	for b := range room.held {
		b.interrupt(func(*resp.Writer) {})
	}
	room.held = nil
}

// Reroute must follow each change of the cluster's view, under the same locks.
func (e *Engine) Reroute(old, next *topology.View) {
	e.room.release()
	e.herald.announce(&e.channels, old, next)
	if old.Leading == next.Leading && rowVersion(old) == rowVersion(next) {
		return
	}
	for _, s := range e.clients.all() {
		if b := s.waitingIn(); b != nil && b.command != nil {
			b.reroute(next)
		}
		if s.subscribed.Load() {
			s.reviewChannels()
		}
	}
}

// reroute ends a blocked command whose keys this member no longer serves.
func (b *blockage) reroute(v *topology.View) {
	var sp spread
	sp.include(b.command, b.args)
	cause := sp.place(v, b.stale)
	switch {
	case cause == nil:
		return
	case b.expectsPrimary && !v.Leading && v.Undivided():
		b.session.kill()
		return
	case isPassing(v, cause):
		// The request cannot be put back, but if it comes again it can be held.
		cause = redirect{sp.first, &v.Self}
	}
	b.interrupt(func(w *resp.Writer) { w.Error(cause.Error()) })
}

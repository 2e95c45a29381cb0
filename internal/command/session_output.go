package command

import (
	"time"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/process"
)

const (
	// freeOutput is how much of a client's replies never counts toward a limit.
	freeOutput = 16 << 10
	// maxMail bounds the mail of a normal client that has no hard limit. Its own
	// replies need no bound, because its commands wait while it does not read;
	// but nothing can make others wait.
	maxMail = 256 << 20
)

// NoteUnsent tells the session how many bytes the connection has yet to send.
// It disconnects a client that has fallen too far behind.
func (s *Session) NoteUnsent(n int) {
	// Only this method writes the field, so it can read it without the lock.
	if n > freeOutput || s.mail.unsent > 0 {
		s.noteBacklog(n)
	}
}

func (s *Session) noteBacklog(n int) {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	if s.mail.unsent = n; n <= freeOutput {
		s.mail.unsent = 0
	}
	if s.mail.fed {
		s.mail.whet() // Its feed applies the limits.
	} else {
		s.limitOutput()
	}
}

// Output returns the bytes that wait to be sent to the client, if they are
// more than a few. Any goroutine may call it.
func (s *Session) Output() int {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	return s.mail.output()
}

// The rest needs the mailbox's lock.

func (m *mailbox) output() int { return m.unsent + m.size() }

func (s *Session) outputLimit() config.OutputLimit {
	limits := &s.engine.Config().OutputLimits
	if s.subscribed.Load() {
		return limits.PubSub
	}
	return limits.Normal
}

// limitOutput applies the limits after the output has grown or shrunk.
func (s *Session) limitOutput() {
	m, limit := &s.mail, s.outputLimit()
	switch size := m.output(); {
	case limit.Hard > 0 && int64(size) >= limit.Hard:
		s.overflow()
	case limit.Soft == 0 || int64(size) < limit.Soft:
		m.stopGrace()
	case m.grace == nil && !m.closed:
		// Redis counts whole seconds, so there even none gives a moment's grace.
		var timer *time.Timer
		timer = time.AfterFunc(max(limit.Grace, time.Second), func() {
			m.mu.Lock()
			defer m.mu.Unlock()
			if m.grace == timer {
				s.endGrace()
			}
		})
		m.grace = timer
	}
}

func (s *Session) endGrace() {
	if soft := s.outputLimit().Soft; soft > 0 && int64(s.mail.output()) >= soft {
		s.overflow()
	}
	s.mail.grace = nil
}

func (m *mailbox) stopGrace() {
	if m.grace != nil {
		m.grace.Stop()
		m.grace = nil
	}
}

// hoardsMail reports whether a client without a limit must be given no more.
func (s *Session) hoardsMail() bool {
	return s.mail.size() > maxMail && !s.subscribed.Load() && s.outputLimit().Hard == 0
}

func (s *Session) overflow() {
	if s.mail.closed {
		return
	}
	s.engine.Log().Warn("dropped a client that exceeded client-output-buffer-limit", "client", s.peer.Addr, "unsent", s.mail.output())
	s.engine.counters.add(&tally{outputLimitDrops: 1})
	s.mail.close()
	s.kill()
}

func affordsMail(b, more []byte) bool {
	return len(more) <= cap(b)-len(b) || process.Affords(2*len(b)+len(more))
}

// starve drops a client for whose mail there is no memory.
func (s *Session) starve() {
	if !s.mail.closed {
		s.engine.Log().Warn("dropped a client that is not reading", "client", s.peer.Addr, "cause", process.ErrNoMemory)
		s.mail.close()
		s.kill()
	}
}

package command

import "github.com/riffledb/riffle/internal/resp"

// A Feed is what a replica is sent in place of replies. Its connection pulls
// from it as fast as the replica reads, so bytes wait in one place for all replicas.
type Feed interface {
	// Pull appends a few hundred kilobytes at most, which must wait for the journal to reach mark.
	Pull(b []byte) (_ []byte, mark uint64, state FeedState)
	// Close is called when the session ends.
	Close()
}

// A FeedState says what follows a pull.
type FeedState int

// After FeedIdle, the feed calls [Session.Nudge] when it has more. After
// FeedEnded the connection is closed, once all has been sent.
const (
	FeedIdle FeedState = iota
	FeedHasMore
	FeedEnded
)

// feedWindow is how many unsent bytes keep a connection from pulling more.
const feedWindow = 512 << 10

// Feed returns what SetFeed was given, or nil.
func (s *Session) Feed() Feed { return s.feed }

// SetFeed gives the session a feed, which is idle until StartFeed.
func (s *Session) SetFeed(f Feed) { s.feed = f }

// StartFeed makes the client a replica. The running command's reply is its last.
func (s *Session) StartFeed() {
	s.modes |= feeding | repliesOff
	s.Nudge()
}

// Nudge has the connection pull from its feed. Any goroutine may call it.
func (s *Session) Nudge() {
	m := &s.mail
	if m.full.Load() || m.full.Swap(true) {
		return
	}
	m.mu.Lock()
	wake := m.wake
	m.mu.Unlock()
	if wake != nil {
		wake()
	}
}

func (s *Session) pull(w *resp.Writer) {
	m := &s.mail
	m.mu.Lock()
	m.fed, m.sated = true, m.unsent > feedWindow
	sated := m.sated
	m.mu.Unlock()
	if sated || s.closing {
		return
	}
	buf, mark, state := s.feed.Pull(w.Buf)
	if len(buf) > w.Len() {
		w.Buf, s.awaited = buf, max(s.awaited, mark)
	}
	if s.closing = state == FeedEnded; state == FeedHasMore {
		m.full.Store(true)
	}
}

// whet has a sated connection pull again once it has sent enough. It needs m.mu.
func (m *mailbox) whet() {
	if m.sated && m.unsent <= feedWindow {
		m.sated = false
		m.full.Store(true)
	}
}

// Peer returns the connection behind the session.
func (s *Session) Peer() Peer { return s.peer }

// Received counts the bytes that the client has sent. Any goroutine may call it.
func (s *Session) Received() int64 { return s.lastShown().received }

// Kill disconnects the client. Any goroutine may call it.
func (s *Session) Kill() { s.kill() }

// ListPrimary shows a link to the primary among the clients, where it can be
// killed, until unlist is called.
func (e *Engine) ListPrimary(peer Peer) (unlist func()) {
	s := &Session{engine: e, peer: peer, opened: e.options.Clock()}
	s.signOut()
	s.shown = profile{labels: new(labels), queued: -1, modes: fromPrimary}
	s.lastActive.Store(working)
	e.clients.add(s, e.clients.count()+e.Config().MaxClients) // It is never one too many.
	return func() { e.clients.remove(s) }
}

// kind returns the type of client that CLIENT LIST and CLIENT KILL know s as.
func (s *Session) kind() string {
	switch modes := s.lastShown().modes; {
	case modes&fromPrimary != 0:
		return "master"
	case modes&feeding != 0:
		return "replica"
	case s.subscribed.Load():
		return "pubsub"
	}
	return "normal"
}

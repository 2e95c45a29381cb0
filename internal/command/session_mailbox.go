package command

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/resp"
)

// A Frame is something to be sent to any number of clients. It is encoded at
// most once for each protocol. One goroutine at a time may use it.
type Frame struct {
	// Write must write whole replies or pushes, and take no lock.
	Write   func(*resp.Writer)
	encoded [2]resp.Writer
}

// Reset is for when Write would now write something else.
func (f *Frame) Reset() {
	for i := range f.encoded {
		if w := &f.encoded[i]; cap(w.Buf) > keptMail {
			w.Buf = nil
		} else {
			w.Truncate(0)
		}
	}
}

func (f *Frame) bytes(resp3 bool) []byte {
	w := &f.encoded[protocolVersion(resp3)-2]
	if w.Len() == 0 {
		w.RESP3 = resp3
		f.Write(w)
	}
	return w.Buf
}

// A mailbox is what other goroutines have for a client. Its session moves that
// to the replies between commands, so no reply is ever split.
type mailbox struct {
	// full is set from the first post until the session collects. Only that
	// first post wakes the connection.
	full atomic.Bool

	mu     sync.Mutex
	frames *[]byte // From mailBuffers, or nil.
	// mark is what the journal must reach before the frames are sent.
	mark          uint64
	resp3, closed bool
	// unblocks means that the frames include the reply to a blocked command.
	unblocks bool
	// rerouted means that the slots of shard channels may have left.
	rerouted bool
	wake     func()

	// unsent is the connection's backlog, and grace runs while that and the
	// frames are above the soft limit.
	unsent int
	grace  *time.Timer
	// fed means that the client has a feed, and sated that it has pulled enough for now.
	fed, sated bool
}

// keptMail is the largest buffer that is kept for later mail.
const keptMail = 1 << 20

// mailBuffers spares idle clients from holding any.
var mailBuffers = sync.Pool{New: func() any { return new([]byte) }}

// OnMail has wake called whenever [Session.HasMail] turns true, from any
// goroutine, and perhaps after Close. It must not wait.
func (s *Session) OnMail(wake func()) {
	s.mail.mu.Lock()
	defer s.mail.mu.Unlock()
	s.mail.wake = wake
}

// HasMail reports whether Process has something to write even without input.
func (s *Session) HasMail() bool { return s.mail.full.Load() }

// Post sends f to the client once the journal has reached mark, which comes
// from [keyspace.Tx.Seal]. Any goroutine may call it, whatever locks it holds.
// A client that has fallen too far behind is disconnected instead.
func (s *Session) Post(f *Frame, mark uint64) {
	s.mail.mu.Lock()
	s.postAndUnlock(f.bytes(s.mail.resp3), mark)
}

// postReply ends the client's blocked command.
func (s *Session) postReply(reply []byte, mark uint64) {
	s.mail.mu.Lock()
	s.mail.unblocks = true
	s.postAndUnlock(reply, mark)
}

func (s *Session) postAndUnlock(frame []byte, mark uint64) {
	m := &s.mail
	if s.hoardsMail() {
		s.overflow()
	} else if m.frames != nil && !affordsMail(*m.frames, frame) {
		s.starve()
	}
	if m.closed {
		m.mu.Unlock()
		return
	}
	first, wake := m.frames == nil, m.wake
	if first {
		m.frames = mailBuffers.Get().(*[]byte)
		m.full.Store(true)
	}
	*m.frames, m.mark = process.Append(*m.frames, frame), max(m.mark, mark)
	if m.output() > freeOutput {
		s.limitOutput()
	}
	m.mu.Unlock()
	if first && wake != nil {
		wake()
	}
}

// collect moves the mail to w, which must not be in the middle of a reply.
func (s *Session) collect(w *resp.Writer) {
	if s.muted {
		return
	}
	if s.modes&feeding != 0 {
		defer s.pull(w)
	}
	m := &s.mail
	m.mu.Lock()
	frames, rerouted, dismissed := m.frames, m.rerouted, false
	if s.awaited = max(s.awaited, m.mark); m.unblocks {
		s.noteActivity(s.worker) // First, or the wait could be taken for idleness.
		if b := s.blocked.Swap(nil); b != nil && b.command != nil {
			s.commands, dismissed = s.commands+1, b.dismissed
		}
	}
	if frames != nil && !affordsMail(w.Buf, *frames) {
		s.starve()
		s.closing = true
	}
	m.frames, m.unblocks, m.rerouted = nil, false, false
	m.full.Store(false)
	m.mu.Unlock()
	if frames == nil {
		return
	}
	if !s.closing {
		w.Buf, s.closing = process.Append(w.Buf, *frames), dismissed
	}
	if *frames = (*frames)[:0]; cap(*frames) <= keptMail {
		mailBuffers.Put(frames)
	}
	if rerouted && !s.closing {
		s.dropDepartedChannels(w)
	}
}

// deliver follows a command, batch or script that has something for other
// clients, or has found mail for its own. Its shards are still locked.
func (s *Session) deliver(w *resp.Writer) {
	wk := s.worker
	s.tx.Broadcast()
	if len(wk.publisher.outbox) > 0 {
		wk.publisher.flush(s, max(s.awaited, s.tx.Seal()))
	}
	wk.serveBlocked()
	s.tx.ActFor(s.id)
	if s.HasMail() {
		s.collect(w)
	}
}

// setProtocol switches the replies and the mail to RESP3 or RESP2.
func (s *Session) setProtocol(w *resp.Writer, resp3 bool) {
	w.RESP3, s.resp3 = resp3, resp3
	s.mail.mu.Lock()
	s.mail.resp3 = resp3
	s.mail.mu.Unlock()
	s.collectBeforeReply(w)
}

// collectBeforeReply is for a command after whose reply the client would
// misread earlier mail. It must not have written anything, nor fail afterwards.
func (s *Session) collectBeforeReply(w *resp.Writer) {
	if !s.nested {
		s.collect(w)
	}
}

// stopDelivery is for a session that has ended.
func (s *Session) stopDelivery() {
	s.mail.mu.Lock()
	s.mail.close()
	s.mail.mu.Unlock()
	s.InputEnded()
	s.unsubscribeAll()
}

// size and close need m.mu.

func (m *mailbox) size() int {
	if m.frames == nil {
		return 0
	}
	return len(*m.frames)
}

func (m *mailbox) close() {
	m.stopGrace()
	m.closed, m.frames = true, nil
	m.full.Store(false)
}

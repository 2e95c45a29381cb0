package server

import (
	"slices"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/resp"
)

const (
	// Reads start at minRead bytes and, while they keep filling up, grow to maxRead.
	minRead = 16 << 10
	maxRead = 256 << 10
	// burst is how many bytes of replies a client produces before others have a turn.
	burst = 256 << 10
	// borrowedBurst is that for replies which take no time to produce, and no room
	// in the cache. One long send of them costs a quarter less than several.
	borrowedBurst = 2 << 20
	// maxUnsent is how far a client may fall behind in reading its replies
	// before its commands wait. Its requests are still read, since many clients
	// send a whole pipeline before they read anything.
	maxUnsent = 32 << 20
	// largestKept is the largest buffer that is used again.
	largestKept = 8 << 20
)

// A conn is the bytes on their way to and from a session. It does no I/O.
type conn struct {
	session *command.Session
	in      []byte
	out     resp.Writer
	// in[:consumed] has been run, and out.Buf[:sent] has been sent.
	consumed, sent int
	// fresh means that bytes have arrived since the session last looked, and
	// backlog that it then left requests that it could have run.
	fresh, backlog bool
	ended          bool // The client will send nothing more.
	borrowed       bool // Most of its latest replies were not copied.
}

// room returns where to read to. It grows only as bytes arrive, whatever
// lengths they declare.
func (c *conn) room() []byte {
	if unread := c.in[c.consumed:]; len(unread) <= c.consumed {
		c.in, c.consumed = process.Append(c.in[:0], unread), 0
	}
	if cap(c.in)-len(c.in) < minRead/4 {
		unread := c.in[c.consumed:]
		c.in, c.consumed = process.Move(unread, max(2*len(unread), minRead)), 0
	}
	return c.in[len(c.in):cap(c.in)]
}

// received notes that n bytes were read into room.
func (c *conn) received(n int) {
	if c.session.Closing() {
		return
	}
	c.in, c.fresh = c.in[:len(c.in)+n], true
	if len(c.in) == cap(c.in) && len(c.in) < maxRead {
		c.in = slices.Grow(c.in, len(c.in))
	}
}

// endInput notes that the client will send nothing more.
func (c *conn) endInput() {
	c.ended = true
	c.session.InputEnded()
}

// runnable reports whether work has anything to do.
func (c *conn) runnable() bool {
	return c.hasRequests() || c.session.HasMail() && c.owed() < maxUnsent
}

func (c *conn) hasRequests() bool { return c.fresh || c.backlog && c.owed() < maxUnsent }

// work collects the mail, and runs a burst of the requests that have arrived.
func (c *conn) work(wk *command.Worker) {
	share := burst
	if c.borrowed {
		share = borrowedBurst
	}
	limit := min(c.out.Size()+share, c.sent+maxUnsent)
	n, early := c.session.Process(wk, c.in[c.consumed:], &c.out, limit)
	if c.consumed += n; c.ended {
		c.session.InputEnded()
	}
	c.session.AffordBuffers(c.nextGrowth(early), &c.out)
	if cap(c.in) > largestKept && (c.drained() || c.session.Closing()) {
		wk.Trim() // What it keeps of the last requests would keep the buffer too.
	}
	if c.session.Closing() {
		c.in, c.consumed = nil, 0
	}
	c.session.NoteUnsent(c.owed())
	c.borrowed = c.out.Size() > 2*c.out.Len()
	c.fresh, c.backlog = false, early && !c.drained() && !c.session.Blocked()
}

// nextGrowth returns how much the next turn may take for larger buffers.
func (c *conn) nextGrowth(early bool) (size int) {
	if cap(c.in)-len(c.in) < minRead/4 {
		size += 2 * (len(c.in) - c.consumed)
	}
	if early && !c.drained() && cap(c.out.Buf)-c.out.Len() < 2*burst && c.owed() < maxUnsent {
		size += 2 * c.out.Len()
	}
	return size
}

// drained reports whether all input has been run.
func (c *conn) drained() bool { return c.consumed == len(c.in) }

// unsent returns the replies that wait, if none is borrowed.
func (c *conn) unsent() []byte { return c.out.Buf[c.sent:] }

// owed returns the length of the replies that wait.
func (c *conn) owed() int { return c.out.Size() - c.sent }

// didSend notes that n bytes of them have gone.
func (c *conn) didSend(wk *command.Worker, n int) {
	wk.CountSent(c.session, n)
	c.sent = c.out.Advance(c.sent, n)
	c.session.NoteUnsent(c.owed())
}

// finished reports whether nothing is left but to close the connection.
func (c *conn) finished() bool {
	return c.owed() == 0 && (c.session.Closing() || c.ended && !c.runnable())
}

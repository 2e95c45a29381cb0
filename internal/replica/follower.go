package replica

import (
	"context"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/config"
)

// A follower is a replica of this server, or a tool that asks as one does.
type follower struct {
	*Host
	session *command.Session
	wishes

	// parts carries a full sync to the connection, which signals taken once it has copied one.
	parts chan []byte
	taken chan struct{}
	stop  context.CancelFunc

	// The Host's mutex guards the rest.
	stage stage
	// next is the offset that is to be sent next, from the instant of a full sync on.
	next int64
	// acked and synced are the offsets that it has applied, and has on disk.
	// Until it has said, it may not even have loaded its file, and acked is -1.
	acked, synced int64
	// deaf means that it would take the stream for part of its file, until it acknowledges that.
	deaf bool
	// heard is when received last changed, and lagging when it passed the soft limit.
	received       int64
	heard, lagging time.Time
}

// wishes are what a follower has said before it asked for data.
type wishes struct {
	ip   string
	port int
	// knowsEndMark and knowsNewID are the capabilities eof and psync2.
	knowsEndMark, knowsNewID  bool
	readsSnapshots            bool
	isValkey                  bool
	onlyFile                  bool
	noCompression, noChecksum bool
	noKeys, noFunctions       bool
	// silent means that it used SYNC, and so will acknowledge nothing.
	silent bool
}

type stage int

const (
	greeting stage = iota
	awaitingInstant
	capturing
	receivingFile
	online
	gone
)

// pullSize is the most that a connection takes at once.
const pullSize = 256 << 10

// Pull implements [command.Feed].
func (f *follower) Pull(b []byte) (_ []byte, mark uint64, state command.FeedState) {
	select {
	case part := <-f.parts:
		b = append(b, part...)
		f.taken <- struct{}{}
	default:
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stage == gone {
		return b, f.mark, command.FeedEnded
	} else if !f.streams() {
		return b, f.mark, command.FeedIdle
	}
	before := len(b)
	b = f.read(b, f.next, pullSize)
	if f.next += int64(len(b) - before); f.next < f.end {
		state = command.FeedHasMore
	}
	return b, f.mark, state
}

// Close implements [command.Feed].
func (f *follower) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stage != greeting && f.stage != gone {
		f.log.Info("A replica has disconnected", "replica", f.name())
		f.leave()
	}
}

func (f *follower) name() string { return address{f.ip, f.port}.String() }

// The rest needs the Host's mutex.

func (f *follower) streams() bool { return f.stage == online && !f.deaf }

// behind returns the bytes of the stream that are kept for the follower.
func (f *follower) behind() int64 {
	if f.stage < capturing || f.onlyFile {
		return 0
	}
	return f.end - f.next
}

func (f *follower) join(at stage) {
	if len(f.followers) == 0 {
		f.pinged = time.Now()
	}
	f.followers = append(f.followers, f)
	f.advance(at)
}

func (f *follower) advance(to stage) {
	f.stage, f.heard = to, time.Now()
	f.countGood()
	f.session.Nudge()
}

// leave lets the connection end once it has sent what it has pulled.
func (f *follower) leave() {
	if f.stop != nil {
		f.stop()
	}
	f.followers = slices.DeleteFunc(f.followers, func(other *follower) bool { return other == f })
	f.advance(gone)
}

func (f *follower) drop(why string) {
	f.log.Warn("dropped a replica", "replica", f.name(), "cause", why)
	f.leave()
	f.session.Kill()
}

func (f *follower) overflow() {
	f.Engine.CountOutputLimitDrop()
	f.drop("it exceeded client-output-buffer-limit")
}

// dropFollowers has them connect again, and so learn of a new history.
func (h *Host) dropFollowers() {
	for _, f := range slices.Backward(h.followers) {
		f.leave()
		f.session.Kill()
	}
}

// review drops the followers that have been silent, or far behind, for too long.
func (h *Host) review(cfg *config.Config, now time.Time) {
	limit := cfg.OutputLimits.Replica
	for _, f := range slices.Backward(h.followers) {
		// One that is loading its file sends only empty lines.
		if received := f.session.Received(); received != f.received {
			f.received, f.heard = received, now
		}
		if limit.Soft == 0 || f.behind() <= max(limit.Soft, cfg.ReplBacklogSize) {
			f.lagging = time.Time{}
		} else if f.lagging.IsZero() {
			f.lagging = now
		}
		switch {
		case !f.lagging.IsZero() && now.Sub(f.lagging) > limit.Grace:
			f.overflow()
		case f.stage == online && !f.silent && now.Sub(f.heard) > cfg.ReplTimeout:
			f.drop("it has been silent for longer than repl-timeout")
		}
	}
	h.countGood()
}

// lag returns the whole seconds since the follower was last heard of.
func (f *follower) lag() time.Duration { return time.Since(f.heard).Truncate(time.Second) }

func (h *Host) countGood() {
	maxLag := h.Engine.Config().MinReplicasMaxLag
	h.good.Store(int32(h.count(func(f *follower) bool { return f.lag() <= maxLag })))
}

// count counts the followers that are online, acknowledge what they get, and pass a test.
func (h *Host) count(passes func(*follower) bool) (n int) {
	for _, f := range h.followers {
		if f.stage == online && !f.silent && passes(f) {
			n++
		}
	}
	return n
}

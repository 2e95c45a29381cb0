package command

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var (
	errPauseMode = errors.New("ERR CLIENT PAUSE mode must be WRITE or ALL")
	errPaused    = errors.New("ERR writes are paused")
)

// A pause holds back the commands of all clients, or those that may write.
//
// A command looks for one while it holds its locks, and CLIENT PAUSE takes
// every lock. So once that has replied, no write is under way. A command that
// takes locks after it has begun must look again: see [Session.lockUnpaused].
type pause struct {
	data *keyspace.Keyspace // Which says whether there is one.

	mu    sync.Mutex
	all   bool
	until time.Time
	due   object.Deadline // The same, by the engine's clock.
	timer *time.Timer
	held  []*blockage
}

// Paused reports whether CLIENT PAUSE is in force, and so the data must not change.
func (e *Engine) Paused() bool { return e.keyspace.Paused() }

func serveClientPause(s *Session, args resp.Args, w *resp.Writer) error {
	all := len(args) == 3 || is(args[3], "all")
	switch {
	case len(args) > 4:
		return errSubcommandArity("CLIENT", args[1])
	case !all && !is(args[3], "write"):
		return errPauseMode
	}
	length, err := parseTimeoutMillis(s.tx, args[2])
	if err != nil {
		return err
	}
	s.tx.HoldAll()
	s.engine.pause.begin(s.tx.Now(), length, all)
	w.OK()
	return nil
}

func serveClientUnpause(s *Session, _ resp.Args, w *resp.Writer) error {
	s.engine.pause.lift()
	w.OK()
	return nil
}

func (p *pause) lift() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end()
}

// begin starts a pause. One that is in force may grow longer or stricter, but not less so.
func (p *pause) begin(now object.Deadline, length time.Duration, all bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all = p.all || all
	p.data.SetPaused(true)
	until := time.Now().Add(length)
	if until.Before(p.until) {
		return
	}
	if p.timer != nil {
		p.timer.Stop()
	}
	p.due = now + object.Deadline(length.Milliseconds())
	p.until, p.timer = until, time.AfterFunc(length, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.until.Equal(until) {
			p.end()
		}
	})
}

// end needs p.mu.
func (p *pause) end() {
	if p.timer != nil {
		p.timer.Stop()
	}
	p.data.SetPaused(false)
	for _, b := range p.held {
		b.interrupt(func(*resp.Writer) {})
	}
	p.all, p.until, p.timer, p.held = false, time.Time{}, nil, nil
}

// runPaused runs r during a pause, or else blocks the client and leaves r in
// its input, to be read again when the pause ends.
func (s *Session) runPaused(r *request, w *resp.Writer) {
	if s.engine.pause.hold(s, s.mayWrite(r)) {
		r.end, s.spent = r.start, true
		return
	}
	s.tx.HeedPause()
	if err := s.run(r.command, r.args, w); err != nil {
		s.failOrBlock(r, w, err)
	}
}

func (p *pause) hold(s *Session, writes bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.data.Paused() || !p.all && !writes {
		return false
	}
	if len(p.held) == cap(p.held) {
		p.held = slices.DeleteFunc(p.held, func(b *blockage) bool { return b.ended.Load() }) // Their clients have gone.
	}
	b := &blockage{session: s}
	p.held = append(p.held, b)
	s.blocked.Store(b)
	return true
}

// lockUnpaused takes locks in the middle of a command, at a moment when there is
// no pause or else writes reports false.
func (s *Session) lockUnpaused(flags Flags, shards keyspace.Shards, writes func() bool) error {
	for {
		if err := s.lock(flags, shards); err != nil || !s.engine.Paused() {
			return err
		}
		if !writes() {
			s.tx.HeedPause()
			return nil
		}
		s.tx.Unlock()
		if err := s.outwaitPause(); err != nil {
			return err
		}
	}
}

// outwaitPause is for a command that has begun, and so cannot be held back. It
// must hold no lock, and fails if the client is killed meanwhile.
func (s *Session) outwaitPause() error {
	for s.tx.Yield(); s.engine.Paused(); time.Sleep(time.Millisecond) {
		if s.killed.Load() {
			return errPaused
		}
	}
	s.tx.Elapse()
	return nil
}

// mayWrite reports whether r could change data or publish.
func (s *Session) mayWrite(r *request) bool {
	switch c := r.command; {
	case c.WritesIf != nil:
		return c.WritesIf(s, r.args)
	case c.fullName != "exec":
		return c.Is(Write | Propagates)
	case s.multi.flags&Roaming != 0:
		if s.tx.Roam() != nil {
			return true
		}
		defer s.tx.Unlock()
	}
	return s.queueMayWrite()
}

func (s *Session) queueMayWrite() bool {
	return slices.ContainsFunc(s.multi.queue, func(queued request) bool { return s.mayWrite(&queued) })
}

package command

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/chrono"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

// A wait is what a Run handler returns, as its error, to say "nothing yet".
//
// The handler first writes the reply for a caller that cannot block: MULTI, a
// script or a replay. Any other client is blocked instead, and whoever changes
// one of the keys runs the handler again for it, until that returns no wait. If
// time runs out first, the reply is a null array.
type wait struct {
	// keys must be among those that the command declares.
	keys resp.Args
	// kind is what a key must hold to be worth another try. With always, a key
	// that is deleted or given another type is too.
	kind   object.Type
	always bool
	// timeout is zero to wait for ever.
	timeout time.Duration
	// retryIn, if set, is when another try may succeed although no key has changed.
	retryIn time.Duration
	// args, if set, replace the command's own in later tries. They must name the same keys.
	args resp.Args
	// timedOut, if set, writes the reply for when time runs out.
	timedOut func(*resp.Writer)
	// begun, if set, is called once the client is blocked. It is for one that waits for no key.
	begun func(*blockage)
	// until, if set, is polled, and ends the wait as if time had run out.
	until func() bool
}

func (*wait) Error() string { return "ERR the command would block" }

// asWait is errors.As without its cost. A wait is never wrapped.
func asWait(err error) *wait {
	w, _ := err.(*wait) //nolint:errorlint // See above.
	return w
}

var (
	errTimeoutFloat    = errors.New("ERR timeout is not a float or out of range")
	errTimeoutInteger  = errors.New("ERR timeout is not an integer or out of range")
	errTimeoutNegative = errors.New("ERR timeout is negative")
	errTimeoutRange    = errors.New("ERR timeout is out of range")
)

// parseTimeout parses a timeout in seconds, which may have a fraction.
func parseTimeout(tx *keyspace.Tx, arg []byte) (time.Duration, error) {
	seconds, ok := number.ParseFloat(arg)
	switch millis := math.Ceil(seconds * 1000); {
	case !ok:
		return 0, errTimeoutFloat
	case millis >= math.MaxInt64:
		return 0, errTimeoutRange
	default:
		return timeoutOf(tx, int64(max(millis, -1)))
	}
}

// parseTimeoutMillis parses a timeout in whole milliseconds.
func parseTimeoutMillis(tx *keyspace.Tx, arg []byte) (time.Duration, error) {
	millis, ok := number.ParseInt(arg)
	if !ok {
		return 0, errTimeoutInteger
	}
	return timeoutOf(tx, millis)
}

func timeoutOf(tx *keyspace.Tx, millis int64) (time.Duration, error) {
	const longest = int64(math.MaxInt64 / time.Millisecond) // 292 years.
	switch {
	case millis < 0:
		return 0, errTimeoutNegative
	case millis > longest && millis > math.MaxInt64-int64(tx.Now()):
		return 0, errTimeoutRange
	}
	return time.Duration(min(millis, longest)) * time.Millisecond, nil
}

// A blockage is a blocked command. It holds no goroutine: it is ended by whoever
// first serves it, times it out, unblocks it or disconnects it.
type blockage struct {
	keyspace.Waiter
	session      *Session
	command      *Command // Nil for a client that CLIENT PAUSE holds.
	args         resp.Args
	resp3, muted bool
	name         string // The client's.
	timedOut     func(*resp.Writer)
	due          object.Deadline // When timer is to fire, by the engine's clock.
	// These say what becomes of the command if the member stops leading.
	stale, expectsPrimary bool

	// mu is taken after the shards, and held while the command is tried.
	mu           sync.Mutex
	timer, nudge *time.Timer
	ended        atomic.Bool
	// dismissed means that the reply is the client's last.
	dismissed bool
}

// failOrBlock acts on the error of a command that the client sent itself.
func (s *Session) failOrBlock(r *request, w *resp.Writer, err error) {
	if on := asWait(err); on != nil {
		if s.block(r, on, w); on.begun != nil {
			on.begun(s.blocked.Load())
		}
	} else if errors.Is(err, keyspace.ErrSlotsLeft) {
		s.putBack(r)
	} else {
		s.fail(w, err)
	}
}

// block leaves r waiting. Its shards must still be locked.
func (s *Session) block(r *request, on *wait, w *resp.Writer) {
	if on.args == nil {
		on.args = r.args
	}
	if on.timedOut == nil {
		on.timedOut = (*resp.Writer).NullArray
	}
	b := &blockage{
		session: s, command: r.command, args: cloneArgs(on.args),
		resp3: w.RESP3, muted: s.muted, name: s.name, timedOut: on.timedOut,
		stale: s.modes&readsStale != 0 && !r.command.Is(Write), expectsPrimary: s.routing.led && !s.routing.aware,
	}
	b.Owner, b.Type, b.Always, b.Shards = b, on.kind, on.always, r.shards
	b.mu.Lock()
	defer b.mu.Unlock()
	s.tx.Enlist(&b.Waiter, on.keys)
	if on.timeout > 0 {
		b.due = s.tx.Now() + object.Deadline(on.timeout.Milliseconds())
		b.timer = time.AfterFunc(on.timeout, func() { b.interrupt(b.timedOut) })
	}
	if b.retryIn(on.retryIn); on.until != nil {
		b.poll(on.until, 200*time.Microsecond)
	}
	s.blocked.Store(b)
	s.commands-- // It counts when it ends.
	s.spent = true
}

// retryIn has the command tried again after a delay, unless that is zero. It needs b.mu.
func (b *blockage) retryIn(delay time.Duration) {
	if b.nudge != nil {
		b.nudge.Stop()
	}
	if delay > 0 {
		b.nudge = time.AfterFunc(delay, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.session.engine.keyspace.Nudge(&b.Waiter)
		})
	}
}

// end needs b.mu.
func (b *blockage) end(reply []byte, mark uint64) {
	if b.ended.Store(true); b.timer != nil {
		b.timer.Stop()
	}
	b.retryIn(0)
	b.session.engine.keyspace.Dismiss(&b.Waiter)
	if b.muted {
		reply = nil
	}
	b.session.postReply(reply, mark)
}

// interrupt ends b with the given reply, and reports whether it was still waiting.
func (b *blockage) interrupt(reply func(*resp.Writer)) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended.Load() {
		return false
	}
	w := resp.Writer{RESP3: b.resp3}
	reply(&w)
	b.end(w.Buf, 0)
	return true
}

// Blocked reports whether the client waits in a blocking command. Its later
// requests wait too.
func (s *Session) Blocked() bool { return s.blocked.Load() != nil }

// InputEnded notes that the client will send nothing more. If it is blocked it
// is taken to have gone, so that nothing is popped for it.
func (s *Session) InputEnded() {
	if b := s.blocked.Load(); b != nil && b.interrupt(func(*resp.Writer) {}) {
		s.closing = true
	}
}

// countBlocked counts the blocked clients, and those among them with a timeout.
func (r *registry) countBlocked() (all, timed int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.sessions {
		if b := s.waitingIn(); b != nil {
			if all++; b.timer != nil {
				timed++
			}
		}
	}
	return all, timed
}

// waitingIn returns the client's blockage, unless that has ended. Any goroutine
// may call it.
func (s *Session) waitingIn() *blockage {
	if b := s.blocked.Load(); b != nil && !b.ended.Load() {
		return b
	}
	return nil
}

// serveBlocked serves the clients that wait for keys which the worker has changed.
func (wk *Worker) serveBlocked() {
	wk.tx.ServeReady(func(w *keyspace.Waiter) bool { return wk.retry(w.Owner.(*blockage)) })
	if cap(wk.reply.Buf) > keptMail {
		wk.reply.Buf = nil
	}
}

// retry runs a blocked command again, and reports whether that ended it.
func (wk *Worker) retry(b *blockage) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ended.Load() || b.session.killed.Load() {
		return false
	}
	w := &wk.reply
	w.Buf, w.RESP3 = w.Buf[:0], b.resp3
	start, err := chrono.Start(), b.authorize()
	if err == nil {
		err = b.command.Run(wk.tx, b.args, w)
	}
	took := chrono.Since(start)
	wk.meter.explained += took
	if wk.tx.Settle(); err != nil {
		wk.tx.NoteFailure()
	}
	wk.tx.Record(b.command.root, b.args[1:])
	b.command.narrate(wk.tx, b.args, err)
	wk.tx.ActFor(b.session.id)
	defer wk.tx.Broadcast() // After the reply.
	if on := asWait(err); on != nil {
		b.retryIn(on.retryIn)
		return false
	}
	if cfg := wk.engine.Config(); isNotable(cfg, took) {
		wk.engine.noteSlow(cfg, caller{b.session.peer.Addr, b.name}, b.command, b.args, took)
	}
	if err != nil {
		wk.meter.ledger.fail(b.command)
		wk.countError(err.Error())
		w.Truncate(0)
		w.Error(err.Error())
	}
	b.end(w.Buf, wk.tx.Seal())
	if t := b.session.tracker.Load(); t != nil {
		wk.engine.rememberReads(wk.tx, t, b.command, b.args)
	}
	return true
}

// serveNeglected serves the clients whose keys changed outside any command.
func (e *Engine) serveNeglected() {
	if !e.keyspace.HasNeglected() {
		return
	}
	wk := &Worker{engine: e, meter: meter{ledger: e.ledger}, tx: e.keyspace.NewTx(func() {})}
	wk.tx.AdoptReady()
	wk.serveBlocked()
	wk.tx.Unlock()
	wk.Trim()
}

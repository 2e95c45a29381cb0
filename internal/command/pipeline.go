package command

import (
	"cmp"
	"errors"

	"github.com/riffledb/riffle/internal/chrono"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/table"
)

// A request is a command that has been parsed, and whose keys are expected.
type request struct {
	command          *Command // Nil if there is none that accepts args.
	args             resp.Args
	shards           keyspace.Shards
	firstKey, endKey int // Among the transaction's expected keys.
	start, end       int // Of the request in the input.
}

var (
	errNoAuth     = errors.New("NOAUTH Authentication required.")
	errNoMulti    = errors.New("ERR Command not allowed inside a transaction")
	errQueryLimit = errors.New("ERR Protocol error: unprocessed input exceeds client-query-buffer-limit")
	// ErrOOM is the reply to a command that may need memory beyond maxmemory.
	ErrOOM = errors.New("OOM command not allowed when used memory > 'maxmemory'.")
)

// Process runs the complete requests at the start of in, and returns their
// length. The next call's input must start with what this one left. It stops
// early, and says so, once w holds more than limit bytes or a scan has used up
// the client's share of time.
//
// Requests are taken a window at a time, so that the keys of all are fetched
// from memory together before the first one runs.
func (s *Session) Process(wk *Worker, in []byte, w *resp.Writer, limit int) (consumed int, early bool) {
	s.worker, s.tx, wk.session = wk, wk.tx, s
	s.tx.Select(s.db)
	s.tx.ActFor(s.id)
	s.closing = s.closing || s.killed.Load()
	if s.HasMail() && w.Size() <= limit {
		s.collect(w)
	}
	s.config, s.spent = s.engine.Config(), s.Blocked()
	s.received += int64(len(in) - s.unread)
	s.reviewWatchers()
	w.Assured = assuredPast(limit)
	for early = s.mustStop(w, limit); !early && consumed < len(in); {
		parsed, err := s.parseWindow(in, consumed)
		if consumed, early = s.runWindow(w, limit, parsed); early {
			s.parser.Reset()
		} else if err != nil {
			if !errors.Is(err, resp.ErrIncomplete) {
				s.abandon(w, err)
			}
			break
		}
		if consumed < len(in) {
			s.tx.Elapse()
		}
	}
	s.unread = len(in) - consumed
	if int64(s.unread+s.multi.size) > s.config.ClientQueryBufferLimit && !s.closing {
		wk.tally[queryLimitDrops]++
		s.abandon(w, errQueryLimit)
	}
	wk.tally[bytesIn] += int64(consumed)
	s.awaitSeen()
	s.noteActivity(wk)
	s.show(w)
	return consumed, early
}

func (s *Session) mustStop(w *resp.Writer, limit int) bool {
	return w.Size() > limit || s.closing || s.spent
}

// parseWindow fills the worker's window from in[at:], and returns where it
// stopped. The error is that of the next request, if it is bad or incomplete.
func (s *Session) parseWindow(in []byte, at int) (end int, err error) {
	wk := s.worker
	args, window, size := wk.args[:0], wk.window[:0], table.BatchSize
	s.tx.Forget(0)
	s.parser.MaxBulk = maxBulk(s.config)
	if s.parser.Guest = s.needsAuth(); s.parser.Guest {
		size = 1 // The request may be AUTH, which lifts the limits from the next.
	}
	for at < len(in) && len(window) < size && s.tx.Expected() < table.BatchSize {
		first, length := len(args), 0
		if args, length, err = s.parser.Parse(in[at:], args); err != nil {
			break
		}
		if at += length; len(args) > first {
			window = append(window, request{})
			r := &window[len(window)-1]
			r.args, r.start, r.end = args[first:], at-length, at
			if c, ok := s.engine.table.Resolve(r.args); ok {
				r.command = c
				r.expect(s.tx)
			}
		}
	}
	wk.args, wk.window = args, window
	return at, err
}

// expect announces the keys of r, and notes which shards it must lock.
func (r *request) expect(tx *keyspace.Tx) {
	c := r.command
	r.firstKey, r.shards = tx.Expected(), 0
	for i := range c.Keys {
		spec := &c.Keys[i]
		for k, end := spec.span(r.args); k < end; k += spec.Step {
			r.shards |= tx.Expect(r.args[k])
			switch {
			case c.Member > 0:
				tx.ExpectContents(&r.args[c.Member])
			case c.Member < 0:
				tx.ExpectContents(&r.args[len(r.args)+c.Member])
			case c.Categories&collections != 0:
				tx.ExpectContents(nil)
			}
		}
	}
	r.endKey = tx.Expected()
	if c.Is(Global) && (c.GlobalIf == nil || c.GlobalIf(r.args)) {
		r.shards = keyspace.AllShards
	}
}

// runWindow returns how far the input has been run: to parsed, unless it stopped early.
func (s *Session) runWindow(w *resp.Writer, limit, parsed int) (end int, early bool) {
	window, m := s.worker.window, &s.worker.meter
	explained, start := m.explained, chrono.Start()
	s.tx.Focus(0)
	end = parsed
	for i := range window {
		r := &window[i]
		if s.modes == 0 {
			s.dispatch(r, w)
		} else {
			s.dispatchInModes(r, w)
		}
		if s.mustStop(w, limit) {
			window, end, early = window[:i+1], r.end, true
			break
		}
	}
	s.judgeWindow(window, chrono.Since(start)-(m.explained-explained))
	return end, early
}

func (s *Session) dispatch(r *request, w *resp.Writer) {
	c := r.command
	s.last = c
	if err := s.admit(r); err != nil {
		s.turnAway(r, w, err)
		return
	}
	if s.multi.open && !c.Is(Immediate) {
		if s.cluster == nil || !s.diverted(r, w, false) {
			s.multi.add(r)
			w.Status("QUEUED")
		}
		return
	}
	if s.config.MaxMemory > 0 && s.HasMail() {
		s.collect(w) // Making room may have invalidated keys that the client caches.
	}
	s.tx.Focus(r.firstKey)
	if err := s.lock(c.Flags, r.shards); err != nil {
		s.refuse(r, w, err)
		return
	}
	if s.cluster != nil && s.diverted(r, w, true) {
		s.tx.Unlock()
		return
	}
	if s.tx.Curbed() {
		s.runCurbed(r, w)
	} else if err := s.run(c, r.args, w); err != nil {
		s.failOrBlock(r, w, err)
	}
	if s.tx.HasReady() || s.tx.HasEvents() || s.HasMail() || len(s.worker.publisher.outbox) > 0 {
		s.deliver(w)
	}
	s.tx.Unlock()
	if !c.Is(Fast|Brief) || len(r.args) > table.BatchSize {
		s.tx.Elapse()
	}
}

// admit says why r may not run or be queued, if it may not.
func (s *Session) admit(r *request) error {
	c := r.command
	switch {
	case c == nil:
		return s.engine.table.refusal(r.args)
	case s.needsAuth() && !c.Is(NoAuth):
		return errNoAuth
	case s.multi.open && c.Is(NoMulti):
		return errNoMulti
	case s.Restricted():
		if err := s.authorize(c, r.args); err != nil {
			return err
		}
	}
	switch {
	case s.config.MaxMemory > 0 && !s.makeRoom(r):
		return ErrOOM
	case len(r.args) > fewArgs && !affordsArgs(r):
		return errNoMemory
	case s.onlyListens() && !c.Is(WhileSubscribed):
		return errSubscribed(c)
	case !s.worker.unready:
	case s.worker.loading && c.needsData():
		return errLoading
	case !s.worker.loading && !c.Is(Stale):
		return errPrimaryDown
	}
	if err := s.engine.keyspace.Busy(); err != nil && !c.Is(AllowBusy) {
		return err
	}
	if c.Is(Write) {
		size := effectSize(r.args)
		if s.unaffordable(c.Flags, size) {
			return errNoMemory
		}
		return s.AdmitWrite(size)
	}
	return nil
}

func (s *Session) lock(flags Flags, shards keyspace.Shards) error {
	if flags&Roaming != 0 {
		return s.tx.Roam()
	}
	return s.tx.Lock(shards)
}

// run calls a handler. If that fails, nothing is left written.
func (s *Session) run(c *Command, args resp.Args, w *resp.Writer) (err error) {
	mark := w.Len()
	switch {
	case s.scrutinized || !s.worker.meter.skips(c):
		err = s.handleTimed(c, args, w)
	case c.Run != nil:
		err = c.Run(s.tx, args, w)
	default:
		err = c.Serve(s, args, w)
	}
	if s.tx.Settle(); err != nil {
		s.tx.NoteFailure()
	}
	s.tx.Record(c.root, args[1:])
	if s.tx.HasEvents() {
		c.narrate(s.tx, args, err)
	}
	if t := s.tracker.Load(); t != nil {
		s.track(t, c, args)
	}
	s.commands++
	s.worker.tally[commands]++
	if w.Starved {
		// Inside EXEC it is the whole reply that is lost.
		w.Starved, err = s.nested, cmp.Or(err, ErrReplyMemory)
	}
	if err != nil {
		if asWait(err) == nil {
			s.worker.meter.ledger.fail(c)
		} else if s.nested {
			return nil
		}
		w.Truncate(mark)
	}
	return err
}

// Call runs a command on behalf of a Roaming one, which must have checked that
// it is allowed. If the command fails, nothing is written.
func (s *Session) Call(c *Command, args resp.Args, w *resp.Writer) error {
	if s.cluster != nil {
		if err := s.routeCall(c, args); err != nil {
			s.worker.meter.ledger.reject(c)
			return err
		}
	}
	if s.worker.unready && !c.Is(Stale) {
		return errStaleCall
	}
	if c.Is(Write) {
		// A script that has begun to write must be let finish, memory permitting; its reply then waits.
		written, size := s.tx.Unlogged(), effectSize(args)
		if s.unaffordable(c.Flags, size) {
			s.worker.meter.ledger.reject(c)
			return errNoMemory
		}
		if err := s.AdmitWrite(written + size); err != nil && !s.tx.Wrote() {
			s.worker.meter.ledger.reject(c)
			return err
		}
	}
	// Several keys are worth prefetching. A single one is likely the next that
	// the outer command declared, which has been hashed and fetched already.
	outer, wasNested := s.tx.Expected(), s.nested
	if len(c.Keys) > 0 && c.Keys[0].Last != c.Keys[0].First && len(args) > 2 {
		r := request{command: c, args: args}
		r.expect(s.tx)
		s.tx.Focus(outer)
	}
	s.nested = true
	err := s.run(c, args, w)
	s.nested = wasNested
	if s.tx.Expected() > outer {
		s.tx.Forget(outer)
	}
	return err
}

// TookLong is for a Brief command to say that this time it was not.
func (s *Session) TookLong() {
	if !s.nested {
		s.tx.Elapse()
	}
}

// refuse answers a request that did not run.
func (s *Session) refuse(r *request, w *resp.Writer, err error) {
	c, _ := s.engine.table.Resolve(r.args)
	s.worker.meter.ledger.reject(c)
	switch {
	case c == nil && (is(r.args[0], "post") || is(r.args[0], "host:")):
		// A web page can make a browser send commands in the body of a request.
		s.engine.Log().Warn("dropped a client that spoke HTTP", "client", s.peer.Addr)
		s.closing = true
		return
	case c != nil && c.fullName == "exec":
		err = s.abortExec(err)
	case s.multi.open:
		s.multi.spoiled = true
	}
	s.endException()
	s.fail(w, err)
}

func (s *Session) fail(w *resp.Writer, err error) {
	s.countReply(err.Error())
	w.Error(err.Error())
}

// abandon answers input that leaves the connection unusable.
func (s *Session) abandon(w *resp.Writer, err error) {
	s.engine.Log().Debug("dropped a client", "client", s.peer.Addr, "cause", err)
	s.fail(w, err)
	s.closing = true
}

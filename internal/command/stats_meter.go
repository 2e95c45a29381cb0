package command

import (
	"math/rand/v2"
	"time"

	"github.com/riffledb/riffle/internal/chrono"
	"github.com/riffledb/riffle/internal/resp"
)

// Timing a GET would add a third to its cost, so Fast and Brief commands are
// timed by sample: a call that proves quick stands in for the next few. Every
// window of requests is timed as a whole besides, which catches a slow call
// among those that were not.
const (
	// quick is the longest that a call may take and stand in for others.
	quick = 10 * time.Microsecond
	// longestSkip is twice the mean number of calls that it stands in for.
	longestSkip = 256
	// finestWindow is the lowest threshold that a whole window of quick commands
	// stays well under. Below it, every call is timed.
	finestWindow = time.Millisecond
	// mostTimings is how many a meter holds before it publishes them.
	mostTimings = 256
)

// A meter counts and times the calls that one worker runs.
type meter struct {
	ledger *ledger
	gauges []gauge // By command id.
	// counting is the commands whose gauges may have calls.
	counting []*Command
	timings  []timing
	// explained grows by the length of each timed call, apart from those within another.
	explained time.Duration
}

// A gauge counts the untimed calls of one command.
type gauge struct {
	calls, skip int32
	// each is how long the last timed call took.
	each time.Duration
}

// A timing is some calls of a command, and how long each took.
type timing struct {
	command *Command
	calls   int32
	each    time.Duration
}

func newMeter(l *ledger) meter { return meter{ledger: l, gauges: make([]gauge, len(l.accounts))} }

// skips counts a call of c and reports true, unless it is due to be timed.
func (m *meter) skips(c *Command) bool {
	g := &m.gauges[c.id]
	if g.skip == 0 {
		return false
	}
	if g.calls == 0 {
		m.counting = append(m.counting, c)
	}
	g.calls++
	g.skip--
	return true
}

// record counts a call that was timed.
func (m *meter) record(c *Command, took time.Duration) {
	if c.Is(Fast|Brief) && !c.Is(Roaming) {
		m.drain(c)
		g := &m.gauges[c.id]
		if g.each, g.skip = took, 0; took <= quick {
			g.skip = rand.Int32N(longestSkip) // At random, so as to fall in step with no pipeline.
		}
	}
	if m.timings = append(m.timings, timing{c, 1, took}); len(m.timings) >= mostTimings {
		m.publish()
	}
}

func (m *meter) drain(c *Command) {
	if g := &m.gauges[c.id]; g.calls > 0 {
		m.timings = append(m.timings, timing{c, g.calls, g.each})
		g.calls = 0
	}
}

func (m *meter) publish() {
	for _, c := range m.counting {
		m.drain(c)
	}
	if len(m.timings) > 0 {
		m.ledger.add(m.timings)
	}
	m.counting, m.timings = m.counting[:0], m.timings[:0]
}

// reviewWatchers decides whether every call of the session must be timed and shown.
func (s *Session) reviewWatchers() {
	s.scrutinized = s.engine.monitors.any() || 0 <= s.config.SlowlogThreshold && s.config.SlowlogThreshold < finestWindow
}

// handleTimed calls a handler, and tells whoever wants to know about the call.
func (s *Session) handleTimed(c *Command, args resp.Args, w *resp.Writer) (err error) {
	m, mark, scripting := &s.worker.meter, w.Len(), s.scripting
	if c.Is(SkipMonitor) {
		// A script goes ahead of the commands that it runs.
		s.tellMonitors(c, args)
		s.scripting, s.callError = true, ""
	}
	explained, start := m.explained, chrono.Start()
	if c.Run != nil {
		err = c.Run(s.tx, args, w)
	} else {
		err = c.Serve(s, args, w)
	}
	took := chrono.Since(start)
	own := took - (m.explained - explained)
	m.explained, s.scripting = explained+took, scripting
	m.record(c, took)
	if !c.Is(SkipMonitor) {
		s.tellMonitors(c, args)
	} else if err == nil {
		s.countScriptReply(c, w, mark)
	}
	if c.Is(Admin) {
		s.reviewWatchers()
	}
	switch {
	case asWait(err) != nil && !s.nested: // It is judged when it is served.
	case !c.Is(SkipSlowlog):
		s.judge(c, args, took)
	case !s.scrutinized:
		s.judge(c, args, own) // EXEC answers for those of its commands that were not timed.
	}
	return err
}

func (s *Session) judge(c *Command, args resp.Args, took time.Duration) {
	if isNotable(s.config, took) {
		s.engine.noteSlow(s.config, caller{s.peer.Addr, s.name}, c, args, took)
	}
}

// judgeWindow is given requests that have run, and the time that they took
// outside any timed call. If that is long, one of them was slow. A small read
// cannot be, and a large one ends its window; so it was a write, or the last.
func (s *Session) judgeWindow(ran []request, unexplained time.Duration) {
	if unexplained -= s.tx.TakeWaited(); unexplained < finestWindow || s.scrutinized {
		return
	}
	for i := range ran {
		if r := &ran[i]; r.command != nil && (r.command.Is(Write) || i == len(ran)-1) {
			s.judge(r.command, r.args, unexplained)
		}
	}
}

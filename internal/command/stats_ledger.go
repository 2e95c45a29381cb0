package command

import (
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/histogram"
	"github.com/riffledb/riffle/internal/resp"
)

// A ledger is the totals for each command, and for each code of error.
type ledger struct {
	// distributes follows the setting latency-tracking.
	distributes atomic.Bool

	mu       sync.Mutex
	accounts []account // By command id.
	errors   map[string]int64
}

type account struct {
	calls, rejected, failed int64
	spent                   time.Duration
	latencies               *histogram.Histogram // Nil until a call is tracked.
}

// Scripts can make up codes without end. Past this many, they are counted as one.
const (
	mostErrorCodes   = 128
	longestErrorCode = 32
	otherErrors      = "ERRORSTATS_OVERFLOW"
)

func newLedger(t *Table) *ledger {
	return &ledger{accounts: make([]account, len(t.declared)), errors: map[string]int64{}}
}

func (l *ledger) add(timings []timing) {
	distributes := l.distributes.Load()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range timings {
		a := &l.accounts[t.command.id]
		a.calls += int64(t.calls)
		a.spent += time.Duration(t.calls) * t.each
		if distributes {
			if a.latencies == nil {
				a.latencies = new(histogram.Histogram)
			}
			a.latencies.Add(t.each, int64(t.calls))
		}
	}
}

// reject counts a call that did not run. c is nil if it named no command.
func (l *ledger) reject(c *Command) {
	if c != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.accounts[c.id].rejected++
	}
}

// fail counts a call that ran, and ended in an error.
func (l *ledger) fail(c *Command) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.accounts[c.id].failed++
}

// countError counts an error reply under its first word.
func (l *ledger) countError(text string) {
	code, _, spaced := strings.Cut(text[:min(len(text), longestErrorCode)], " ")
	if !spaced {
		code = "ERR"
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.errors[code]; !known && len(l.errors) >= mostErrorCodes {
		code = otherErrors
	}
	l.errors[strings.Clone(code)]++
}

func (l *ledger) errorCounts() map[string]int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.errors)
}

// accountOf returns a copy of the account of c.
func (l *ledger) accountOf(c *Command) account {
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.accounts[c.id]
	if a.latencies != nil {
		a.latencies = new(*a.latencies)
	}
	return a
}

func (l *ledger) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.accounts)
	clear(l.errors)
}

func (wk *Worker) countError(text string) {
	wk.tally[errorReplies]++
	wk.meter.ledger.countError(text)
}

// CountRejection notes that a script was not allowed to run a command.
func (s *Session) CountRejection(args resp.Args) {
	c, _ := s.engine.table.Resolve(args)
	s.worker.meter.ledger.reject(c)
}

// CountCallError notes the error that a script has been given for a command.
func (s *Session) CountCallError(err error) {
	s.callError = err.Error()
	s.worker.countError(s.callError)
}

// countReply counts an error reply, unless a script is only passing it on.
func (s *Session) countReply(text string) {
	if s.callError == "" || !strings.HasPrefix(text, s.callError) {
		s.worker.countError(text)
	}
	s.callError = ""
}

// countScriptReply counts the error that a script has returned as its value, if it has.
func (s *Session) countScriptReply(c *Command, w *resp.Writer, mark int) {
	if err := ErrorReply(w, mark); err != nil {
		s.worker.meter.ledger.fail(c)
		s.countReply(err.Error())
	}
	s.callError = ""
}

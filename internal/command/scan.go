package command

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/glob"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
)

var scanCommands = []Command{
	{
		Name: "SCAN", Syntax: "cursor [MATCH pattern] [COUNT count] [TYPE type]",
		Summary: "Return the next keys of a walk through the database.",
		Arity:   -2, Flags: ReadOnly | Stepwise, Serve: serveScan,
	},
}

var (
	errCursor   = errors.New("ERR invalid cursor")
	errNoValues = errors.New("ERR NOVALUES option can only be used in HSCAN")
)

func parseCursor(arg []byte) (uint64, error) {
	cursor, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimLeft(string(arg), " \t\n\v\f\r"), "+"), 10, 64)
	if err != nil {
		return 0, errCursor
	}
	return cursor, nil
}

// A page is one call of a scan: what was asked for, and the progress so far.
type page struct {
	count      int
	countGiven bool
	pattern    glob.Pattern
	filtered   bool   // There is a pattern that something can fail.
	typeName   []byte // Nil for any type.
	namesOnly  bool

	session         *Session
	examined, found int
	watch           stopwatch
}

// parse reads the options of a scan of the given type, or of keys for None.
func (p *page) parse(options resp.Args, of object.Type) (err error) {
	p.count = 10
	for len(options) > 0 {
		name, taken := options[0], 2
		switch hasValue := len(options) > 1; {
		case is(name, "count") && hasValue:
			if p.count, err = parseIntIn(options[1], math.MinInt, math.MaxInt, nil); err != nil {
				return err
			}
			if p.countGiven = true; p.count < 1 {
				return errSyntax
			}
		case is(name, "match") && hasValue:
			p.pattern = glob.Compile(options[1])
			p.filtered = !p.pattern.MatchesAll()
		case is(name, "type") && hasValue && of == object.None:
			p.typeName = append([]byte{}, options[1]...)
		case is(name, "novalues") && of != object.Hash:
			return errNoValues
		case is(name, "novalues"), is(name, "noscores") && of == object.ZSet:
			p.namesOnly, taken = true, 1
		default:
			return errSyntax
		}
		options = options[taken:]
	}
	return nil
}

func (p *page) matches(name []byte) bool { return !p.filtered || p.pattern.Match(name) }

// expected guesses how many elements the page will examine.
func (p *page) expected() int {
	if p.filtered || p.typeName != nil {
		return math.MaxInt
	}
	return p.count
}

// wantsMore counts an element as examined, and reports whether to go on.
func (p *page) wantsMore() bool {
	p.examined++
	return p.found < p.count && (p.examined%stepsPerGlance != 0 || p.hasTime())
}

func (p *page) hasTime() bool {
	if !p.watch.overdue() {
		return true
	}
	if p.examined < p.count {
		p.session.tx.Yield()
		return true
	}
	p.session.spent = true
	return false
}

// finish puts the cursor, and the length of the array, before the elements
// that were written from mark on.
func (p *page) finish(w *resp.Writer, mark int, cursor uint64, repliesEach int) {
	w.Insert(mark, func() {
		w.Array(2)
		w.BulkInt(int64(cursor))
		w.Array(p.found * repliesEach)
	})
}

const (
	// timeSlice is how long a command keeps an event loop to itself.
	timeSlice = time.Millisecond
	// stepsPerGlance is the number of elements between readings of the clock.
	stepsPerGlance = 512
)

// A stopwatch starts when it is first consulted, so short walks never read the clock.
type stopwatch struct{ started time.Time }

func (sw *stopwatch) overdue() bool {
	if sw.started.IsZero() {
		sw.started = time.Now()
	}
	return time.Since(sw.started) > timeSlice
}

func serveScan(s *Session, args resp.Args, w *resp.Writer) error {
	cursor, err := parseCursor(args[1])
	if err != nil {
		return err
	}
	p := page{session: s}
	if err := p.parse(args[2:], object.None); err != nil {
		return err
	}
	mark := w.Len()
	next, err := p.scanKeys(keyspace.Position(cursor), keyspace.End, w)
	p.finish(w, mark, uint64(next%keyspace.End), 1)
	return err
}

// scanKeys writes the page's keys, and returns the position of the next, or end.
func (p *page) scanKeys(from, end keyspace.Position, w *resp.Writer) (next keyspace.Position, err error) {
	tx := p.session.tx
	now := tx.Now()
	return tx.Scan(from, end, p.pattern.Prefix(), p.expected(), func(r object.Record) bool {
		key := r.Entry.Name()
		if p.matches(key) && !keyspace.Gone(r, now) && (p.typeName == nil || is(p.typeName, r.Type().String())) {
			w.Bulk(key)
			p.found++
		}
		return p.wantsMore()
	})
}

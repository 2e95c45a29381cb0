package command

import (
	"errors"
	"fmt"
	"iter"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/stream"
)

var streamPendingCommands = []Command{
	{
		Name: "XPENDING", Syntax: "key group [[IDLE min-idle-time] start end count [consumer]]",
		Summary: "Sum up or list the entries that a group has delivered and nobody has acknowledged.",
		Arity:   -3, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: runXPending,
	},
	{
		Name: "XACK", Syntax: "key group id [id ...]", Summary: "Acknowledge entries, and count those that were pending.",
		Arity: -4, Keys: KeyAt(1, RW|Update), Flags: Write | Fast, Run: runXAck, Events: noEvent,
	},
	{
		Name: "XACKDEL", Syntax: "key group [KEEPREF|DELREF|ACKED] IDS numids id [id ...]",
		Summary: "Acknowledge entries and delete them, and say what became of each.",
		Arity:   -6, Keys: KeyAt(1, RW|Update|Delete), Flags: Write | Fast, Run: runXAckDel, Events: noEvent,
	},
	{
		Name: "XNACK", Syntax: "key group SILENT|FAIL|FATAL IDS numids id [id ...] [RETRYCOUNT count] [FORCE]",
		Summary: "Give pending entries back to their group, for any consumer to claim at once.",
		Arity:   -7, Keys: KeyAt(1, RW|Update), Flags: Write | Fast, Run: runXNack, Events: noEvent,
	},
}

var (
	errNackMode       = errors.New("ERR mode must be SILENT, FAIL, or FATAL")
	errNackNoIDs      = errors.New("ERR syntax error, expected IDS keyword")
	errNackIDCount    = errors.New("ERR numids must be a positive integer")
	errNackTooFewIDs  = errors.New("ERR number of IDs doesn't match numids")
	errNackRetryCount = errors.New("ERR Invalid RETRYCOUNT value, must be >= 0")
)

func errNoKeyOrGroup(key, group []byte) error {
	return fmt.Errorf("NOGROUP No such key '%s' or consumer group '%s'", quotableWhole(key), quotableWhole(group))
}

// openGroup opens the group that a command's first two arguments name.
func openGroup(args resp.Args, open func([]byte) (stream.Stream, error)) (stream.Group, error) {
	s, err := open(args[1])
	g := s.Group(args[2])
	if err == nil && !g.Exists() {
		err = errNoKeyOrGroup(args[1], args[2])
	}
	return g, err
}

func runXAck(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	s, err := tx.EditGroups(args[1])
	if g := s.Group(args[2]); g.Exists() {
		return countIDs(w, args[3:], g.Acknowledge)
	}
	w.Int(0)
	return err
}

func runXAckDel(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	s, err := tx.EditGroups(args[1])
	if err != nil {
		return err
	}
	policy, ids, err := parseDeletion(args[3:])
	if err != nil {
		return err
	}
	g := s.Group(args[2])
	return writeFates(w, ids, g.Exists(), func(id stream.ID) fate {
		switch {
		case !g.Acknowledge(id):
			return fateMissing
		case !s.Release(id, policy):
			return fateSpared
		}
		s.Delete(id)
		tx.Notify(s.Object, "xdel")
		return fateDeleted
	})
}

// A refusal is what XNACK was asked for.
type refusal struct {
	ids   resp.Args
	force bool
	// recount turns an entry's count of deliveries into its new one.
	recount func(int64) int64
}

func (r *refusal) parse(args resp.Args) (err error) {
	switch mode := args[0]; {
	case is(mode, "silent"):
		r.recount = func(count int64) int64 { return max(count-1, 0) }
	case is(mode, "fail"):
		r.recount = func(count int64) int64 { return count }
	case is(mode, "fatal"):
		r.recount = func(int64) int64 { return math.MaxInt64 }
	default:
		return errNackMode
	}
	for args = args[1:]; len(args) > 0 && err == nil; {
		switch {
		case len(args) > 1 && is(args[0], "ids"):
			r.ids, args, err = cutIDs(args[1:], errNackIDCount, errNackTooFewIDs)
		case len(args) > 1 && is(args[0], "retrycount"):
			var count int64
			count, err = parseUpTo(args[1], math.MaxInt64, errNackRetryCount)
			r.recount, args = func(int64) int64 { return count }, args[2:]
		case is(args[0], "force"):
			r.force, args = true, args[1:]
		default:
			err = fmt.Errorf("ERR Unrecognized XNACK option '%s'", quotableWhole(args[0]))
		}
	}
	if err == nil && r.ids == nil {
		return errNackNoIDs
	}
	return err
}

func runXNack(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	g, err := openGroup(args, tx.EditStream)
	if err != nil {
		return err
	}
	var r refusal
	if err := r.parse(args[3:]); err != nil {
		return err
	}
	tx.Wake(args[1])
	return countIDs(w, r.ids, func(id stream.ID) bool {
		var count int64
		if p := g.Pending(id); p.Exists() {
			count = p.Delivery().Count
		} else if !r.force || !g.Stream().Has(id) {
			return false
		}
		g.GiveBack(id, r.recount(count))
		return true
	})
}

// A pendingQuery is the long form of XPENDING.
type pendingQuery struct {
	minIdle, count int64
	from, to       stream.ID
	// consumer holds the name of one, if there is one.
	consumer resp.Args
}

func (q *pendingQuery) parse(args resp.Args) (err error) {
	if len(args) < 3 || len(args) > 6 {
		return errSyntax
	}
	if is(args[0], "idle") {
		if q.minIdle, err = parseInt(args[1]); err != nil {
			return err
		}
		if args = args[2:]; len(args) < 3 {
			return errSyntax
		}
	}
	if q.count, err = parseInt(args[2]); err != nil {
		return err
	}
	q.consumer = args[3:]
	q.from, q.to, err = parseInterval(args[0], args[1])
	return err
}

func runXPending(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var q pendingQuery
	if len(args) > 3 {
		if err := q.parse(args[3:]); err != nil {
			return err
		}
	}
	g, err := openGroup(args, tx.Stream)
	switch {
	case err != nil:
	case len(args) == 3:
		writePendingSummary(w, g)
	case len(q.consumer) == 0:
		q.write(tx, w, g.PendingFrom(q.from))
	case g.Consumer(q.consumer[0]).Exists():
		q.write(tx, w, g.Consumer(q.consumer[0]).PendingFrom(q.from))
	default:
		w.Array(0)
	}
	return err
}

func (q *pendingQuery) write(tx *keyspace.Tx, w *resp.Writer, candidates iter.Seq[stream.Pending]) {
	mark, n, seen, now := w.Len(), 0, 0, int64(tx.Now())
	for p := range candidates {
		if int64(n) >= q.count || q.to.Less(p.ID()) {
			break
		}
		if seen++; seen == longStreamWork {
			tx.Yield()
		}
		if !p.IdleFor(q.minIdle, now) {
			continue
		}
		idle := int64(stream.Unknown)
		if p.Owner().Exists() {
			idle = max(now-p.Delivery().Time, 0)
		}
		w.Array(4)
		writeID(w, p.ID())
		w.Bulk(p.Owner().Name())
		w.Int64(idle)
		w.Int64(p.Delivery().Count)
		n++
	}
	insertArray(w, mark, n)
}

func writePendingSummary(w *resp.Writer, g stream.Group) {
	w.Array(4)
	if w.Int(g.PendingCount()); g.PendingCount() == 0 {
		w.Null()
		w.Null()
		w.NullArray()
		return
	}
	writeID(w, g.NextPending(stream.ID{}).ID())
	writeID(w, g.LastPending().ID())
	mark, n := w.Len(), 0
	for c := range g.Consumers {
		if c.PendingCount() > 0 {
			w.Array(2)
			w.Bulk(c.Name())
			w.BulkInt(int64(c.PendingCount()))
			n++
		}
	}
	insertArray(w, mark, n)
}

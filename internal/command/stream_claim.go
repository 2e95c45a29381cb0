package command

import (
	"errors"
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/stream"
)

var streamClaimCommands = []Command{
	{
		Name: "XCLAIM",
		Syntax: "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] " +
			"[RETRYCOUNT count] [FORCE] [JUSTID] [LASTID last-id]",
		Summary: "Hand the given pending entries to a consumer, if they have waited long enough.",
		Arity:   -6, Keys: KeyAt(1, RW|Update), Flags: Write | Fast, Run: runXClaim, Events: noEvent, Relay: relayedByHandler,
	},
	{
		Name: "XAUTOCLAIM", Syntax: "key group consumer min-idle-time start [COUNT count] [JUSTID]",
		Summary: "Hand a consumer the next pending entries that have waited long enough.",
		Arity:   -6, Keys: KeyAt(1, RW|Delete), Flags: Write | Fast, Run: runXAutoClaim, Events: noEvent, Relay: relayedByHandler,
	},
}

var (
	errClaimMinIdle     = errors.New("ERR Invalid min-idle-time argument for XCLAIM")
	errClaimIdle        = errors.New("ERR Invalid IDLE option argument for XCLAIM")
	errClaimTime        = errors.New("ERR Invalid TIME option argument for XCLAIM")
	errClaimRetryCount  = errors.New("ERR Invalid RETRYCOUNT option argument for XCLAIM")
	errAutoClaimMinIdle = errors.New("ERR Invalid min-idle-time argument for XAUTOCLAIM")
)

// A claim hands pending entries to a consumer.
type claim struct {
	tx       *keyspace.Tx
	group    stream.Group
	consumer stream.Consumer
	// time is when the entries will seem to have been delivered.
	now, time, minIdle int64
	// count replaces their counts of deliveries, unless it is negative.
	count         int64
	force, justID bool
	lastID        stream.ID
}

func newClaim(tx *keyspace.Tx) claim {
	return claim{tx: tx, now: int64(tx.Now()), time: int64(tx.Now()), count: -1}
}

// try claims one entry and writes it, if it can. An entry that has been deleted
// is gone, and stops being pending.
func (c *claim) try(w *resp.Writer, id stream.ID) (claimed, gone bool) {
	var e stream.Entry
	if !c.group.Stream().Get(&e, id) {
		if gone = c.group.Acknowledge(id); gone {
			relayAcknowledgement(c.tx, c.group, id)
		}
		return false, gone
	}
	past := stream.Delivery{Count: 1}
	if p := c.group.Pending(id); p.Exists() && p.IdleFor(c.minIdle, c.now) {
		past = p.Delivery()
	} else if p.Exists() || !c.force {
		return false, false
	}
	count := past.Count
	if c.justID {
		writeID(w, id)
	} else {
		writeEntry(w, &e)
		count = past.NextCount()
	}
	if c.count >= 0 {
		count = c.count
	}
	c.group.Claim(id, c.consumer, c.time, count, c.now)
	relayDeliveries(c.tx, c.group, id)
	return true, false
}

// take parses the option of XCLAIM at the start of args, and returns its length.
func (c *claim) take(args resp.Args) (n int, err error) {
	switch word, hasOperand := args[0], len(args) > 1; {
	case is(word, "force"):
		c.force = true
		return 1, nil
	case is(word, "justid"):
		c.justID = true
		return 1, nil
	case hasOperand && is(word, "idle"):
		c.time, err = parseIntOr(args[1], errClaimIdle)
		c.time = c.now - c.time
	case hasOperand && is(word, "time"):
		c.time, err = parseIntOr(args[1], errClaimTime)
	case hasOperand && is(word, "retrycount"):
		c.count, err = parseIntOr(args[1], errClaimRetryCount)
	case hasOperand && is(word, "lastid"):
		c.lastID, err = parseID(args[1])
	default:
		err = fmt.Errorf("ERR Unrecognized XCLAIM option '%s'", quotableWhole(word))
	}
	if c.time < 0 || c.time > c.now {
		c.time = c.now
	}
	return 2, err
}

func runXClaim(tx *keyspace.Tx, args resp.Args, w *resp.Writer) (err error) {
	c := newClaim(tx)
	if c.group, err = openGroup(args, tx.EditGroups); err != nil {
		return err
	}
	if c.minIdle, err = parseIntOr(args[4], errClaimMinIdle); err != nil {
		return err
	}
	var room idRoom
	ids, _ := parseIDs(room[:0], args[5:]) // What is not an ID starts the options.
	for rest, n := args[5+len(ids):], 0; len(rest) > 0; rest = rest[n:] {
		if n, err = c.take(rest); err != nil {
			return err
		}
	}
	if p := c.group.Progress(); p.Last.Less(c.lastID) {
		c.group.SetProgress(stream.Progress{Last: c.lastID, Read: p.Read})
		relayProgress(tx, c.group)
	}
	c.consumer = visit(tx, c.group, args[3])
	mark, n := w.Len(), 0
	for _, id := range ids {
		if claimed, _ := c.try(w, id); claimed {
			n++
		}
	}
	if insertArray(w, mark, n); c.time < c.now {
		tx.Wake(args[1]) // XREADGROUP CLAIM may be waiting for entries that old.
	}
	return nil
}

func runXAutoClaim(tx *keyspace.Tx, args resp.Args, w *resp.Writer) (err error) {
	c, count := newClaim(tx), 100
	if c.minIdle, err = parseIntOr(args[4], errAutoClaimMinIdle); err != nil {
		return err
	}
	from, err := parseStart(args[5])
	for rest := args[6:]; len(rest) > 0 && err == nil; rest = rest[1:] {
		switch {
		case len(rest) > 1 && is(rest[0], "count"):
			rest = rest[1:]
			count, err = parseIntIn(rest[0], 1, math.MaxInt/stream.IDSize, errNoCount)
		case is(rest[0], "justid"):
			c.justID = true
		default:
			err = errSyntax
		}
	}
	if err != nil {
		return err
	}
	if c.group, err = openGroup(args, tx.EditGroups); err != nil {
		return err
	}
	if min(count, c.group.PendingCount()) > longStreamWork {
		tx.Yield()
	}
	c.consumer = visit(tx, c.group, args[3])
	c.sweep(w, from, count)
	return nil
}

// sweep writes XAUTOCLAIM's reply: where to go on from, the entries claimed, and
// the IDs of those that are gone.
func (c *claim) sweep(w *resp.Writer, from stream.ID, count int) {
	const triesPerEntry = 10
	w.Array(3)
	mark, n, goneIDs := w.Len(), 0, []stream.ID(nil)
	p := c.group.NextPending(from)
	for tries := triesPerEntry * count; p.Exists() && tries > 0 && n+len(goneIDs) < count; tries-- {
		id := p.ID()
		if claimed, gone := c.try(w, id); claimed {
			n++
		} else if gone {
			goneIDs = append(goneIDs, id)
		}
		p = stream.Pending{}
		if next, ok := id.Next(); ok {
			p = c.group.NextPending(next)
		}
	}
	var cursor stream.ID
	if p.Exists() {
		cursor = p.ID()
	}
	w.Insert(mark, func() {
		writeID(w, cursor)
		w.Array(n)
	})
	w.Array(len(goneIDs))
	for _, id := range goneIDs {
		writeID(w, id)
	}
}

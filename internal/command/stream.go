package command

import (
	"errors"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/stream"
)

var streamCommands = slices.Concat(
	streamAddCommands, streamEntryCommands, streamReadCommands, streamPendingCommands, streamClaimCommands,
	streamReceiptCommands, []Command{xgroupCommand, xinfoCommand},
)

var streamEntryCommands = []Command{
	{
		Name: "XLEN", Syntax: "key", Summary: "Count the entries of a stream.",
		Arity: 2, Keys: KeyAt(1, RO), Flags: ReadOnly | Fast, Run: runXLen,
	},
	{
		Name: "XRANGE", Syntax: "key start end [COUNT count]", Summary: "Return the entries between two IDs.",
		Arity: -4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly,
		Run: func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error { return xrange(tx, args, w, false) },
	},
	{
		Name: "XREVRANGE", Syntax: "key end start [COUNT count]", Summary: "Return the entries between two IDs, newest first.",
		Arity: -4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly,
		Run: func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error { return xrange(tx, args, w, true) },
	},
	{
		Name: "XDEL", Syntax: "key id [id ...]", Summary: "Delete entries, and count those that existed.",
		Arity: -3, Keys: KeyAt(1, RW|Delete), Flags: Write | Fast, Run: runXDel,
	},
	{
		Name: "XDELEX", Syntax: "key [KEEPREF|DELREF|ACKED] IDS numids id [id ...]",
		Summary: "Delete entries with regard to the groups that read them, and say what became of each.",
		Arity:   -5, Keys: KeyAt(1, RW|Delete), Flags: Write | Fast, Run: runXDelEx, Events: noEvent,
	},
	{
		Name: "XSETID", Syntax: "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
		Summary: "Set what a stream remembers of its past entries.",
		Arity:   -3, Keys: KeyAt(1, RW|Update), Flags: Write | DenyOOM | Fast, Run: runXSetID,
	},
}

var (
	errIDCount        = errors.New("ERR Number of IDs must be a positive integer")
	errIDCountTooHigh = errors.New("ERR The `numids` parameter must match the number of arguments")
	errNoIDs          = errors.New("ERR IDS option is required")

	errAddedNegative     = errors.New("ERR entries_added must be positive")
	errAddedBelowLength  = errors.New("ERR The entries_added specified in XSETID is smaller than the target stream length")
	errBelowGivenDeleted = errors.New("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
	errBelowDeleted      = errors.New("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	errBelowTop          = errors.New("ERR The ID specified in XSETID is smaller than the target stream top item")
)

func runXLen(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	s, err := tx.Stream(args[1])
	w.Int(s.Len())
	return err
}

func xrange(tx *keyspace.Tx, args resp.Args, w *resp.Writer, reverse bool) error {
	start, end := args[2], args[3]
	if reverse {
		start, end = end, start
	}
	from, to, err := parseInterval(start, end)
	count := int64(math.MaxInt64)
	for rest := args[4:]; len(rest) > 0 && err == nil; rest = rest[2:] {
		if len(rest) < 2 || !is(rest[0], "count") {
			return errSyntax
		}
		count, err = parseInt(rest[1])
	}
	if err != nil {
		return err
	}
	s, err := tx.Stream(args[1])
	if s.Exists() && count <= 0 {
		w.NullArray()
	} else {
		writeEntries(tx, w, s, from, to, int(count), reverse)
	}
	return err
}

// longStreamWork is the number of entries that take about a millisecond to read or change.
const longStreamWork = 8192

// writeEntries writes an array of the entries in a range, but at most count, which is not 0.
func writeEntries(tx *keyspace.Tx, w *resp.Writer, s stream.Stream, from, to stream.ID, count int, reverse bool) {
	mark, n := w.Len(), 0
	s.Range(from, to, reverse, func(e stream.Entry) bool {
		writeEntry(w, &e)
		if n++; n == longStreamWork {
			tx.Yield()
		}
		return n < count
	})
	insertArray(w, mark, n)
}

func writeEntry(w *resp.Writer, e *stream.Entry) {
	w.Array(2)
	writeIDAndFields(w, e)
}

func writeIDAndFields(w *resp.Writer, e *stream.Entry) {
	writeID(w, e.ID)
	n := e.Len()
	w.Array(2 * n)
	for range n {
		field, value := e.Next()
		w.Bulk(field)
		w.Bulk(value)
	}
}

// editExisting opens a stream that must exist.
func editExisting(tx *keyspace.Tx, key []byte) (stream.Stream, error) {
	s, err := tx.EditStream(key)
	if !s.Exists() {
		err = errNoSuchKey
	}
	return s, err
}

func runXDel(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	s, err := tx.EditStream(args[1])
	if err != nil || !s.Exists() {
		w.Int(0)
		return err
	}
	return countIDs(w, args[2:], s.Delete)
}

// countIDs checks every ID, and then replies with how many of them do is true of.
func countIDs(w *resp.Writer, args resp.Args, do func(stream.ID) bool) error {
	var room idRoom
	ids, err := parseIDs(room[:0], args)
	if err != nil {
		return err
	}
	n := 0
	for _, id := range ids {
		if do(id) {
			n++
		}
	}
	w.Int(n)
	return nil
}

// A fate is what XDELEX or XACKDEL did with an entry.
type fate int

const (
	fateMissing fate = -1
	fateDeleted fate = 1
	fateSpared  fate = 2
)

// parseDeletion parses the options of XDELEX and XACKDEL.
func parseDeletion(args resp.Args) (policy stream.Policy, ids resp.Args, err error) {
	for chosen := false; len(args) > 0; {
		if p, ok := parsePolicy(args[0]); ok && !chosen {
			policy, chosen, args = p, true, args[1:]
			continue
		}
		if len(args) < 2 || !is(args[0], "ids") {
			return 0, nil, errSyntax
		}
		if ids, args, err = cutIDs(args[1:], errIDCount, errIDCountTooHigh); err != nil {
			return 0, nil, err
		}
	}
	if ids == nil {
		err = errNoIDs
	}
	return policy, ids, err
}

// writeFates replies with the fate of each ID. If there is nothing to look in,
// they are all missing, and need not even be IDs.
func writeFates(w *resp.Writer, args resp.Args, exists bool, decide func(stream.ID) fate) error {
	if w.Array(len(args)); !exists {
		for range args {
			w.Int(int(fateMissing))
		}
		return nil
	}
	var room idRoom
	ids, err := parseIDs(room[:0], args)
	if err != nil {
		return err
	}
	for _, id := range ids {
		w.Int(int(decide(id)))
	}
	return nil
}

func runXDelEx(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	s, err := tx.EditStream(args[1])
	if err != nil {
		return err
	}
	policy, ids, err := parseDeletion(args[2:])
	if err != nil {
		return err
	}
	return writeFates(w, ids, s.Exists(), func(id stream.ID) fate {
		switch {
		case !s.Release(id, policy):
			return fateSpared
		case s.Delete(id):
			tx.Notify(s.Object, "xdel")
			return fateDeleted
		}
		return fateMissing
	})
}

func runXSetID(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	last, err := parseID(args[2])
	added, deleted := int64(-1), stream.ID{}
	for rest := args[3:]; len(rest) > 0 && err == nil; rest = rest[2:] {
		switch {
		case len(rest) > 1 && is(rest[0], "entriesadded"):
			added, err = parseUpTo(rest[1], math.MaxInt64, errAddedNegative)
		case len(rest) > 1 && is(rest[0], "maxdeletedid"):
			if deleted, err = parseID(rest[1]); err == nil && last.Less(deleted) {
				err = errBelowGivenDeleted
			}
		default:
			return errSyntax
		}
	}
	if err != nil {
		return err
	}
	s, err := editExisting(tx, args[1])
	state := s.State()
	switch {
	case err != nil:
		return err
	case last.Less(state.MaxDeleted):
		return errBelowDeleted
	case s.HasAfter(last):
		return errBelowTop
	case added < 0:
		added = state.Added
	case added < int64(s.Len()):
		return errAddedBelowLength
	}
	if deleted.IsZero() {
		deleted = state.MaxDeleted
	}
	s.SetCounters(last, deleted, added)
	tx.Notify(s.Object, "xsetid")
	w.OK()
	return nil
}

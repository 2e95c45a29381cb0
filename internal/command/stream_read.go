package command

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/stream"
)

var streamReadCommands = []Command{
	{
		Name: "XREAD", Syntax: "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
		Summary: "Return the entries after an ID from each of several streams, or wait for some.",
		Arity:   -4, Keys: streamKeysFrom(1), Flags: ReadOnly | Blocking, Run: runXRead,
	},
	{
		Name:    "XREADGROUP",
		Syntax:  "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] STREAMS key [key ...] id [id ...]",
		Summary: "Deliver to a consumer the entries that its group has not read, or again those that it holds.",
		Arity:   -7, Keys: streamKeysFrom(4), Flags: Write | Blocking, Run: runXReadGroup, Events: noEvent, Relay: relayedByHandler,
	},
}

func streamKeysFrom(first int) KeySpecs {
	return KeySpecs{{Keyword: "STREAMS", First: first, Last: -1, Step: 1, Share: 2, Use: RO | Access, Locate: locateStreams}}
}

// locateStreams passes the options, whose operands may be any word, to find the keys.
func locateStreams(args resp.Args) (first, end int) {
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case is(arg, "streams"):
			if left := len(args) - i - 1; left%2 == 0 {
				return i + 1, i + 1 + left/2
			}
			return 0, 0
		case is(arg, "group"):
			i += 2
		case !is(arg, "noack"):
			i++
		}
	}
	return 0, 0
}

var (
	errMinIdleInteger  = errors.New("ERR min-idle-time is not an integer or out of range")
	errMinIdleNegative = errors.New("ERR min-idle-time must be a positive integer")
	errNoGroupOption   = errors.New("ERR Missing GROUP option for XREADGROUP")
	errNewWithoutGroup = errors.New("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	errUnbalancedRead  = errors.New("ERR Unbalanced 'xread' list of streams: for each stream key an ID, '+', or '$' must be specified.")
	errUnbalancedGroup = errors.New("ERR Unbalanced 'xreadgroup' list of streams: for each stream key an ID or '>' must be specified.")
)

func errOnlyInGroup(option string) error {
	return fmt.Errorf("ERR The %s option is only supported by XREADGROUP. You called XREAD instead.", option)
}

// A streamRead is what XREAD or XREADGROUP was asked for.
type streamRead struct {
	tx        *keyspace.Tx
	w         *resp.Writer
	inGroup   bool
	keys, ids resp.Args
	count     int
	blocks    bool
	timeout   time.Duration

	hasGroup, noAck, claims bool
	group, consumer         []byte
	minIdle                 int64

	// mark is where the reply starts, and answered counts the streams in it.
	mark, answered int
}

func (r *streamRead) parse(args resp.Args) error {
	r.count, r.mark = math.MaxInt, r.w.Len()
	for args = args[1:]; len(args) > 0 && (len(args) == 1 || !is(args[0], "streams")); {
		n, err := r.take(args)
		if err != nil {
			return err
		}
		args = args[n:]
	}
	switch {
	case len(args) == 0:
		return errSyntax
	case len(args)%2 == 0 && r.inGroup:
		return errUnbalancedGroup
	case len(args)%2 == 0:
		return errUnbalancedRead
	case r.inGroup && !r.hasGroup:
		return errNoGroupOption
	}
	r.keys, r.ids = args[1:1+len(args)/2], args[1+len(args)/2:]
	return nil
}

// take parses the option at the start of args, and returns its length.
func (r *streamRead) take(args resp.Args) (n int, err error) {
	switch word := args[0]; {
	case len(args) > 1 && is(word, "count"):
		count, err := parseInt(args[1])
		if r.count = int(count); count <= 0 {
			r.count = math.MaxInt
		}
		return 2, err
	case len(args) > 1 && is(word, "block"):
		r.blocks = true
		r.timeout, err = parseTimeoutMillis(r.tx, args[1])
		return 2, err
	case len(args) > 2 && is(word, "group"):
		r.hasGroup, r.group, r.consumer = true, args[1], args[2]
		return 3, r.requireGroup("GROUP")
	case is(word, "noack"):
		r.noAck = true
		return 1, r.requireGroup("NOACK")
	case len(args) > 1 && is(word, "claim"):
		r.claims = true
		if r.minIdle, err = parseIntOr(args[1], errMinIdleInteger); r.minIdle < 0 {
			err = errMinIdleNegative
		}
		return 2, cmp.Or(r.requireGroup("CLAIM"), err)
	}
	return 0, errSyntax
}

func (r *streamRead) requireGroup(option string) error {
	if r.inGroup {
		return nil
	}
	return errOnlyInGroup(option)
}

// answer starts the part of the reply for one stream. Its array of entries must follow.
func (r *streamRead) answer(key []byte) {
	if r.answered++; !r.w.RESP3 {
		r.w.Array(2)
	}
	r.w.Bulk(key)
}

// finish completes the reply, and reports whether the command should wait instead.
func (r *streamRead) finish() (waits bool) {
	switch {
	case r.answered == 0:
		r.w.NullArray()
		return r.blocks
	case r.w.RESP3:
		r.w.Insert(r.mark, func() { r.w.Map(r.answered) })
	default:
		insertArray(r.w, r.mark, r.answered)
	}
	return false
}

func runXRead(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	r := streamRead{tx: tx, w: w}
	if err := r.parse(args); err != nil {
		return err
	}
	var room idRoom
	positions := room[:0]
	for i, key := range r.keys {
		s, err := tx.Stream(key)
		if err != nil {
			return err
		}
		after, err := readPosition(s, r.ids[i])
		if err != nil {
			return err
		}
		if positions = append(positions, after); s.HasAfter(after) {
			from, _ := after.Next()
			r.answer(key)
			writeEntries(tx, w, s, from, stream.MaxID, r.count, false)
		}
	}
	if !r.finish() {
		return nil
	}
	// In later tries $ must go on meaning what it does now.
	pinned := slices.Clone(args)
	for i, arg := range r.ids {
		if isByte(arg, '$') {
			pinned[len(args)-len(r.ids)+i] = positions[i].Append(nil)
		}
	}
	return &wait{keys: r.keys, kind: object.Stream, timeout: r.timeout, args: pinned}
}

// readPosition returns the ID that XREAD reads after.
func readPosition(s stream.Stream, arg []byte) (stream.ID, error) {
	switch {
	case isByte(arg, '$'):
		return s.LastID(), nil
	case isByte(arg, '+'):
		before, _ := s.Last().ID.Previous()
		return before, nil
	case isByte(arg, '>'):
		return stream.ID{}, errNewWithoutGroup
	}
	return parseID(arg)
}

package command

import (
	"bytes"
	"errors"
	"math"
	"math/bits"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/stream"
)

var (
	errStreamID      = errors.New("ERR Invalid stream ID specified as stream command argument")
	errIntervalStart = errors.New("ERR invalid start ID for the interval")
	errIntervalEnd   = errors.New("ERR invalid end ID for the interval")
)

// idRoom holds the IDs of a usual command without an allocation.
type idRoom [16]stream.ID

func writeID(w *resp.Writer, id stream.ID) {
	var room [41]byte
	w.Bulk(id.Append(room[:0]))
}

// splitID takes "ms" or "ms-seq" apart, and parses the first half.
func splitID(arg []byte) (ms uint64, seq []byte, hasSeq, ok bool) {
	const longest = 127
	text, _, _ := bytes.Cut(arg, []byte{0})
	text, seq, hasSeq = bytes.Cut(text, []byte{'-'})
	ms, ok = parseIDHalf(text)
	return ms, seq, hasSeq, ok && len(arg) <= longest
}

// parseIDHalf accepts, as Redis does, spaces, a sign and zeros before the number.
func parseIDHalf(text []byte) (n uint64, ok bool) {
	for len(text) > 0 && (text[0] == ' ' || '\t' <= text[0] && text[0] <= '\r') {
		text = text[1:]
	}
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	for _, b := range text {
		over, tens := bits.Mul64(n, 10)
		if n = tens + uint64(b-'0'); b-'0' > 9 || over != 0 || n < tens {
			return 0, false
		}
	}
	return n, len(text) > 0 && (!negative || n == 0)
}

// parseIDOr parses an ID, which has the given sequence number if it names none.
func parseIDOr(arg []byte, seq uint64) (stream.ID, error) {
	ms, text, hasSeq, ok := splitID(arg)
	if ok && hasSeq {
		seq, ok = parseIDHalf(text)
	}
	if !ok {
		return stream.ID{}, errStreamID
	}
	return stream.ID{Ms: ms, Seq: seq}, nil
}

func parseID(arg []byte) (stream.ID, error) { return parseIDOr(arg, 0) }

// parseIDs appends IDs to ids, up to the first argument that is not one.
func parseIDs(ids []stream.ID, args resp.Args) ([]stream.ID, error) {
	for _, arg := range args {
		id, err := parseID(arg)
		if err != nil {
			return ids, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// cutIDs takes a number, and that many arguments, off the start of args.
func cutIDs(args resp.Args, notPositive, tooHigh error) (ids, rest resp.Args, err error) {
	n, err := parseIntIn(args[0], 1, math.MaxInt, notPositive)
	if err != nil {
		return nil, nil, err
	}
	if n >= len(args) {
		return nil, nil, tooHigh
	}
	return args[1 : n+1], args[n+1:], nil
}

// parseIDOrExtreme is parseIDOr, but accepts - and + for the least and greatest ID.
func parseIDOrExtreme(arg []byte, seq uint64) (stream.ID, error) {
	switch {
	case isByte(arg, '-'):
		return stream.ID{}, nil
	case isByte(arg, '+'):
		return stream.MaxID, nil
	}
	return parseIDOr(arg, seq)
}

// parseIDBound returns the outermost ID within one end of an interval.
func parseIDBound(arg []byte, seq uint64, inward func(stream.ID) (stream.ID, bool), none error) (stream.ID, error) {
	if len(arg) < 2 || arg[0] != '(' {
		return parseIDOrExtreme(arg, seq)
	}
	excluded, err := parseIDOr(arg[1:], seq)
	id, ok := inward(excluded)
	if err == nil && !ok {
		err = none
	}
	return id, err
}

func parseStart(arg []byte) (stream.ID, error) {
	return parseIDBound(arg, 0, stream.ID.Next, errIntervalStart)
}

func parseInterval(start, end []byte) (from, to stream.ID, err error) {
	if from, err = parseStart(start); err == nil {
		to, err = parseIDBound(end, math.MaxUint64, stream.ID.Previous, errIntervalEnd)
	}
	return from, to, err
}

var policyWords = [...]string{stream.KeepPending: "keepref", stream.DropPending: "delref", stream.IfAcknowledged: "acked"}

func parsePolicy(arg []byte) (stream.Policy, bool) {
	for policy, word := range policyWords {
		if is(arg, word) {
			return stream.Policy(policy), true
		}
	}
	return 0, false
}

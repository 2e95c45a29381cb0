package command

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/zset"
)

var (
	errScoreBound   = errors.New("ERR min or max is not a float")
	errNameBound    = errors.New("ERR min or max not valid string range item")
	errLimitByRank  = errors.New("ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX")
	errScoresByName = errors.New("ERR syntax error, WITHSCORES not supported in combination with BYLEX")
)

// A zMeasure is what the ends of a range are given in.
type zMeasure uint8

const (
	zByRank zMeasure = iota
	zByScore
	zByName
)

// A zRange is a request for some of a sorted set's members.
type zRange struct {
	by      zMeasure
	reverse bool
	// fixed says that the command's name settles by and reverse.
	fixed      bool
	withScores bool

	// The ends, of which by chooses a pair.
	ranks  [2]int64
	scores [2]zset.ScoreCut
	names  [2]zset.NameCut

	limited       bool
	offset, count int64
}

func fixedZRange(by zMeasure, reverse bool) zRange {
	return zRange{by: by, reverse: reverse, fixed: true}
}

// parse reads the two ends in args, and the options after them.
func (r *zRange) parse(args resp.Args, storing bool) (err error) {
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		switch option := rest[0]; {
		case is(option, "withscores") && !storing:
			r.withScores = true
		case is(option, "limit") && len(rest) > 2:
			if r.offset, err = parseInt(rest[1]); err != nil {
				return err
			}
			if r.count, err = parseInt(rest[2]); err != nil {
				return err
			}
			r.limited, rest = true, rest[2:]
		case r.fixed:
			return errSyntax
		case is(option, "rev") && !r.reverse:
			r.reverse = true
		case is(option, "byscore") && r.by == zByRank:
			r.by = zByScore
		case is(option, "bylex") && r.by == zByRank:
			r.by = zByName
		default:
			return errSyntax
		}
	}
	switch {
	case r.by == zByRank && r.limited && r.count != -1:
		return errLimitByRank
	case r.by == zByName && r.withScores:
		return errScoresByName
	case r.by != zByRank && r.reverse:
		return r.parseEnds(args[1], args[0])
	}
	return r.parseEnds(args[0], args[1])
}

func (r *zRange) parseEnds(low, high []byte) (err error) {
	for i, arg := range [2][]byte{low, high} {
		switch isHigh := i == 1; r.by {
		case zByRank:
			r.ranks[i], err = parseInt(arg)
		case zByScore:
			r.scores[i], err = parseScoreCut(arg, isHigh)
		case zByName:
			r.names[i], err = parseNameCut(arg, isHigh)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func parseScoreCut(arg []byte, isHigh bool) (zset.ScoreCut, error) {
	arg, exclusive := bytes.CutPrefix(arg, []byte("("))
	score, ok := number.ParseBound(arg)
	if !ok {
		return zset.ScoreCut{}, errScoreBound
	}
	return zset.ScoreCut{Score: score, After: isHigh != exclusive}, nil
}

func parseNameCut(arg []byte, isHigh bool) (zset.NameCut, error) {
	switch {
	case len(arg) == 0:
	case arg[0] == '[' || arg[0] == '(':
		return zset.NameCut{Name: arg[1:], After: isHigh != (arg[0] == '(')}, nil
	case len(arg) > 1 && arg[1] != 0: // Redis reads "+" and "-" as C strings.
	case arg[0] == '-' || arg[0] == '+':
		return zset.NameCut{End: arg[0] == '+'}, nil
	}
	return zset.NameCut{}, errNameBound
}

// span returns the members of z that r asks for.
func (r *zRange) span(z zset.ZSet) (s zset.Span) {
	switch r.by {
	case zByRank:
		from, to := clampRange(r.ranks[0], r.ranks[1], z.Len())
		return z.Whole().Slice(from, to-from, r.reverse)
	case zByScore:
		s = z.ByScore(r.scores[0], r.scores[1])
	case zByName:
		s = z.ByName(r.names[0], r.names[1], r.reverse)
	}
	switch {
	case !r.limited:
		return s
	case r.offset < 0:
		return zset.Span{}
	case r.count < 0:
		return s.Slice(int(r.offset), math.MaxInt, r.reverse)
	}
	return s.Slice(int(r.offset), int(r.count), r.reverse)
}

// open parses args, which start with a key, and finds the range in that key.
func (r *zRange) open(tx *keyspace.Tx, args resp.Args, storing bool) (z zset.ZSet, s zset.Span, err error) {
	if err = r.parse(args[1:], storing); err != nil {
		return z, s, err
	}
	if z, err = tx.ZSet(args[0]); err != nil {
		return z, s, err
	}
	return z, r.span(z), nil
}

// read handles ZRANGE, and the older commands that it replaces.
func (r zRange) read(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	z, s, err := r.open(tx, args[1:], false)
	if err == nil {
		expectWork(tx, s.Len())
		writeMembers(w, z, s, r.reverse, r.withScores)
	}
	return err
}

func runZRangeStore(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	var r zRange
	z, s, err := r.open(tx, args[2:], true)
	if err != nil {
		return err
	}
	if err := affordElements(s.Len()); err != nil {
		return err
	}
	expectWork(tx, s.Len())
	if r.by == zByName {
		logByRank(tx, s, []byte("ZRANGESTORE"), args[1], args[2])
	}
	result := zset.Of(tx.Scratch(object.ZSet))
	if r.by == zByRank {
		result.Reserve(s.Len())
	}
	result.AddAll(func(yield func([]byte, float64) bool) {
		z.Walk(s, r.reverse, func(e entry.Entry) bool { return yield(zset.Split(e)) })
	})
	storeZSet(tx, args[1], result, w)
	return nil
}

// logByRank logs a command that ends in the ranks of s. Where scores differ, what
// a range of names holds depends on the set's form, which a restart may change.
func logByRank(tx *keyspace.Tx, s zset.Span, command ...[]byte) {
	if s.Len() == 0 {
		s = zset.Span{From: 1, To: 1} // A last rank of -1 would mean the end.
	}
	var first, last [20]byte
	tx.Outcome(command...)
	tx.Outcome(strconv.AppendInt(first[:0], int64(s.From), 10), strconv.AppendInt(last[:0], int64(s.To-1), 10))
}

// storeZSet moves a scratch value to key, and replies with its size.
func storeZSet(tx *keyspace.Tx, key []byte, z zset.ZSet, w *resp.Writer) {
	w.Int(z.Len())
	tx.Store(key, z.Dict().Object, object.Never)
}

// count handles ZCOUNT and ZLEXCOUNT.
func (by zMeasure) count(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	r := zRange{by: by}
	_, s, err := r.open(tx, args[1:], false)
	w.Int(s.Len())
	return err
}

// remove handles the ZREMRANGEBY commands.
func (by zMeasure) remove(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	r := zRange{by: by}
	if err := r.parseEnds(args[2], args[3]); err != nil {
		return err
	}
	z, err := tx.EditZSet(args[1])
	if err != nil {
		return err
	}
	s := r.span(z)
	if by == zByName {
		logByRank(tx, s, []byte("ZREMRANGEBYRANK"), args[1])
	}
	if s.Len() == z.Len() {
		tx.Delete(args[1]) // Which frees a large set in the background.
	} else {
		expectWork(tx, s.Len())
		z.DeleteSpan(s)
	}
	w.Int(s.Len())
	return nil
}

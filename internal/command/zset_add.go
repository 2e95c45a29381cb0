package command

import (
	"errors"
	"math"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/zset"
)

var (
	errZAddNXAndXX   = errors.New("ERR XX and NX options at the same time are not compatible")
	errZAddCondition = errors.New("ERR GT, LT, and/or NX options at the same time are not compatible")
	errZAddIncrPairs = errors.New("ERR INCR option supports a single increment-element pair")
	errScoreNaN      = errors.New("ERR resulting score is not a number (NaN)")
)

type zAddOptions uint8

const (
	zAddNX zAddOptions = 1 << iota
	zAddXX
	zAddGT
	zAddLT
	zAddCH
	zAddIncr
)

func (o zAddOptions) has(all zAddOptions) bool { return o&all == all }

func zAddOption(arg []byte) zAddOptions {
	switch {
	case is(arg, "nx"):
		return zAddNX
	case is(arg, "xx"):
		return zAddXX
	case is(arg, "gt"):
		return zAddGT
	case is(arg, "lt"):
		return zAddLT
	case is(arg, "ch"):
		return zAddCH
	case is(arg, "incr"):
		return zAddIncr
	}
	return 0
}

// parse adds the options at the start of args to o, and returns what follows them.
func (o *zAddOptions) parse(args resp.Args) (pairs resp.Args, err error) {
	for pairs = args; len(pairs) > 0 && zAddOption(pairs[0]) != 0; pairs = pairs[1:] {
		*o |= zAddOption(pairs[0])
	}
	switch {
	case len(pairs) == 0 || len(pairs)%2 != 0:
		err = errSyntax
	case o.has(zAddNX | zAddXX):
		err = errZAddNXAndXX
	case o.has(zAddGT|zAddLT) || o.has(zAddGT|zAddNX) || o.has(zAddLT|zAddNX):
		err = errZAddCondition
	case o.has(zAddIncr) && len(pairs) > 2:
		err = errZAddIncrPairs
	}
	return pairs, err
}

// zAdd returns the handler of a ZADD that implies some options.
func zAdd(implied zAddOptions) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		options := implied
		pairs, err := options.parse(args[2:])
		if err != nil {
			return err
		}
		var room [16]float64
		scores := room[:0]
		for i := 0; i < len(pairs); i += 2 {
			score, err := parseFloat(pairs[i])
			if err != nil {
				return err
			}
			scores = append(scores, score)
		}
		return options.add(tx, args[1], scores, pairs[1:], 2, w)
	}
}

// add gives the scores to every stride'th of members.
func (o zAddOptions) add(tx *keyspace.Tx, key []byte, scores []float64, members resp.Args, stride int, w *resp.Writer) error {
	z, err := tx.EditZSet(key)
	if err != nil {
		return err
	}
	if z.Len() > 0 || !o.has(zAddXX) {
		z.Reserve(len(scores))
	}
	if o.has(zAddIncr) {
		return o.increment(tx, z, members[0], scores[0], w)
	}
	expectWork(tx, len(scores))
	count, changed := 0, false
	z.Dict().FindEach(members, stride, func(i int, at dict.Spot) {
		if score := scores[i/stride]; o.allow(at, score) && z.Put(at, members[i], score) {
			if changed = true; at.Entry == 0 || o.has(zAddCH) {
				count++
			}
		}
	})
	if w.Int(count); changed {
		tx.Notify(z.Dict().Object, "zadd")
	}
	return nil
}

// allow reports whether the member that a search was for may be given score.
func (o zAddOptions) allow(at dict.Spot, score float64) bool {
	switch {
	case at.Entry == 0:
		return !o.has(zAddXX)
	case o.has(zAddGT):
		return score > zset.Score(at.Entry)
	case o.has(zAddLT):
		return score < zset.Score(at.Entry)
	}
	return !o.has(zAddNX)
}

func (o zAddOptions) increment(tx *keyspace.Tx, z zset.ZSet, member []byte, step float64, w *resp.Writer) error {
	at, score := z.Dict().Find(member), step
	if at.Entry != 0 && !o.has(zAddNX) {
		score += zset.Score(at.Entry)
	}
	switch {
	case math.IsNaN(score):
		return errScoreNaN
	case o.allow(at, score):
		if z.Put(at, member, score) {
			tx.Notify(z.Dict().Object, "zincr")
		}
		w.Double(score)
	default:
		w.Null()
	}
	return nil
}

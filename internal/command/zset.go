package command

import (
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/zset"
)

const zAlgebraSyntax = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM|MIN|MAX|COUNT]"

var zsetCommands = []Command{
	{
		Name: "ZADD", Syntax: "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]",
		Summary: "Add members to a sorted set, or change their scores.",
		Arity:   -4, Keys: KeyAt(1, RW|Update), Member: 3, Flags: Write | DenyOOM | Fast, Run: zAdd(0), Events: noEvent,
	},
	{
		Name: "ZINCRBY", Syntax: "key increment member",
		Summary: "Add a number to a member's score.",
		Arity:   4, Keys: KeyAt(1, RW|Access|Update), Member: 3, Flags: Write | DenyOOM | Fast, Run: zAdd(zAddIncr), Events: noEvent,
	},
	{
		Name: "ZREM", Syntax: "key member [member ...]",
		Summary: "Remove members, and count those that existed.",
		Arity:   -3, Keys: KeyAt(1, RW|Delete), Member: 2, Flags: Write | Fast, Run: runZRem,
	},
	{
		Name: "ZCARD", Syntax: "key",
		Summary: "Count the members.",
		Arity:   2, Keys: KeyAt(1, RO), Flags: ReadOnly | Fast, Run: runZCard,
	},
	{
		Name: "ZSCORE", Syntax: "key member",
		Summary: "Return a member's score.",
		Arity:   3, Keys: KeyAt(1, RO|Access), Member: 2, Flags: ReadOnly | Fast, Run: runZScore,
	},
	{
		Name: "ZMSCORE", Syntax: "key member [member ...]",
		Summary: "Return the scores of members, with null for each that is missing.",
		Arity:   -3, Keys: KeyAt(1, RO|Access), Member: 2, Flags: ReadOnly | Fast, Run: runZMScore,
	},
	{
		Name: "ZRANK", Syntax: "key member [WITHSCORE]",
		Summary: "Return a member's place, counting from the lowest score.",
		Arity:   -3, Keys: KeyAt(1, RO|Access), Member: 2, Flags: ReadOnly | Fast, Run: zRank("zrank", fromLowest),
	},
	{
		Name: "ZREVRANK", Syntax: "key member [WITHSCORE]",
		Summary: "Return a member's place, counting from the highest score.",
		Arity:   -3, Keys: KeyAt(1, RO|Access), Member: 2, Flags: ReadOnly | Fast, Run: zRank("zrevrank", fromHighest),
	},
	{
		Name: "ZRANDMEMBER", Syntax: "key [count [WITHSCORES]]",
		Summary: "Return members chosen at random.",
		Arity:   -2, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: runZRandMember,
	},
	{
		Name: "ZPOPMIN", Syntax: "key [count]",
		Summary: "Remove and return the members with the lowest scores.",
		Arity:   -2, Keys: KeyAt(1, RW|Access|Delete), Flags: Write | Fast, Run: zPop(fromLowest),
	},
	{
		Name: "ZPOPMAX", Syntax: "key [count]",
		Summary: "Remove and return the members with the highest scores.",
		Arity:   -2, Keys: KeyAt(1, RW|Access|Delete), Flags: Write | Fast, Run: zPop(fromHighest),
	},
	{
		Name: "ZMPOP", Syntax: "numkeys key [key ...] MIN|MAX [COUNT count]",
		Summary: "Remove and return members from one end of the first sorted set that has any.",
		Arity:   -4, Keys: KeysCounted(1, 1, RW|Access|Delete), Flags: Write, Run: runZMPop, Events: multiPopEvents(1, "min", "zpopmin", "zpopmax"),
	},
	{
		Name: "ZRANGE", Syntax: "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
		Summary: "Return the members in a range of ranks, scores or names.",
		Arity:   -4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: zRange{}.read,
	},
	{
		Name: "ZRANGESTORE", Syntax: "destination source start stop [BYSCORE|BYLEX] [REV] [LIMIT offset count]",
		Summary: "Store the members in a range as a new sorted set.",
		Arity:   -5, Keys: KeyAt(1, OW|Update).And(KeyAt(2, RO|Access)), Flags: Write | DenyOOM, Run: runZRangeStore,
	},
	{
		Name: "ZREVRANGE", Syntax: "key start stop [WITHSCORES]",
		Summary: "Return the members in a range of ranks, counting from the highest score.",
		Arity:   -4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: fixedZRange(zByRank, fromHighest).read,
	},
	{
		Name: "ZRANGEBYSCORE", Syntax: "key min max [WITHSCORES] [LIMIT offset count]",
		Summary: "Return the members in a range of scores, lowest first.",
		Arity:   -4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: fixedZRange(zByScore, fromLowest).read,
	},
	{
		Name: "ZREVRANGEBYSCORE", Syntax: "key max min [WITHSCORES] [LIMIT offset count]",
		Summary: "Return the members in a range of scores, highest first.",
		Arity:   -4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: fixedZRange(zByScore, fromHighest).read,
	},
	{
		Name: "ZRANGEBYLEX", Syntax: "key min max [LIMIT offset count]",
		Summary: "Return the members in a range of names, where all scores are equal.",
		Arity:   -4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: fixedZRange(zByName, fromLowest).read,
	},
	{
		Name: "ZREVRANGEBYLEX", Syntax: "key max min [LIMIT offset count]",
		Summary: "Return the members in a range of names, last first, where all scores are equal.",
		Arity:   -4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly, Run: fixedZRange(zByName, fromHighest).read,
	},
	{
		Name: "ZCOUNT", Syntax: "key min max",
		Summary: "Count the members in a range of scores.",
		Arity:   4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Fast, Run: zByScore.count,
	},
	{
		Name: "ZLEXCOUNT", Syntax: "key min max",
		Summary: "Count the members in a range of names, where all scores are equal.",
		Arity:   4, Keys: KeyAt(1, RO|Access), Flags: ReadOnly | Fast, Run: zByName.count,
	},
	{
		Name: "ZREMRANGEBYRANK", Syntax: "key start stop",
		Summary: "Remove the members in a range of ranks.",
		Arity:   4, Keys: KeyAt(1, RW|Delete), Flags: Write, Run: zByRank.remove,
	},
	{
		Name: "ZREMRANGEBYSCORE", Syntax: "key min max",
		Summary: "Remove the members in a range of scores.",
		Arity:   4, Keys: KeyAt(1, RW|Delete), Flags: Write, Run: zByScore.remove,
	},
	{
		Name: "ZREMRANGEBYLEX", Syntax: "key min max",
		Summary: "Remove the members in a range of names, where all scores are equal.",
		Arity:   4, Keys: KeyAt(1, RW|Delete), Flags: Write, Run: zByName.remove,
	},
	{
		Name: "ZUNION", Syntax: zAlgebraSyntax + " [WITHSCORES]",
		Summary: "Return the members that are in any of the sets.",
		Arity:   -3, Keys: KeysCounted(1, 1, RO|Access), Flags: ReadOnly | Builds, Run: zUnion.read,
	},
	{
		Name: "ZUNIONSTORE", Syntax: "destination " + zAlgebraSyntax,
		Summary: "Store the members that are in any of the sets.",
		Arity:   -4, Keys: KeyAt(1, OW|Update).And(KeysCounted(2, 1, RO|Access)), Flags: Write | DenyOOM, Run: zUnion.store,
	},
	{
		Name: "ZINTER", Syntax: zAlgebraSyntax + " [WITHSCORES]",
		Summary: "Return the members that are in all of the sets.",
		Arity:   -3, Keys: KeysCounted(1, 1, RO|Access), Flags: ReadOnly | Builds, Run: zInter.read,
	},
	{
		Name: "ZINTERSTORE", Syntax: "destination " + zAlgebraSyntax,
		Summary: "Store the members that are in all of the sets.",
		Arity:   -4, Keys: KeyAt(1, OW|Update).And(KeysCounted(2, 1, RO|Access)), Flags: Write | DenyOOM, Run: zInter.store,
	},
	{
		Name: "ZINTERCARD", Syntax: "numkeys key [key ...] [LIMIT limit]",
		Summary: "Count the members that are in all of the sets.",
		Arity:   -3, Keys: KeysCounted(1, 1, RO|Access), Flags: ReadOnly, Run: runZInterCard,
	},
	{
		Name: "ZDIFF", Syntax: "numkeys key [key ...] [WITHSCORES]",
		Summary: "Return the members of the first set that are in none of the others.",
		Arity:   -3, Keys: KeysCounted(1, 1, RO|Access), Flags: ReadOnly | Builds, Run: zDiff.read,
	},
	{
		Name: "ZDIFFSTORE", Syntax: "destination numkeys key [key ...]",
		Summary: "Store the members of the first set that are in none of the others.",
		Arity:   -4, Keys: KeyAt(1, OW|Update).And(KeysCounted(2, 1, RO|Access)), Flags: Write | DenyOOM, Run: zDiff.store,
	},
}

// The two directions through a sorted set, as values of a reverse parameter.
const fromLowest, fromHighest = false, true

// writeMembers writes an array of the members in s.
func writeMembers(w *resp.Writer, z zset.ZSet, s zset.Span, reverse, withScores bool) {
	if withScores {
		w.Pairs(s.Len())
	} else {
		w.Array(s.Len())
	}
	z.Walk(s, reverse, func(e entry.Entry) bool {
		if withScores {
			w.Pair()
			writeScored(w, e)
		} else {
			w.Bulk(e.Name())
		}
		return true
	})
}

func writeScored(w *resp.Writer, e entry.Entry) {
	member, score := zset.Split(e)
	w.Bulk(member)
	w.Double(score)
}

func writeScore(w *resp.Writer, e entry.Entry) {
	if e == 0 {
		w.Null()
	} else {
		w.Double(zset.Score(e))
	}
}

func runZRem(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	z, err := tx.EditZSet(args[1])
	if err != nil {
		return err
	}
	expectWork(tx, len(args))
	before := z.Len()
	z.Dict().FindEach(args[2:], 1, func(_ int, at dict.Spot) {
		if at.Entry != 0 {
			z.Delete(at)
		}
	})
	w.Int(before - z.Len())
	return nil
}

func runZCard(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	z, err := tx.ZSet(args[1])
	if err == nil {
		w.Int(z.Len())
	}
	return err
}

func runZScore(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	z, err := tx.ZSet(args[1])
	if err == nil {
		writeScore(w, z.Dict().Find(args[2]).Entry)
	}
	return err
}

func runZMScore(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	z, err := tx.ZSet(args[1])
	if err == nil {
		w.Array(len(args) - 2)
		z.Dict().FindEach(args[2:], 1, func(_ int, at dict.Spot) { writeScore(w, at.Entry) })
	}
	return err
}

func zRank(name string, reverse bool) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
		withScore := len(args) == 4
		if len(args) > 4 {
			return errArity(name)
		}
		if withScore && !is(args[3], "withscore") {
			return errSyntax
		}
		z, err := tx.ZSet(args[1])
		if err != nil {
			return err
		}
		switch at := z.Dict().Find(args[2]); {
		case at.Entry == 0 && withScore:
			w.NullArray()
		case at.Entry == 0:
			w.Null()
		case withScore:
			w.Array(2)
			w.Int(z.Rank(at, reverse))
			writeScore(w, at.Entry)
		default:
			w.Int(z.Rank(at, reverse))
		}
		return nil
	}
}

func runZRandMember(tx *keyspace.Tx, args resp.Args, w *resp.Writer) (err error) {
	count, paired := 0, false
	if len(args) > 2 {
		if count, paired, err = parseSample(args[2:], "withscores"); err != nil {
			return err
		}
	}
	z, err := tx.ZSet(args[1])
	switch d := z.Dict(); {
	case err != nil:
		return err
	case len(args) == 2 && d.Exists():
		w.Bulk(d.Random().Name())
	case len(args) == 2:
		w.Null()
	case count >= z.Len():
		expectWork(tx, z.Len())
		writeMembers(w, z, z.Whole(), fromHighest, paired) // The order is Redis's.
	default:
		return population[entry.Entry]{d.Len(), d.All, d.Random}.writeSample(tx, w, count, paired, func(e entry.Entry) {
			if w.Bulk(e.Name()); paired {
				writeScore(w, e)
			}
		})
	}
	return nil
}

func zPop(reverse bool) runFunc {
	return func(tx *keyspace.Tx, args resp.Args, w *resp.Writer) (err error) {
		count, counted := 1, len(args) == 3
		if len(args) > 3 {
			return errSyntax
		}
		if counted {
			if count, err = parseCount(args[2]); err != nil {
				return err
			}
		}
		z, err := tx.EditZSet(args[1])
		if err != nil {
			return err
		}
		s := z.Whole().Slice(0, count, reverse)
		if expectWork(tx, s.Len()); counted || s.Len() == 0 {
			writeMembers(w, z, s, reverse, true)
		} else {
			w.Array(2) // Without a count, not even RESP3 nests the pair.
			writeScored(w, z.At(s.From))
		}
		return dropPopped(tx, w, z, s)
	}
}

func dropPopped(tx *keyspace.Tx, w *resp.Writer, z zset.ZSet, s zset.Span) error {
	err := keepsReply(tx, w)
	if err == nil {
		z.DeleteSpan(s)
	}
	return err
}

func runZMPop(tx *keyspace.Tx, args resp.Args, w *resp.Writer) error {
	keys, reverse, count, err := parseMultiPop(args[1:], "min", "max")
	if err != nil {
		return err
	}
	for _, key := range keys {
		z, err := tx.EditZSet(key)
		if err != nil {
			return err
		}
		if s := z.Whole().Slice(0, count, reverse); s.Len() > 0 {
			expectWork(tx, s.Len())
			w.Array(2)
			w.Bulk(key)
			w.Array(s.Len())
			z.Walk(s, reverse, func(e entry.Entry) bool {
				w.Array(2)
				writeScored(w, e)
				return true
			})
			return dropPopped(tx, w, z, s)
		}
	}
	w.NullArray()
	return nil
}

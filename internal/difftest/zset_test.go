package difftest

import (
	"slices"
	"strings"
)

// zsetTemplates are the commands that go by rank or score.
var zsetTemplates = []string{
	"ZADD key score member [score member ...]",
	"ZADD key score member",
	"ZADD key [NX|XX] [GT|LT] [CH] score member [score member ...]",
	"ZADD key [NX|XX] [GT|LT] INCR score member",
	"ZINCRBY key score member",
	"ZREM key member [member ...]",
	"ZCARD key",
	"ZSCORE key member",
	"ZMSCORE key member [member ...]",
	"ZRANK key member [WITHSCORE]",
	"ZREVRANK key member [WITHSCORE]",
	"ZRANDMEMBER key [index [WITHSCORES]]",
	"ZPOPMIN key [count]",
	"ZPOPMAX key [count]",
	"ZMPOP numkeys key [key ...] MIN|MAX [COUNT count]",
	"ZRANGE key index index [REV] [WITHSCORES]",
	"ZRANGE key bound bound BYSCORE [REV] [LIMIT count index] [WITHSCORES]",
	"ZRANGESTORE key key index index [REV]",
	"ZRANGESTORE key key bound bound BYSCORE [REV] [LIMIT count index]",
	"ZREVRANGE key index index [WITHSCORES]",
	"ZRANGEBYSCORE key bound bound [WITHSCORES] [LIMIT count index]",
	"ZREVRANGEBYSCORE key bound bound [LIMIT count index] [WITHSCORES]",
	"ZCOUNT key bound bound",
	"ZREMRANGEBYRANK key index index",
	"ZREMRANGEBYSCORE key bound bound",
	"ZUNION numkeys input [input ...] [AGGREGATE SUM|MIN|MAX|COUNT] [WITHSCORES]",
	"ZUNION 3 input input input WEIGHTS score score score [AGGREGATE SUM|MIN|MAX|COUNT] WITHSCORES",
	"ZUNIONSTORE key 2 input input [WEIGHTS score score] [AGGREGATE SUM|MIN|MAX|COUNT]",
	"ZINTER numkeys input [input ...] [WITHSCORES] [AGGREGATE SUM|MIN|MAX|COUNT]",
	"ZINTER 2 input input WEIGHTS score score [AGGREGATE SUM|MIN|MAX|COUNT] WITHSCORES",
	"ZINTERSTORE key 2 input input [AGGREGATE SUM|MIN|MAX|COUNT] [WEIGHTS score score]",
	"ZINTERCARD numkeys input [input ...] [LIMIT count]",
	"ZDIFF numkeys input [input ...] [WITHSCORES]",
	"ZDIFFSTORE key numkeys input [input ...]",
}

var _ = register(family{
	name: "zset", keys: "zst",
	templates: append([]string{"SADD plain member [member ...]"}, zsetTemplates...),
	words: vocabulary{
		"score": (*generator).float,
		"bound": func(g *generator) string { return pick(g, "", "(") + pick(g, g.float(), g.float(), "-inf", "+inf") },
		"plain": plainSet,
		"input": func(g *generator) string { return pick(g, g.key(), g.key(), g.key(), plainSet(g)) },
	},
	rules: map[string]rule{
		"ZRANDMEMBER":    {agree: sameShape, avoid: hugeSample},
		"ZADD":           {avoid: mixesScores},
		"ZRANGE":         {avoid: byNameOfAny(1, "BYLEX")},
		"ZRANGESTORE":    {avoid: byNameOfAny(2, "BYLEX")},
		"ZRANGEBYLEX":    {avoid: byNameOfAny(1, "ZRANGEBYLEX")},
		"ZREVRANGEBYLEX": {avoid: byNameOfAny(1, "ZREVRANGEBYLEX")},
		"ZLEXCOUNT":      {avoid: byNameOfAny(1, "ZLEXCOUNT")},
		"ZREMRANGEBYLEX": {avoid: byNameOfAny(1, "ZREMRANGEBYLEX")},
	},
})

func plainSet(g *generator) string { return "zpl" + g.between(0, 1) }

// These sets grow to many nodes of the tree, and their scores often tie.
var _ = register(family{
	name:      "zset-large",
	templates: slices.Concat(zsetTemplates, slices.Repeat([]string{"ZADD key" + strings.Repeat(" score member", 200)}, 3)),
	words: vocabulary{
		"key":    largeZSet,
		"input":  largeZSet,
		"member": func(g *generator) string { return g.between(0, 2000) },
		"score":  func(g *generator) string { return pick(g, "7", g.between(1, 300)) },
		"bound":  func(g *generator) string { return pick(g, "", "(") + pick(g, "7", g.between(-10, 310)) },
		"index":  func(g *generator) string { return g.between(-900, 900) },
	},
})

func largeZSet(g *generator) string { return "zlg" + g.between(0, 1) }

// Where scores differ, a range of names depends on the shape of Redis's skip
// list. So this family has keys of its own, in which every score is 0.
const lexPrefix = "lex"

var _ = register(family{
	name: "zset-lex",
	templates: []string{
		"ZADD key 0 member [0 member ...]",
		"ZADD key 0 member [0 member ...]",
		"ZADD key" + strings.Repeat(" 0 member", 100),
		"ZREM key member [member ...]",
		"ZRANK key member",
		"ZRANGE key bound bound BYLEX [REV] [LIMIT count index]",
		"ZRANGESTORE key key bound bound BYLEX [REV] [LIMIT count index]",
		"ZRANGEBYLEX key bound bound [LIMIT count index]",
		"ZREVRANGEBYLEX key bound bound [LIMIT count index]",
		"ZLEXCOUNT key bound bound",
		"ZREMRANGEBYLEX key bound bound",
	},
	words: vocabulary{
		"key": func(g *generator) string { return lexPrefix + g.between(0, 2) },
		"bound": func(g *generator) string {
			return pick(g, "-", "+", "["+g.member(), "("+g.member(), pick(g, "[", "(")+g.value())
		},
	},
})

// mixesScores avoids a mangled ZADD that would put another score into a set of zset-lex.
func mixesScores(args []string) bool {
	for i := 2; i < len(args) && strings.HasPrefix(args[1], lexPrefix); i += 2 {
		if args[i] != "0" {
			return true
		}
	}
	return false
}

// byNameOfAny avoids calls with the given word whose key, at keyAt, may have mixed scores.
func byNameOfAny(keyAt int, word string) func([]string) bool {
	return func(args []string) bool {
		return hasWord(args, word) && keyAt < len(args) && !strings.HasPrefix(args[keyAt], lexPrefix)
	}
}

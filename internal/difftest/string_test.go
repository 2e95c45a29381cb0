package difftest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

const (
	expiry    = "EX seconds|PX millis|EXAT unixseconds|PXAT unixmillis"
	condition = "IFEQ known|IFNE known|IFDEQ digest|IFDNE digest"
)

var knownValues = []string{"1", "abc", strings.Repeat("long ", 60)}

var _ = register(family{
	name: "string", keys: "str",
	templates: []string{
		"SET key value",
		"SET key known",
		"SET key value [NX|XX|" + condition + "] [GET] [" + expiry + "|KEEPTTL]",
		"SET key value [KEEPTTL|" + expiry + "] [NX|XX|" + condition + "] [NX|XX|" + condition + "] [" + expiry + "]",
		"SETNX key value",
		"SETEX key seconds value",
		"PSETEX key millis value",
		"GETSET key value",
		"MSET key value [key value ...]",
		"MSETNX key value [key value ...]",
		"MSETEX numkeys key value [key value ...] [NX|XX] [" + expiry + "|KEEPTTL]",
		"GET key",
		"MGET key [key ...]",
		"GETDEL key",
		"GETEX key [" + expiry + "|PERSIST]",
		"STRLEN key",
		"DIGEST key",
		"DELEX key [" + condition + "]",
		"APPEND key value",
		"SETRANGE key count value",
		"GETRANGE key index index",
		"SUBSTR key index index",
		"LCS key key [LEN] [IDX] [MINMATCHLEN count] [WITHMATCHLEN]",
		"INCR key",
		"DECR key",
		"INCRBY key integer",
		"DECRBY key integer",
		"INCRBYFLOAT key float",
		"INCREX key [BYINT integer] [SATURATE] [LBOUND integer] [UBOUND integer] [" + expiry + "|PERSIST] [ENX]",
		"INCREX key [ENX] [UBOUND float] BYFLOAT float [SATURATE] [LBOUND float] [" + expiry + "|PERSIST]",
	},
	words: withTimes(vocabulary{
		"known": oneOf(knownValues...),
		"digest": func(g *generator) string {
			return fmt.Sprintf(pick(g, "%016x", "%016X"), xxh3.HashString(pick(g, knownValues...)))
		},
	}),
	rules: map[string]rule{
		"SET":    {avoid: func(args []string) bool { return expiresSoon(args) || answeredTwice(args) }},
		"SETEX":  {avoid: soonAt(2)},
		"PSETEX": {avoid: soonAt(2)},
		"MSETEX": {avoid: func(args []string) bool { return expiresSoon(args) || storesExpired(args) }},
		"GETEX":  {avoid: expiresSoon},
		"INCREX": {avoid: expiresSoon},
	},
})

// answeredTwice avoids SET with GET and a malformed digest, to which Redis sends
// both the value and an error.
func answeredTwice(args []string) bool {
	return hasWord(args, "GET") && slices.ContainsFunc(operandsOf(args, "IFDEQ", "IFDNE"), func(digest string) bool { return len(digest) != 16 })
}

// storesExpired avoids MSETEX with a deadline in the past. Redis stores those
// keys, and DBSIZE counts them until it happens to reclaim them.
func storesExpired(args []string) bool {
	return slices.ContainsFunc(operandsOf(args, "EXAT"), positiveBelow(year2100)) ||
		slices.ContainsFunc(operandsOf(args, "PXAT"), positiveBelow(year2100*millisecond))
}

// operandsOf returns the arguments that follow any of the given options.
func operandsOf(args []string, options ...string) (operands []string) {
	for i := 1; i < len(args); i++ {
		if hasWord(options, args[i-1]) {
			operands = append(operands, args[i])
		}
	}
	return operands
}

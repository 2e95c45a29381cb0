package difftest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/command"
)

// These families are not registered, since Redis is no oracle for them. Each
// call is sent with whatever other clients are doing at the time.

func keyOf(prefixes ...string) func(*generator) string {
	return func(g *generator) string { return pick(g, prefixes...) + g.between(0, 3) }
}

var chaosWords = vocabulary{
	"hash": keyOf("hsh", "hfe"), "set": keyOf("set"), "zset": keyOf("zst"),
	"list": keyOf("lst"), "stream": keyOf("stm"), "string": keyOf("str"),
	"prefix":  oneOf("", "s", "str", "many:", "many:1"),
	"glob":    oneOf("many:*", "many:*1", "stm*", "*3", "h??0"),
	"size":    oneOf("40", "300", "300", "5000"),
	"moment":  func(g *generator) string { return g.between(1, 60) },
	"wait":    oneOf("0", "0.001", "0.02"),
	"millis":  oneOf("0", "1", "20"),
	"channel": oneOf("news", "__redis__:invalidate", "__keyevent@0__:del"),
	"limit": oneOf("hash-max-listpack-entries", "hash-max-listpack-value", "set-max-intset-entries", "set-max-listpack-entries",
		"zset-max-listpack-entries", "list-max-listpack-size", "stream-node-max-entries", "stream-idmp-maxsize"),
	"lookup": oneOf("hfe*->m1", "hsh*->m7", "str*"),
	"small":  oneOf("1", "3", "8", "128"),
	"unread": oneOf(">"), "latest": oneOf("$"), "auto": oneOf("*"),
	"name":    func(g *generator) string { return "[" + g.member() },
	"rule":    oneOf("allkeys", "resetkeys", "~s*", "%R~*", "allchannels", "resetchannels", "-@blocking"),
	"classes": oneOf("", "KEA", "KEAnmoc", "Ex"),
	"policy":  oneOf("allkeys-lru", "allkeys-lfu", "allkeys-random", "volatile-ttl", "noeviction"),
	"budget":  oneOf("0", "0", "0", "500kb", "1mb", "2mb"),

	"fillHash":   filling(`'hset', KEYS[1], 'm' .. i, i`),
	"fillFields": filling(`'hsetex', KEYS[1], 'px', ARGV[2] + i % 4 * 10, 'fields', 1, 'm' .. i, i`),
	"fillSet":    filling(`'sadd', KEYS[1], 'm' .. i`),
	"fillZSet":   filling(`'zadd', KEYS[1], i % 50, 'm' .. i`),
	"fillList":   filling(`'rpush', KEYS[1], i`),
	"fillStream": filling(`'xadd', KEYS[1], '*', 'f', i`),
	"fillKeys":   filling(`'set', 'many:' .. i, ('x'):rep(i % 7 * 100), 'px', ARGV[2] * (i % 90 + 1)`),
}

func filling(call string) func(*generator) string {
	const loop = "for i = 1, tonumber(ARGV[1]) do redis.call("
	return oneOf(loop+call+") end", loop+call+") end", "#!lua flags=atomic\n"+loop+call+") end error('planted')")
}

// largeValues are what snapshots, expiry, indexes and freeing take in steps.
var largeValues = &family{name: "large", words: chaosWords, templates: []string{
	"EVAL fillHash 1 hash size",
	"EVAL fillFields 1 hash size moment",
	"EVAL fillFields 1 hash size moment",
	"EVAL fillSet 1 set size",
	"EVAL fillZSet 1 zset size",
	"EVAL fillList 1 list size",
	"EVAL fillStream 1 stream 300",
	"EVAL fillKeys 0 size moment",
	"SETRANGE string 70000 value",
}}

var ownCommands = &family{name: "own", words: chaosWords, templates: []string{
	"HPAGE hash LIMIT count [BY ADDED|FIELD|NATURAL] [REV] [OFFSET count]",
	"SPAGE set LIMIT count [BY MEMBER|NATURAL] [REV] [OFFSET count]",
	"ZPAGE zset LIMIT count [REV] [GET hash]",
	"MHGET numkeys hash [hash ...]",
	"KEYPAGE prefix LIMIT count [REV] [OFFSET count]",
	"KEYS glob",
	"SCAN 0 MATCH glob COUNT size",
	"DELMATCH glob",
	"DELIFEQ string value",
	"PEXPIRE key moment",
	"HPEXPIRE hash moment FIELDS numfields member [member ...]",
	"RENAME hash|set|zset|list|stream|string key",
	"COPY hash|set|zset|list|stream|string key [DB db] [REPLACE]",
	"MOVE key db",
	"SORT list|set|zset [BY NOSORT] ALPHA STORE list",
	"SORT set ALPHA BY lookup GET lookup STORE list",
	"ZREMRANGEBYLEX zset name name",
	"ZRANGESTORE zset zset name name BYLEX",
	"MEMORY USAGE key",
}}

var waits = &family{name: "waits", words: chaosWords, templates: []string{
	"BLPOP list [list ...] wait",
	"BLMOVE list list LEFT|RIGHT LEFT|RIGHT wait",
	"BLMPOP wait numkeys list [list ...] LEFT|RIGHT [COUNT size]",
	"BZPOPMIN zset [zset ...] wait",
	"BZMPOP wait numkeys zset [zset ...] MIN|MAX [COUNT size]",
	"XREAD BLOCK millis STREAMS stream latest",
	"XGROUP CREATE stream WAITERS latest MKSTREAM",
	"XGROUP CREATE stream WAITERS latest MKSTREAM",
	"XADD stream auto member value",
	"XADD stream auto member value",
	"RPUSH list value [value ...]",
	"RPUSH list value",
	"ZADD zset integer member",
	"PEXPIRE stream moment",
	"XREADGROUP GROUP WAITERS member BLOCK millis [NOACK] STREAMS stream unread",
	"XREADGROUP GROUP WAITERS member BLOCK millis CLAIM moment STREAMS stream unread",
}}

var listeners = &family{name: "listeners", words: chaosWords, templates: []string{
	"SUBSCRIBE channel",
	"SSUBSCRIBE channel",
	"PSUBSCRIBE pattern",
	"UNSUBSCRIBE",
	"PUBLISH channel value",
	"SPUBLISH channel value",
	"CLIENT TRACKING ON [BCAST] [NOLOOP]",
	"CLIENT TRACKING ON REDIRECT moment",
	"CLIENT TRACKING OFF",
	"CLIENT REPLY ON|OFF|SKIP",
	"MONITOR",
	"AUTH GUEST value",
}}

var chores = &family{name: "chores", words: chaosWords, templates: []string{
	"BGREWRITEAOF",
	"BGREWRITEAOF",
	"BGSAVE",
	"CONFIG SET limit small",
	"CONFIG SET NOTIFY-KEYSPACE-EVENTS classes",
	"CONFIG SET MAXMEMORY budget MAXMEMORY-POLICY policy",
	"CONFIG SET TRACKING-TABLE-MAX-KEYS small",
	"CLIENT PAUSE 1 WRITE|ALL",
	"CONFIG SET APPENDONLY YES|NO",
	"CONFIG SET MAXMEMORY-CLIENTS budget",
	"ACL SETUSER GUEST ON NOPASS ALLCOMMANDS rule rule",
	"ACL DELUSER GUEST",
	"CLIENT KILL TYPE PUBSUB",
	"WAITAOF 1 0 1",
	"SAVE",
	"MEMORY PURGE",
	"CLIENT LIST",
	"INFO EVERYTHING",
	"MEMORY STATS",
}}

// chaosCall returns a command that is most often of the given family.
func (g *generator) chaosCall(focus *family) []string {
	switch n := g.IntN(100); {
	case n < 2:
		return g.soundCall(largeValues)
	case n < 3:
		return g.soundCall(listeners)
	case n < 6:
		return g.soundCall(chores)
	case n < 9:
		return g.call(waits)
	case n < 20:
		return g.soundCall(ownCommands)
	case n < 45:
		focus = pick(g, families...)
	}
	for {
		switch args := g.call(focus); {
		case strings.HasPrefix(strings.ToUpper(args[0]), "FLUSH") && g.chance(90):
			// A flush destroys the evidence of whatever went before it.
		case hasWord(args, "ENTRIESREAD"), hasWord(args, "ENTRIESADDED"):
			// A group could then read more than there ever was. As in Redis, a replica counts no further.
		default:
			return args
		}
	}
}

// soundCall is like call, but makes no mistake, such as a pause or a loop without end.
func (g *generator) soundCall(f *family) []string {
	g.family, g.args, g.countAt = f, nil, 0
	g.expandAll(command.ParseSyntax(pick(g, f.templates...)))
	return g.args
}

// chaosBurst returns commands to be sent together.
func (g *generator) chaosBurst(focus *family) (burst [][]string) {
	for range 1 + g.IntN(8) {
		burst = append(burst, g.chaosCall(focus))
	}
	switch n := g.IntN(100); {
	case n < 10:
		return slices.Concat([][]string{{"MULTI"}}, burst, [][]string{{"EXEC"}})
	case n < 30:
		return slices.Concat([][]string{{"MULTI", "ATOMIC"}}, burst, [][]string{{"EXEC"}})
	case n < 45:
		plain := strings.TrimPrefix(pcallAll, "#!lua flags=atomic")
		return [][]string{callingAll(pick(g, pcallAll, plain, strings.TrimSuffix(pcallAll, "error('planted')")), burst)}
	}
	return burst
}

// callingAll returns the EVAL that gives batch to a script like pcallAll.
func callingAll(script string, batch [][]string) []string {
	eval := []string{"EVAL", script, "0"}
	for _, args := range batch {
		eval = append(append(eval, strconv.Itoa(len(args))), args...)
	}
	return eval
}

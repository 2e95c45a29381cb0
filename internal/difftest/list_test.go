package difftest

import (
	"strconv"
	"strings"
)

var _ = register(family{
	name: "list", keys: "lst",
	templates: []string{
		"LPUSH key element [element ...]",
		"RPUSH key element [element ...]",
		"LPUSH key element [element ...]",
		"RPUSH key element [element ...]",
		"LPUSHX key element [element ...]",
		"RPUSHX key element [element ...]",
		"LPOP key [count]",
		"RPOP key [count]",
		"LMPOP numkeys key [key ...] side [COUNT count]",
		"LMOVE key key side side",
		"RPOPLPUSH key key",
		"LLEN key",
		"LINDEX key index",
		"LRANGE key index index",
		"LPOS key element [RANK index] [COUNT count] [MAXLEN count]",
		"LSET key index element",
		"LINSERT key BEFORE|AFTER element element",
		"LINSERT key BEFORE|AFTER element element",
		"LREM key index element",
		"LTRIM key index index",
		"OBJECT ENCODING key",
	},
	words: vocabulary{
		"side": oneOf("LEFT", "RIGHT"),
		// The long ones fill a chunk in a few pushes, or need one to themselves.
		"element": func(g *generator) string {
			if g.chance(10) {
				return strings.Repeat("e", pick(g, 125, 126, 1000, 2040, 4095, 4096, 8180, 8193, 20_000))
			}
			return pick(g, g.between(0, 3), g.member(), g.value())
		},
	},
	rules: map[string]rule{"LSET": {avoid: wideIndex}},
})

// wideIndex avoids an index beyond 32 bits. Redis's LSET drops the upper bits
// and overwrites some other element; Riffle says that it is out of range.
func wideIndex(args []string) bool {
	if len(args) < 3 {
		return false
	}
	n, _ := strconv.ParseInt(args[2], 10, 64)
	return n != int64(int32(n))
}

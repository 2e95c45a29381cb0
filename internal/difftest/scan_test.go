package difftest

import (
	"slices"
	"strings"
)

var _ = register(family{
	name: "scan",
	templates: []string{
		"KEYS pattern",
		"SCAN 0 [MATCH pattern] [COUNT count] [TYPE type]",
		"HSCAN key 0 [MATCH pattern] [COUNT count] [NOVALUES]",
		"SSCAN key 0 [COUNT count] [MATCH pattern]",
		"ZSCAN key 0 [MATCH pattern] [COUNT count]",
	},
	words: vocabulary{"type": oneOf("string", "HASH", "list", "set", "zset", "stream", "none")},
	rules: map[string]rule{
		"KEYS":  {agree: anyOrder},
		"SCAN":  walking(1, false),
		"HSCAN": walking(2, true),
		"SSCAN": walking(2, false),
		"ZSCAN": walking(2, true),
	},
})

func walking(cursorAt int, paired bool) rule {
	return rule{
		cursorAt: cursorAt,
		// Each server has its own meaning for a cursor other than 0.
		avoid: func(args []string) bool {
			return cursorAt < len(args) && strings.ContainsAny(args[cursorAt], "-123456789")
		},
		// Redis may return an element twice, but Riffle may not.
		agree: func(args []string, got, want reply) bool {
			size := 1
			if paired && !hasWord(args, "NOVALUES") {
				size = 2
			}
			return slices.Equal(sortedGroups(got.Items, size), slices.Compact(sortedGroups(want.Items, size)))
		},
	}
}

package difftest

import (
	"slices"
	"strconv"
	"strings"
)

var _ = register(family{
	name: "bitmap", keys: "bit",
	templates: []string{
		"SETBIT key offset bit",
		"SETBIT key offset bit",
		"SET key value|bytes",
		"GETBIT key offset",
		"BITCOUNT key [place place [BYTE|BIT]]",
		"BITCOUNT key place place BIT",
		"BITPOS key bit [place [place [BYTE|BIT]]]",
		"BITPOS key bit place place BIT",
		"BITOP <AND|OR|XOR|DIFF|DIFF1|ANDOR|ONE> key key [key] [key] [key]",
		"BITOP NOT key key",
		"BITFIELD key" + strings.Repeat(" [OVERFLOW <WRAP|SAT|FAIL>] <GET type field|SET type field integer|INCRBY type field integer>", 3),
		"BITFIELD_RO key [GET type field] [GET type field]",
		"GET key",
	},
	words: vocabulary{
		"bit":    oneOf("0", "1"),
		"offset": func(g *generator) string { return pick(g, g.between(0, 70), g.between(0, 70), g.between(0, 40000)) },
		"place": func(g *generator) string {
			return pick(g, g.between(-4, 4), g.between(-80, 80), g.between(-9000, 9000))
		},
		"field": func(g *generator) string { return pick(g, g.between(0, 70), "#"+g.between(0, 4)) },
		"type":  func(g *generator) string { return pick(g, "i", "u") + pick(g, g.between(1, 64), "8", "63", "64") },
		"bytes": func(g *generator) string { return strings.Repeat(pick(g, "\x00", "\xff", "\xa5z"), g.IntN(1500)) },
	},
	rules: map[string]rule{
		"SETBIT":   {avoid: func(args []string) bool { return slices.ContainsFunc(args, isFarOffset) }},
		"BITFIELD": {avoid: func(args []string) bool { return writesFar(args) || overflowsInRedis(args) }},
	},
})

// isFarOffset reports whether a write at that bit would make a huge string.
func isFarOffset(arg string) bool {
	n, err := strconv.ParseUint(arg, 10, 32)
	return err == nil && n > 1<<20
}

func writesFar(args []string) bool {
	for i := 2; i < len(args); i++ {
		if hasWord([]string{"SET", "INCRBY"}, args[i-2]) && isFarOffset(args[i]) {
			return true
		}
	}
	return false
}

// overflowsInRedis reports whether a call may saturate the least 64-bit
// integer, which Redis takes for too large rather than too small.
func overflowsInRedis(args []string) bool {
	return hasWord(args, "SAT") && hasWord(args, "SET") && hasWord(args, "-9223372036854775808")
}

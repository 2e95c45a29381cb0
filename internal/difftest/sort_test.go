package difftest

import (
	"slices"
	"strings"
)

const sortOptions = " [BY weights] [LIMIT index index] [GET lookup] [GET lookup] [ASC|DESC] [ALPHA]"

var _ = register(family{
	name: "sort",
	templates: []string{
		"SORT source" + sortOptions + " [STORE result]",
		"SORT source" + sortOptions,
		"SORT_RO source" + sortOptions,
		"RPUSH list id [id ...]",
		"SADD set id [id ...]",
		"ZADD zset integer id [integer id ...]",
		"SET weight number",
		"HSET record field number",
		"DEL source",
		"LOLWUT [VERSION count]",
	},
	words: vocabulary{
		"list": oneOf("sort:list"), "set": oneOf("sort:set"), "zset": oneOf("sort:zset"), "result": oneOf("sort:result"),
		"source":  oneOf("sort:list", "sort:list", "sort:set", "sort:zset", "w1"),
		"id":      func(g *generator) string { return pick(g, "", "", "", "0", "-") + g.between(0, 20) },
		"weight":  func(g *generator) string { return "w" + g.between(0, 20) },
		"record":  func(g *generator) string { return "r" + g.between(0, 20) + ":" },
		"field":   oneOf("f", "g"),
		"number":  func(g *generator) string { return pick(g, g.between(-3, 3), g.float(), g.integer()) },
		"weights": oneOf("w*", "r*:->f", "nosort", "r*:", "#"),
		"lookup":  oneOf("#", "w*", "r*:->g", "w*->", "w*->f", "w1"),
	},
	rules: map[string]rule{
		"SORT": sortRule, "SORT_RO": sortRule,
		"LOLWUT": {agree: sameShape, avoid: func(args []string) bool { return len(args) > 1 && (len(args) != 3 || args[1] != "VERSION") }},
	},
})

// sortRule drops a sorted set that has been sorted, since Redis unpacks it to do so.
var sortRule = rule{
	// Without ALPHA the sort may fail after the unpacking, and nothing follows an error.
	avoid: func(args []string) bool {
		return openOrder(args) || maySortZSet(args) && !hasWord(args, "ALPHA")
	},
	neverQueued: true,
	then: func(args []string) []string {
		if maySortZSet(args) {
			return []string{"DEL", args[1]}
		}
		return []string{"PING"}
	},
}

// maySortZSet allows for the mistakes that give a sorted set any name.
func maySortZSet(args []string) bool {
	return len(args) > 1 && !slices.Contains([]string{"sort:list", "sort:set", "w1"}, args[1])
}

// openOrder reports whether Redis leaves the order of a SORT to its hash tables or its sorting routine.
func openOrder(args []string) bool {
	if !hasWord(args, "BY") {
		return false
	}
	isList := args[1] == "sort:list"
	for i, arg := range args[:len(args)-1] {
		if strings.EqualFold(arg, "BY") && !strings.Contains(args[i+1], "*") {
			return slices.Contains(args, "sort:set")
		}
	}
	return hasWord(args, "ALPHA") && (!isList || hasWord(args, "LIMIT"))
}

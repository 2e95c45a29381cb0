package difftest

import "strings"

// Other families leave these keys alone. Riffle refuses to add to a sketch that
// is corrupt anywhere, and Redis only if it meets the damage.
var _ = register(family{
	name: "hyperloglog",
	templates: []string{
		"PFADD sketch [element ...]",
		"PFADD sketch element",
		"PFADD sketch" + strings.Repeat(" element", 400),
		"PFCOUNT sketch",
		"PFCOUNT sketch sketch|key [sketch]",
		"PFMERGE sketch [sketch] [sketch|key]",
		"GET sketch",
		"DEL sketch",
	},
	words: vocabulary{
		"sketch":  func(g *generator) string { return "hll" + g.between(0, 3) },
		"element": func(g *generator) string { return pick(g, "", "a longer element ") + g.between(0, 20000) },
	},
})

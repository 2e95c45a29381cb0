package difftest

import "strings"

var _ = register(family{
	name: "set", keys: "set",
	templates: []string{
		"SADD key member [member ...]",
		"SADD key member",
		"SADD key number [number ...]",
		"SADD key number",
		"SADD key" + strings.Repeat(" number", 300), // Twice this outgrows an intset.
		"SREM key member|number [member|number ...]",
		"SMOVE key key member|number",
		"SCARD key",
		"SISMEMBER key member|number",
		"SMISMEMBER key member|number [member|number ...]",
		"SMEMBERS key",
		"SRANDMEMBER key [index]",
		"SPOP key [count]",
		"SINTER key [key ...]",
		"SINTERCARD numkeys key [key ...] [LIMIT count]",
		"SINTERSTORE key key [key] [key]",
		"SUNION key [key ...]",
		"SUNIONSTORE key key [key ...]",
		"SDIFF key [key ...]",
		"SDIFFSTORE key key [key] [key] [key] [key]",
		"OBJECT ENCODING key",
	},
	words: vocabulary{
		"number": func(g *generator) string {
			return pick(g, g.between(0, 5), g.between(0, 600), g.integer(), g.integer())
		},
	},
	rules: map[string]rule{
		"SMEMBERS":    {agree: anyOrder},
		"SINTER":      {agree: anyOrder},
		"SUNION":      {agree: anyOrder},
		"SDIFF":       {agree: anyOrder},
		"SRANDMEMBER": {agree: sameShape, avoid: hugeSample},
		"SPOP":        {agree: sameShape, then: deleteKey},
	},
})

func deleteKey(args []string) []string { return append([]string{"DEL"}, args[1:min(len(args), 2)]...) }

package difftest

import "slices"

var _ = register(family{
	name: "transaction",
	templates: []string{
		"WATCH key [key ...]",
		"WATCH key",
		"UNWATCH",
		"MULTI",
		"EXEC",
		"EXEC",
		"DISCARD",
		"DBSIZE",
	},
})

var _ = register(family{
	name: "database",
	templates: []string{
		"SELECT db",
		"SWAPDB db db",
		"DBSIZE",
		"WATCH key [key ...]",
		"MOVE key db",
		"FLUSHDB [ASYNC|SYNC]",
		"FLUSHALL [ASYNC|SYNC]",
	},
})

var _ = register(family{
	name: "connection",
	templates: []string{
		"PING [value]",
		"ECHO value",
		"TIME",
		"RESET",
		"AUTH [user] value",
		"HELLO [protocol [AUTH user value] [SETNAME label]]",
		"CLIENT ID",
		"CLIENT GETNAME",
		"CLIENT GETREDIR",
		"CLIENT TRACKINGINFO",
		"CLIENT CACHING YES|NO",
		"CLIENT SETNAME label",
		"CLIENT SETINFO LIB-NAME|LIB-VER label",
		"COMMAND GETKEYS keyed [small ...]",
		"COMMAND GETKEYSANDFLAGS keyed [small ...]",
		"COMMAND GETKEYSANDFLAGS keyed small small small",
	},
	words: vocabulary{
		"user":     oneOf("default", "nobody"),
		"label":    oneOf("web-1", "", "two words", "caf\xc3\xa9", "~!"),
		"protocol": oneOf("2", "3", "3", "4"),
		"keyed":    oneOf("GET", "SET", "DELEX", "MSET", "MSETEX", "RENAME", "LCS", "ZUNIONSTORE", "LMPOP", "OBJECT", "PING", "NONE"),
		"small":    oneOf("1", "2", "a", "GET", "IFEQ", "ENCODING"),
	},
	rules: map[string]rule{
		"TIME": {agree: sameShape},
		// Inside EXEC, Redis leaves out the reply to a wrong password.
		"AUTH":    {neverQueued: true},
		"HELLO":   {agree: sameGreeting, neverQueued: true},
		"CLIENT":  {agree: func(args []string, got, want reply) bool { return hasWord(args[1:2], "ID") && got.Kind == want.Kind }},
		"COMMAND": {avoid: func(args []string) bool { return len(args) == 1 }},
	},
})

// sameGreeting accepts another client id, patch release and set of modules, and
// further fields.
func sameGreeting(_ []string, got, want reply) bool {
	fields := sortedGroups(got.Items, 2)
	for field := range slices.Chunk(want.Items, 2) {
		if !hasWord([]string{"id", "version", "modules"}, field[0].Text) && !slices.Contains(fields, field[0].Raw+field[1].Raw) {
			return false
		}
	}
	return got.Kind == want.Kind
}

var _ = register(family{name: "unknown", templates: []string{"NOSUCH [value ...]", "CLIENT NOSUCH [value]"}})

package difftest

// One client would wait for ever, so these run only inside MULTI. The server's
// tests compare what happens when they do block.
var _ = register(family{
	name: "blocking",
	templates: []string{
		"MULTI",
		"MULTI",
		"EXEC",
		"RPUSH key value [value ...]",
		"ZADD key 1 value 2 value",
		"BLPOP key [key ...] timeout",
		"BRPOP key [key ...] timeout",
		"BLMPOP timeout numkeys key [key ...] LEFT|RIGHT [COUNT count]",
		"BLMOVE key key LEFT|RIGHT LEFT|RIGHT timeout",
		"BRPOPLPUSH key key timeout",
		"BZPOPMIN key [key ...] timeout",
		"BZPOPMAX key [key ...] timeout",
		"BZMPOP timeout numkeys key [key ...] MIN|MAX [COUNT count]",
		"CLIENT UNBLOCK 0 [TIMEOUT|ERROR]",
	},
	words: vocabulary{"timeout": oneOf("0", "0", "1", "0.01", "1e3", "-0.0001", "-1", "9223372036854775", "1e16", "soon")},
	rules: map[string]rule{
		"BLPOP": {onlyQueued: true}, "BRPOP": {onlyQueued: true}, "BLMPOP": {onlyQueued: true},
		"BLMOVE": {onlyQueued: true}, "BRPOPLPUSH": {onlyQueued: true},
		"BZPOPMIN": {onlyQueued: true}, "BZPOPMAX": {onlyQueued: true}, "BZMPOP": {onlyQueued: true},
	},
})

package difftest

import (
	"slices"
	"strconv"
)

const someFields = " FIELDS numfields member [member ...]"

var _ = register(family{
	name: "field expiry", keys: "hfe",
	templates: []string{
		"HSET key member value [member value ...]",
		"HSET key member value",
		"HSETEX key [FNX|FXX] [EX seconds|PX millis|EXAT unixseconds|PXAT unixmillis|KEEPTTL] FIELDS numfields member value [member value ...]",
		"HSETEX key FIELDS numfields member value [member value ...] [FNX|FXX]",
		"HGETEX key [EX seconds|PX millis|EXAT unixseconds|PXAT unixmillis|PERSIST]" + someFields,
		"HGETEX key" + someFields + " [PXAT unixmillis|PERSIST]",
		"HEXPIRE key seconds [NX|XX]" + someFields,
		"HPEXPIRE key millis [NX|XX]" + someFields,
		"HEXPIREAT key unixseconds [NX|XX|GT|LT]" + someFields,
		"HPEXPIREAT key unixmillis [NX|XX|GT|LT]" + someFields,
		"HPEXPIREAT key unixmillis" + someFields + " [NX|XX|GT|LT] [GT]",
		"HTTL key" + someFields,
		"HPTTL key" + someFields,
		"HEXPIRETIME key" + someFields,
		"HPEXPIRETIME key" + someFields,
		"HPERSIST key" + someFields,
		"HINCRBY key member integer",
		"HDEL key member [member ...]",
		"COPY key key REPLACE",
		"RENAME key key",
	},
	words: withTimes(vocabulary{}),
	rules: map[string]rule{
		"HEXPIRE":      {avoid: soonAt(2)},
		"HPEXPIRE":     {avoid: soonAt(2)},
		"HSETEX":       {avoid: expiresSoon},
		"HGETEX":       {avoid: expiresSoon},
		"HTTL":         {agree: eachWithin(clockSlack)},
		"HPTTL":        {agree: eachWithin(clockSlack * millisecond)},
		"HEXPIRETIME":  {agree: eachWithin(clockSlack)},
		"HPEXPIRETIME": {agree: eachWithin(clockSlack * millisecond)},
	},
})

func eachWithin(tolerance int64) comparison {
	return func(args []string, got, want reply) bool {
		return slices.EqualFunc(got.Items, want.Items, func(g, w reply) bool { return within(tolerance).orBytes(args, g, w) })
	}
}

// compareHash compares the fields of a hash and their deadlines. Redis keeps only
// a listpack in the order of adding.
func compareHash(ask func(comparison, ...string) reply, key, encoding string) {
	if encoding == "listpack" {
		ask(nil, "HGETALL", key)
		return
	}
	ask(anyPairOrder, "HGETALL", key)
	fields := ask(anyOrder, "HKEYS", key).Strings()
	ask(rules["HPEXPIRETIME"].agree, append([]string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(fields))}, fields...)...)
}

package difftest

import (
	"maps"
	"slices"
	"strconv"
)

// Redis's clock cannot be set, so deadlines are either past or far off. The
// transcripts in package command watch them arrive.
const (
	farOff      = 1_000_000
	year2100    = 4_102_444_800
	clockSlack  = 10 // In seconds.
	millisecond = 1000
)

var (
	sameSecond      = within(clockSlack)
	sameMillisecond = within(clockSlack * millisecond)
)

var _ = register(family{
	name: "expire",
	templates: []string{
		"EXPIRE key seconds [NX|XX|GT|LT] [XX|GT|LT]",
		"PEXPIRE key millis [NX|XX|GT|LT]",
		"EXPIREAT key unixseconds [NX|XX|GT|LT]",
		"PEXPIREAT key unixmillis [NX|XX|GT|LT]",
		"TTL key",
		"PTTL key",
		"EXPIRETIME key",
		"PEXPIRETIME key",
		"PERSIST key",
	},
	words: withTimes(vocabulary{}),
	rules: map[string]rule{
		"EXPIRE":      {avoid: soonAt(2)},
		"PEXPIRE":     {avoid: soonAt(2)},
		"TTL":         {agree: sameSecond},
		"PTTL":        {agree: sameMillisecond},
		"EXPIRETIME":  {agree: sameSecond},
		"PEXPIRETIME": {agree: sameMillisecond},
	},
})

func withTimes(words vocabulary) vocabulary {
	times := func(low, high int) func(*generator) string {
		return func(g *generator) string {
			if g.chance(15) {
				return pick(g, "-5", "0", "1", "9223372036854775", "9223372036854776", "-9223372036854776")
			}
			return g.between(low, high)
		}
	}
	maps.Copy(words, vocabulary{
		"seconds":     times(farOff, year2100),
		"millis":      times(farOff, year2100*millisecond),
		"unixseconds": times(year2100, year2100+3),
		"unixmillis":  times(year2100*millisecond, (year2100+3)*millisecond),
	})
	return words
}

func positiveBelow(limit int) func(string) bool {
	return func(arg string) bool {
		n, _ := strconv.Atoi(arg)
		return 0 < n && n < limit
	}
}

var isSoon = positiveBelow(farOff)

func soonAt(index int) func([]string) bool {
	return func(args []string) bool { return index < len(args) && isSoon(args[index]) }
}

func expiresSoon(args []string) bool {
	return slices.ContainsFunc(operandsOf(args, "EX", "PX"), isSoon)
}

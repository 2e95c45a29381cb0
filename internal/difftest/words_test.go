package difftest

import (
	"strconv"
	"strings"
)

// A vocabulary makes up the operands that templates name.
type vocabulary map[string]func(*generator) string

func oneOf(choices ...string) func(*generator) string {
	return func(g *generator) string { return pick(g, choices...) }
}

var (
	extremeIntegers = []string{"2147483647", "2147483648", "-2147483649", "9223372036854775807", "-9223372036854775808"}
	oddities        = append([]string{
		"", " ", "x", "0", "-1", "-0", "+1", "01", " 1", "1 ", "1.5", "1e3", "0x10", "inf", "-inf", "nan",
		"9223372036854775808", "a\r\nb", "\xff\xfe",
	}, extremeIntegers...)
)

// commonWords serve every family. Besides them, numkeys and numfields count the
// repeated part that follows.
var commonWords = vocabulary{
	"key":     (*generator).key,
	"value":   (*generator).value,
	"member":  (*generator).member,
	"integer": (*generator).integer,
	"float":   (*generator).float,
	"index":   func(g *generator) string { return pick(g, g.between(-4, 4), g.between(-40, 40), g.integer()) },
	"count":   func(g *generator) string { return pick(g, g.between(0, 3), g.between(-2, 50)) },
	"db":      func(g *generator) string { return pick(g, "0", "0", "0", g.between(-1, databases)) },
	"pattern": oneOf("*", "*1", "m?", "m[0-4]*", "[^m]*", "s*", "???[12]", `\m*`, "*[", "str0", "m1", ""),
}

func (g *generator) key() string {
	prefix := g.family.keys
	if prefix == "" || g.chance(6) {
		prefix = g.familyWithKeys().keys
	}
	return prefix + g.between(0, 3)
}

// member returns one of few enough names that they recur.
func (g *generator) member() string {
	if g.chance(3) {
		return g.value()
	}
	return pick(g, "m", "m", "") + pick(g, g.between(0, 5), g.between(0, 60))
}

func (g *generator) value() string {
	switch n := g.IntN(100); {
	case n < 30:
		return g.integer()
	case n < 40:
		return g.float()
	case n < 48:
		return pick(g, oddities...) + pick(g, "", "\x00z")
	case n < 52: // Each side of the lengths at which a layout changes.
		return strings.Repeat("w", pick(g, 8, 37, 64, 255)+g.IntN(2))
	}
	letters := make([]byte, 1+g.IntN(7))
	for i := range letters {
		letters[i] = pick[byte](g, 'a', 'b', 'c')
	}
	return string(letters)
}

func (g *generator) integer() string {
	if g.chance(8) {
		return pick(g, extremeIntegers...)
	}
	return pick(g, g.between(-3, 10), g.between(-100000, 100000))
}

func (g *generator) float() string {
	if g.chance(8) {
		return pick(g, "inf", "-inf", "1e308", "-1e308", "1e-20", "3.0e3", ".5", "-0")
	}
	return pick(g, g.between(-5, 5), strconv.FormatFloat(g.NormFloat64()*100, 'f', 1+g.IntN(6), 64))
}

// hugeSample avoids a call such as HRANDFIELD key -2147483649, which asks for
// that many elements.
func hugeSample(args []string) bool {
	if len(args) < 3 {
		return false
	}
	n, err := strconv.ParseInt(args[2], 10, 64)
	return err == nil && n < -1000 && n != -1<<63
}

package glob

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

func match(pattern, s string) bool {
	p := Compile([]byte(pattern))
	return p.Match([]byte(s))
}

var cases = []struct {
	pattern, s string
	want       bool
}{
	{"", "", true},
	{"*", "", true},
	{"**", "", false},
	{"user:*", "user:", true},
	{"*:name", "user:1:name", true},
	{"*:1:*", "user:12:name", false},
	{"ab*ba", "aba", false},
	{"a*b?d*e", "abbcde", true},
	{`a\*`, "a*", true},
	{`a\`, `a\`, true},
	{"[^a]", "b", true},
	{"[z-a]", "m", true},
	{"[*]", "*", true},
	{"[ab", "b", true},
	{"[]", "]", false},
	{"[^", "x", true},
	{"[a-]x", "x", true},
	{"[a-\xff]", "b", false},
	{"[a-\xff]", "A", true},
}

func TestMatch(t *testing.T) {
	for _, c := range cases {
		if got := match(c.pattern, c.s); got != c.want {
			t.Errorf("%q on %q: got %v", c.pattern, c.s, got)
		}
	}
}

func TestManyStarsDoNotBacktrack(t *testing.T) {
	if match(strings.Repeat("*a?", 500)+"*b*", strings.Repeat("a", 100_000)) {
		t.Error("matched a string without a b")
	}
}

func TestLiteral(t *testing.T) {
	for pattern, want := range map[string]string{"": "", "key": "key", `a\*\[`: "a*["} {
		p := Compile([]byte(pattern))
		if got, ok := p.Literal(); !ok || string(got) != want {
			t.Errorf("%q: got %q, %v", pattern, got, ok)
		}
	}
	for _, pattern := range []string{"*", "a*", "a?", "[a]"} {
		p := Compile([]byte(pattern))
		if _, ok := p.Literal(); ok || p.MatchesAll() != (pattern == "*") {
			t.Errorf("%q: literal %v, matches all %v", pattern, ok, p.MatchesAll())
		}
	}
}

func randomText(r *rand.Rand, alphabet string, maxLen int) string {
	text := make([]byte, r.IntN(maxLen+1))
	for i := range text {
		text[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(text)
}

func TestMatchAgreesWithKeys(t *testing.T) {
	conn := redistest.Dial(t, redistest.StartRedis(t))
	r := rand.New(rand.NewPCG(1, 2))
	keys := []string{strings.Repeat("a", 1100)}
	for range 300 {
		keys = append(keys, randomText(r, "aaabbc*[]^-\\\x00\x80\xff", 4))
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	for _, key := range keys {
		conn.Do("SET", key, "")
	}

	deep := strings.Repeat("*a", maxRuns)
	patterns := []string{deep, deep + "*", deep + "*a", deep + "*a*"}
	for range 8000 {
		patterns = append(patterns, randomText(r, "aab***?[[]]^--\\\x00\x80\xff", 8))
	}
	for _, pattern := range patterns {
		want := slices.Sorted(slices.Values(conn.Do("KEYS", pattern).Strings()))
		p := Compile([]byte(pattern))
		got := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !p.Match([]byte(key)) })
		if !slices.Equal(got, want) {
			t.Fatalf("KEYS %q: got %q, want %q", pattern, got, want)
		}
	}
}

func TestMatchFoldAgreesWithConfigGet(t *testing.T) {
	conn := redistest.Dial(t, redistest.StartRedis(t))
	r := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		pattern := randomText(r, `hH*`, 1) + "[" + randomText(r, `aAzZ_^--\]`, 5)
		want := slices.Contains(conn.Do("CONFIG", "GET", pattern).Strings(), "hz")
		if got := MatchFold(pattern, "hz"); got != want {
			t.Fatalf("CONFIG GET %q: got %v", pattern, got)
		}
	}
}

// naiveMatch tries every length for every star.
func naiveMatch(pattern, s []byte) bool {
	switch {
	case len(pattern) == 0:
		return len(s) == 0
	case pattern[0] == '*':
		return naiveMatch(pattern[1:], s) || len(s) > 0 && naiveMatch(pattern, s[1:])
	case len(s) == 0:
		return false
	}
	ok, rest := step(pattern, s[0], false)
	return ok && naiveMatch(rest, s[1:])
}

func FuzzMatch(f *testing.F) {
	for _, c := range cases {
		f.Add([]byte(c.pattern), []byte(c.s))
	}
	f.Fuzz(func(t *testing.T, pattern, s []byte) {
		p := Compile(pattern)
		got := p.Match(s)
		if len(s) > 20 || bytes.Count(pattern, []byte("*")) > 6 {
			return // Too slow for the reference.
		}
		want := naiveMatch(pattern, s) && (len(s) > 0 || len(pattern) < 2)
		if got != want {
			t.Errorf("%q on %q: got %v", pattern, s, got)
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	key := []byte("user:123456:name")
	for _, pattern := range []string{"user:12*", "*:name", "*345*", "user:*:name", "user:[0-9]?3*"} {
		b.Run(pattern, func(b *testing.B) {
			p := Compile([]byte(pattern))
			for b.Loop() {
				p.Match(key)
			}
		})
	}
}

func TestPrefix(t *testing.T) {
	for pattern, want := range map[string]string{
		"": "", "*": "", "*a": "", "abc": "abc", "ab*c": "ab", "a?b*": "a", "a[bc]": "a", `a\*b*`: "a*b", `a\?b?`: "a?b", `a\`: `a\`,
	} {
		if p := Compile([]byte(pattern)); string(p.Prefix()) != want {
			t.Errorf("%q has the prefix %q, want %q", pattern, p.Prefix(), want)
		}
	}
}

package words

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"pgregory.net/rapid"
)

func split(line string) ([]string, error) {
	words, err := Split([]byte(line))
	var texts []string
	for _, w := range words {
		texts = append(texts, string(w))
	}
	return texts, err
}

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		" \t\r\n":            nil,
		"set  k\tv\r\n":      {"set", "k", "v"},
		`"" ''`:              {"", ""},
		`a"b c" d`:           {"ab c", "d"},
		`"\x41\xzz\n\q\"\\"`: {"Axzz\nq\"\\"},
		`'it\'s \n'`:         {`it's \n`},
		`C:\new`:             {`C:\new`},
		"\va\vb":             {"a\vb"},
		"a\x00b":             {"a"},
	} {
		if got, err := split(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, %v; want %q", line, got, err, want)
		}
	}
	for _, line := range []string{`"a`, `'a`, `"a"b`, `'a''b'`, `"a\"`, `"a\`} {
		if _, err := split(line); !errors.Is(err, ErrUnbalancedQuotes) {
			t.Errorf("Split(%q): error is %v", line, err)
		}
	}
}

func TestSplitAgreesWithRedis(t *testing.T) {
	addr := redistest.StartRedis(t)
	pieces := []string{" ", " ", "\t", "\v", "\r", `"`, `"`, "'", `\`, `\x`, "4", "f", "n", "a", "\xff"}
	lines := rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12)
	for seed := range 2000 {
		line := "RPUSH list first " + strings.Join(lines.Example(seed), "")
		got, err := split(line)

		conn := redistest.Dial(t, addr)
		conn.SendRaw(line + "\r\n")
		if reply := conn.Receive(); reply.IsError() != (err != nil) {
			t.Fatalf("%q: error is %v, Redis says %v", line, err, reply)
		}
		if err == nil {
			if want := conn.Do("LPOP", "list", "100").Strings(); !slices.Equal(got[2:], want) {
				t.Fatalf("%q: got %q, want %q", line, got[2:], want)
			}
		}
		conn.Close()
	}
}

func FuzzQuote(f *testing.F) {
	f.Add("", `a "b c"`)
	f.Add("\x00\r\n\a\xff", `'\' "\\"`)
	f.Fuzz(func(t *testing.T, a, b string) {
		want, _ := split(b)
		want = append(want, a, b)
		var line string
		for _, w := range want {
			line += Quote(w) + " "
		}
		if got, err := split(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, %v; want %q", line, got, err, want)
		}
		if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Errorf("%q is not printable ASCII", line)
		}
	})
}

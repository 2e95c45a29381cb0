package transfer

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// A rewriter writes lines back as an export would, and lists the bad ones.
type rewriter struct {
	lineWriter
	good, pending bytes.Buffer
	bad           []string
}

func (r *rewriter) stopped() error       { return nil }
func (r *rewriter) now() object.Deadline { return 1893456000000 }

func (r *rewriter) reject(line int64, _ []byte, cause error) {
	r.bad = append(r.bad, fmt.Sprintf("%d: %v", line, cause))
	r.pending.Write(r.buf)
	r.good.Write(r.pending.Bytes()[:wholeKeys(r.pending.String())])
	r.pending.Reset()
	r.buf = r.buf[:0]
}

// wholeKeys returns the length of text without the lines of an unfinished key.
func wholeKeys(text string) (n int) {
	at := 0
	for line := range strings.Lines(text) {
		if at += len(line); strings.HasSuffix(line, "\n") && !strings.HasSuffix(line, `,"more":true}`+"\n") {
			n = at
		}
	}
	return n
}

func rewrite(text string) (good, bad string) {
	r := new(rewriter)
	r.out = &r.pending
	if err := readLines(iotest.HalfReader(strings.NewReader(text)), r); err != nil {
		r.bad = append(r.bad, err.Error())
	}
	return r.good.String() + r.pending.String() + string(r.buf), strings.Join(r.bad, "\n")
}

var spellings = map[string]string{
	`{"key":"k","value":"é\n\ud83d\ude00"}`:               `{"key":"k","type":"string","value":"é\n😀"}`,
	` { "Value" : 1.50, "KEY" : 7, "db" : 2.0 } `:         `{"key":"7","type":"string","db":2,"value":"1.50"}`,
	`{"key":"k","value":true,"expires":null,"type":null}`: `{"key":"k","type":"string","value":"true"}`,
	`{"key":"k","value":"","ttl":1.5}`:                    `{"key":"k","type":"string","expires":"2030-01-01T00:00:01.5Z","value":""}`,
	`{"key":"k","value":[1,"a"],"expires":1893456000000}`: `{"key":"k","type":"list","expires":"2030-01-01T00:00:00Z","value":["1","a"]}`,
	`{"key":"k","value":{"z":1,"a":2}}`:                   `{"key":"k","type":"hash","value":{"z":"1","a":"2"}}`,
	`{"key":"k","type":"ZSet","value":[["a","+inf"]]}`:    `{"key":"k","type":"zset","value":{"a":"inf"}}`,
	`{"key":{"base64":"/w"},"type":"set","value":["a"]}`:  `{"key":{"base64":"/w=="},"type":"set","value":["a"]}`,
	`{"type":"function","value":"code"}`:                  `{"type":"function","value":"code"}`,

	`{"key":"k","type":"hash","value":[["f","v","2030-01-01 02:00:00+02:00"]]}`: `{"key":"k","type":"hash","value":[["f","v","2030-01-01T00:00:00Z"]]}`,
	`{"key":"k","type":"stream","value":{"5":{"f":1}},"stream":{"groups":[{"name":"g"}]}}`: `{"key":"k","type":"stream","value":{"5-0":{"f":"1"}},` +
		`"stream":{"last_id":"5-0","entries_added":1,"groups":[{"name":"g","last_id":"0-0"}]}}`,
}

func TestLinesMayBeSpelledInManyWays(t *testing.T) {
	for line, want := range spellings {
		good, bad := rewrite(line)
		expect(t, good+bad, want+"\n")
	}
}

var mistakes = map[string]string{
	`{"key":"k"}`:                                 `"value" is missing`,
	`{"value":1}`:                                 `"key" is missing`,
	`{"key":"k","value":1,"expiry":5}`:            `"expiry" is not one of key, type,`,
	`{"key":"k","value":1,"Key":"j"}`:             `"Key" is given twice`,
	`{"key":"k","value":1,}`:                      `column 21`,
	`{'key':'k'}`:                                 `column 2`,
	`{"key":"k","value":"v`:                       `the line ends before its object does`,
	`{"key":"k","value":"v"},`:                    `"," follows the object`,
	`{"key":"k","value":1}` + "\r" + `{}`:         `CR alone`,
	"{\"key\":\"caf\xe9\",\"value\":\"v\"}":       `not UTF-8`,
	`key,value`:                                   `not a JSON object`,
	`{"key":"k","type":"map","value":{}}`:         `"map" is not one of string,`,
	`{"key":"k","value":{"base64":"AA=="}}`:       `binary "string" or a "hash"`,
	`{"key":{"base64":"*"},"value":1}`:            `not base64`,
	`{"key":"k","value":[]}`:                      `a list cannot be empty`,
	`{"key":"k","value":{"f":null}}`:              `null is not a string`,
	`{"key":"k","value":{"f":{"nested":1}}}`:      `{"nested":1} is not a string`,
	`{"key":"k","type":"set","value":"a"}`:        `not an array`,
	`{"key":"k","type":"hash","value":["f","v"]}`: `"f" is not a pair`,
	`{"key":"k","type":"zset","value":{"a":"x"}}`: `the score "x" is not a number`,
	`{"key":"k","value":1,"db":-1}`:               `"db": -1 is not a whole number`,
	`{"key":"k","value":1,"expires":1893456000}`:  `too small for a Unix time in milliseconds`,
	`{"key":"k","value":1,"expires":"1/2/2030"}`:  `neither a time with a zone`,
	`{"key":"k","value":1,"ttl":0}`:               `not a positive number of seconds`,
	`{"key":"k","value":[1],"more":true}`:         `part 2 does not follow`,
	`{"key":"k","value":[1],"part":2}`:            `part 2 does not follow part 1`,

	`{"key":"k","type":"stream","value":{"2":{"f":1},"1":{"f":1}}}`:              `the entry 1-0 must come after 2-0`,
	`{"key":"k","type":"stream","value":{"*":{"f":1}}}`:                          `not a stream ID`,
	`{"key":"k","type":"stream","value":{"2":{"f":1}},"stream":{"last_id":"1"}}`: `before the last entry`,
}

func TestABadLineIsNamedAndCostsNoOther(t *testing.T) {
	const sound = `{"key":"a","type":"string","value":"b"}` + "\n"
	for line, want := range mistakes {
		good, bad := rewrite(sound + "\n" + line + "\n" + sound)
		if good != sound+sound || !strings.HasPrefix(bad, "3: ") || !strings.Contains(bad, want) || strings.Contains(bad, "\n") {
			t.Errorf("%s: got %q and %q, want %q", line, good, bad, want)
		}
	}
}

func TestAKeyWithABadPartIsDroppedWhole(t *testing.T) {
	parts := []string{
		`{"key":"k","type":"list","value":["a"],"more":true}`, `{"key":"k","type":"list","part":2,"value":["b"],"more":true}`,
		`{"key":"k","type":"list","part":3,"value":["c"]}`, `{"key":"j","type":"list","value":["d"]}`, "",
	}
	whole := strings.Join(parts, "\n")
	good, bad := rewrite(whole)
	expect(t, good+bad, whole)
	for _, part := range parts[:3] {
		for _, damaged := range []string{"", part[:30], strings.Replace(part, `["`, `[null,"`, 1)} {
			if good, bad := rewrite(strings.Replace(whole, part, damaged, 1)); good != parts[3]+"\n" || bad == "" {
				t.Errorf("with %q: got %q and %q", damaged, good, bad)
			}
		}
	}
}

func TestFilesLoadAsPeopleSaveThem(t *testing.T) {
	const line = `{"key":"é","type":"string","value":"😀"}`
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, bom).NewEncoder().String(line + "\r\n" + line)
		return text
	}
	for _, text := range []string{
		line + "\n" + line, "\r\n" + line + "\r\n \t\r\n" + line + "\r\n\r\n", "\ufeff" + line + "\n\ufeff" + line,
		utf16(unicode.LittleEndian, unicode.UseBOM), utf16(unicode.BigEndian, unicode.UseBOM),
	} {
		good, bad := rewrite(text)
		expect(t, good+bad, line+"\n"+line+"\n")
	}
	for text, want := range map[string]string{
		"[" + line + "]": "JSON array", "{\n" + line[1:]: "span lines", "\x1f\x8b\x08": "gzip", "*1\r\n$4\r\nPING\r\n": "--pipe",
		utf16(unicode.LittleEndian, unicode.IgnoreBOM): "UTF-16", "#TS:1700000000\r\n*1\r\n": "--pipe",
	} {
		good, bad := rewrite(text)
		expect(t, good, "")
		expectParts(t, bad, want)
	}
}

func TestTheReportSaysWhatWasAndWasNotImported(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		c := redistest.Dial(t, addr)
		must(t, c, "SET", "old", "kept")
		said := load(t, addr, Import{}, `{"key":"new","value":"first"}
{"key":"new","value":"second"}
{"key":"old","value":"lost"}
{"key":"past","value":1,"expires":"2001-01-01T00:00:00Z"}
{"key":"\u001b[2J","type":"set","value":[]}
{"key":"far","db":99,"value":1}
{"key":"twice","type":"hash","value":{"f":1,"g":2,"f":3}}`)
		expectParts(t, said, `line 5: key "\x1b[2J": a set cannot be empty`, `line 6: key "far": cannot select database 99`, `Imported 2 keys.
Left out 2 keys: already there (--replace overwrites).
Left out 1 key: expired.
error: 2 lines or keys were not imported`)
		expect(t, fmt.Sprint(c.Do("MGET", "new", "old").Strings(), c.Do("HGETALL", "twice").Strings(), c.Do("DBSIZE").Text), "[first kept] [f 3 g 2]3")

		said = load(t, addr, Import{MaxErrors: 2}, "a\n"+`{"key":"k","value":1}`+"\nb\n"+`{"key":"unread","value":1}`)
		expectParts(t, said, "Imported 1 key.", "error: stopped after line 3: too many errors")

		must(t, c, "CONFIG", "SET", "maxmemory", "1")
		expectParts(t, load(t, addr, Import{}, `{"key":"x","value":1}`+"\n"+`{"key":"y","value":1}`), `line 2: key "y": OOM`, "Imported 0 keys.")
	})
}

// Whatever is accepted must mean the same when it has been written and read again.
func FuzzLines(f *testing.F) {
	for _, lines := range []map[string]string{spellings, mistakes} {
		for line := range lines {
			f.Add(line)
		}
	}
	f.Add(`{"key":"k","value":[1],"more":true}` + "\n" + `{"key":"k","value":[2],"part":2}`)
	f.Add(`{"key":"k","type":"stream","value":{},"stream":{"groups":[{"name":"g","pending":[{"id":"1","consumer":"c"}]}],"idempotence":{"receipts":[{}]}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		once, _ := rewrite(text)
		if twice, bad := rewrite(once); twice != once || bad != "" {
			t.Errorf("%q became %q and %q", once, twice, bad)
		}
	})
}

package client

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"
	"unicode/utf8"
)

func TestOptionsComeFromFlagsThenURLThenEnvironment(t *testing.T) {
	t.Setenv("RIFFLE_PASSWORD", "")
	t.Setenv("REDISCLI_AUTH", "inherited")
	for want, o := range map[string]Options{
		"127.0.0.1:6379 :inherited false":      {},
		"db.example:7000 ada:p@ss true 2":      {URL: "rediss://ada:p%40ss@db.example:7000/2"},
		"[::1]:1 :flag false 0":                {URL: "redis://url@[::1]:7000/2", Port: 1, Password: "flag", DB: new(0)},
		"/run/riffle.sock :secret true":        {URL: "unix://secret@/run/riffle.sock", CACert: "ca.crt"},
		"--url: must start with":               {URL: "localhost:6379"},
		"--url: not a URL":                     {URL: "redis://ada:hid/den@host"},
		"--url: the path must be a database's": {URL: "redis://host/x"},
		"--db cannot be negative":              {URL: "redis://host/-1"},
		"--key needs --cert":                   {Key: "k"},
	} {
		err := o.Validate()
		got := fmt.Sprintf("%s %s:%s %t", o.Addr(), o.User, o.Password, o.TLS)
		if o.DB != nil {
			got += fmt.Sprint(" ", *o.DB)
		}
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) || strings.Contains(got, "hid") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestNodesAreAddressedAsClustersWriteThem(t *testing.T) {
	for addr, want := range map[string]string{"::1:7000": "[::1]:7000", "[::1]:7000": "[::1]:7000", ":7000": "seed:7000", "a:1": "a:1"} {
		if o, err := (Options{Host: "seed", Socket: "s"}).At(addr); err != nil || o.Addr() != want {
			t.Errorf("%s: got %s, %v", addr, o.Addr(), err)
		}
	}
}

var long = strings.Repeat("x", bufferSize)

var replies = map[string]string{
	"$3\r\na\r\n\r\n":                          "{36 a\r\n []}",
	"*2\r\n$-1\r\n*-1\r\n":                     "{42  [{95  []} {95  []}]}",
	"%1\r\n+k\r\n=6\r\ntxt:hi\r\n":             "{37  [{43 k []} {61 hi []}]}",
	"|1\r\n+a\r\n*1\r\n:1\r\n!2\r\nno\r\n":     "{45 no []}",
	"$262144\r\n" + long + "\r\n":              "{36 " + long + " []}",
	"+" + long + "\r\n":                        "{43 " + long + " []}",
	"$999999999999\r\nshort":                   "closed the connection",
	"HTTP/1.1 400 Bad Request\r\n":             `it sent "HTTP/1.1 400`,
	strings.Repeat("*1\r\n", 2*maxDepth) + "_": "nested",
}

func TestRepliesAreRead(t *testing.T) {
	for wire, want := range replies {
		reply, err := NewReader(iotest.HalfReader(strings.NewReader(wire))).Reply()
		if got := fmt.Sprint(reply); err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q: got %.50q, %v", wire, got, err)
		}
	}
}

func FuzzReader(f *testing.F) {
	for wire := range replies {
		f.Add(wire[:min(len(wire), 100)])
	}
	f.Fuzz(func(t *testing.T, wire string) {
		if reply, err := NewReader(strings.NewReader(wire)).Reply(); err == nil && reply.Kind == Map && len(reply.Items)%2 != 0 {
			t.Errorf("a map has %d items", len(reply.Items))
		}
	})
}

func FuzzText(f *testing.F) {
	for b := range 256 {
		f.Add("1234567" + string([]byte{byte(b)}))
		f.Add("1234567" + string(rune(b)) + "é\r\n\u202e")
	}
	f.Fuzz(func(t *testing.T, text string) {
		encoded := AppendJSON(nil, []byte(text))
		for _, shown := range []string{string(encoded), strings.NewReplacer("\n", "", "\t", "").Replace(Printable(text))} {
			if !utf8.ValidString(shown) || strings.ContainsFunc(shown, unicode.IsControl) {
				t.Errorf("%q is shown as %q", text, shown)
			}
		}
		var plain string
		var binary struct{ Base64 []byte }
		if json.Unmarshal(encoded, &plain) != nil && json.Unmarshal(encoded, &binary) != nil || plain+string(binary.Base64) != text {
			t.Errorf("%q is encoded as %s", text, encoded)
		}
	})
}

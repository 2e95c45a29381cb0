package redistest

import (
	"bufio"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReplyRendering(t *testing.T) {
	for raw, want := range map[string]string{
		"+OK\r\n":                         `OK`,
		"-ERR no\r\n":                     `(error) ERR no`,
		":1\r\n":                          `(integer) 1`,
		"$4\r\na\r\nb\r\n":                `"a\r\nb"`,
		"$-1\r\n":                         `(nil)`,
		"*-1\r\n":                         `(nil array)`,
		"_\r\n":                           `(nil)`,
		",1.5\r\n":                        `(double) 1.5`,
		"#f\r\n":                          `(false)`,
		"(12\r\n":                         `(big number) 12`,
		"=5\r\ntxt:a\r\n":                 `(verbatim) "txt:a"`,
		"*2\r\n*0\r\n$0\r\n\r\n":          `[[], ""]`,
		"~1\r\n+a\r\n":                    `~[a]`,
		">1\r\n+a\r\n":                    `>[a]`,
		"%2\r\n+a\r\n+b\r\n+c\r\n+d\r\n":  `{a: b, c: d}`,
		"|1\r\n+ttl\r\n+short\r\n+OK\r\n": `|{ttl: short} OK`,
	} {
		got, err := ReadReply(bufio.NewReader(strings.NewReader(raw)))
		if err != nil || got.String() != want || got.Raw != raw {
			t.Errorf("%q read as %s (raw %q, error %v), want %s", raw, got, got.Raw, err, want)
		}
	}
}

func TestMalformedRepliesAreRefused(t *testing.T) {
	for _, raw := range []string{"", "\n", "\r\n", "+OK\n", "?\r\n", "$1\r\nab\r\n", "$-2\r\n", "*x\r\n", "*2\r\n:1\r\n"} {
		if got, err := ReadReply(bufio.NewReader(strings.NewReader(raw))); err == nil {
			t.Errorf("%q read as %s, want an error", raw, got)
		}
	}
}

func TestConversationWithRedis(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	tcp := Dial(t, StartRedis(t, "--unixsocket", socket))
	tcp.Do("RPUSH", "list", "a", "b")

	unix := Dial(t, "unix:"+socket)
	unix.SendRaw("LRANGE list 0 -1\r\nQUIT\r\n")
	if got := unix.Receive(); !slices.Equal(got.Strings(), []string{"a", "b"}) {
		t.Errorf("LRANGE = %s", got)
	}
	if unix.Closed() {
		t.Error("Closed with a reply still unread")
	}
	if got := unix.Receive(); got.Text != "OK" || !unix.Closed() {
		t.Errorf("QUIT = %s, want OK and a hang-up", got)
	}
}

package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// open returns a session whose replies and notes go to one buffer.
func open(t *testing.T, addr string, c Command) (*session, *bytes.Buffer) {
	t.Helper()
	var err error
	if c.Options, err = c.At(addr); err != nil {
		t.Fatal(err)
	}
	out := new(bytes.Buffer)
	s := c.session(out, out)
	t.Cleanup(s.hangUp)
	return s, out
}

func pipe(t *testing.T, addr string, c Command, script string) string {
	t.Helper()
	s, out := open(t, addr, c)
	if err := runScript(s, strings.NewReader(script)); err != nil {
		fmt.Fprintln(out, "error:", err)
	}
	return out.String()
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestRepliesLookAsInRedisCLI(t *testing.T) {
	addr := servertest.Start(t).Addr
	const script = `FLUSHALL
SET k "a\"\\\n\x1b[2J\xff"
MGET k missing
EVAL "return {1,2,3,4,5,6,7,8,{'a',{'b','c'},{}},10}" 0
ZADD z 1.5 m
ZSCORE z m
HSET h f v g w
HGETALL h
SADD s a
SMEMBERS s
SMEMBERS missing
`
	for _, protocol := range []string{"-2", "-3"} {
		oracle := exec.Command(redistest.Program(t, "redis-cli"), "-u", "redis://"+addr, "--no-raw", protocol)
		oracle.Stdin = strings.NewReader(script)
		want, err := oracle.Output()
		if err != nil {
			t.Fatal(err)
		}
		expect(t, pipe(t, addr, Command{NoRaw: true, RESP3: protocol == "-3"}, script), string(want))
	}
}

func TestPipesGetRawValuesOrJSON(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		const script = "\ufeffflushall\r\n\r\n# A comment.\r\nHSET h é \"\\x1b\\xff\"\nHGETALL h\nGET h\nGET \"h\nZINCRBY z inf m\nMGET none\nHSET h \"\\xff\" 1\nHGETALL h"
		const wrongType = "WRONGTYPE Operation against a key holding the wrong kind of value"
		const notes = "line 6: " + wrongType + "\nline 7: unbalanced quotes\n"
		expect(t, pipe(t, addr, Command{}, script), "OK\n1\né\n\x1b\xff\n"+notes+"inf\n\n1\né\n\x1b\xff\n\xff\n1\nerror: 2 of 9 commands failed\n")
		expect(t, pipe(t, addr, Command{JSON: true}, script), `"OK"
1
{"é":{"base64":"G/8="}}
{"error":"`+wrongType+`"}
`+notes+`"inf"
[null]
1
[["é",{"base64":"G/8="}],[{"base64":"/w=="},"1"]]
error: 2 of 9 commands failed
`)
	})
}

func TestInputIsNeverMisreadInSilence(t *testing.T) {
	addr := servertest.Start(t).Addr
	for script, want := range map[string]string{
		"\ufeffECHO a\r\n\ufeffECHO b\r\r\n":      "a\nb\n",
		"ECHO 'a\rb'\nECHO \"\\\"\rc\"":           "a\rb\n\"\rc\n",
		"RPUSH l 'a'\rRPUSH l b\r":                "error: stopped at line 1: the lines end in CR alone",
		"# Ada's.\rRPUSH l a\r":                   "error: stopped at line 1: the lines end in CR alone",
		redistest.Encode("SET", "k", "RPUSH l a"): "error: stopped at line 1: the input is in Redis's protocol",
		"MULTI\nRPUSH l a\n":                      "OK\nQUEUED\nerror: the input ends before the EXEC",
	} {
		if got := pipe(t, addr, Command{}, script); !strings.HasPrefix(got, want) || strings.Contains(got[len(want):], "error") {
			t.Errorf("%q gave %q, want %q", script, got, want)
		}
	}
	s, _ := open(t, addr, Command{})
	if err := runScript(s, io.MultiReader(strings.NewReader("RPUSH l hal"), iotest.ErrReader(io.ErrNoProgress))); !errors.Is(err, io.ErrNoProgress) {
		t.Errorf("a failed read gave %v", err)
	}
	expect(t, pipe(t, addr, Command{}, "DBSIZE"), "0\n")
}

func TestNoFormatSendsEscapesToATerminal(t *testing.T) {
	const evil = "\x1b]0;title\a\u009b2J\r\u202e"
	var all client.Reply
	for _, kind := range []client.Kind{client.Status, client.Failure, client.Bulk, client.Verbatim, client.Integer, client.Double} {
		all.Kind, all.Items = client.Map, append(all.Items, client.Reply{Kind: kind, Text: evil})
	}
	for _, f := range []format{humanFormat, rawFormat, jsonFormat} {
		if shown := (&printer{format: f, terminal: true}).render(all); bytes.ContainsAny(shown, "\x1b\a\u009b\r") {
			t.Errorf("format %d shows %q", f, shown)
		}
	}
}

func TestASessionOutlastsItsConnectionButATransactionDoesNot(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		admin := redistest.Dial(t, addr)
		admin.Do("ACL", "SETUSER", "ada", "on", ">secret", "+@all", "~*", "&*")
		s, out := open(t, addr, Command{})
		do := func(lines ...string) {
			for _, line := range lines {
				if err := s.run(strings.Fields(line)); err != nil {
					fmt.Fprintln(out, err)
				}
			}
		}
		disconnect := func() {
			admin.Do("CLIENT", "KILL", "USER", "ada")
			for range s.line.replies {
			}
			out.Reset()
		}
		do("AUTH ada secret", "HELLO 3", "MULTI", "SELECT 2", "EXEC", "UNSUBSCRIBE a b", "SET k v")
		disconnect()
		do("ACL WHOAMI", "GET k", "MULTI")
		expect(t, out.String(), "ada\nv\nOK\n")
		if info := admin.Do("CLIENT", "LIST").Text; !strings.Contains(info, "resp=3") {
			t.Errorf("no client speaks RESP3: %s", info)
		}
		disconnect()
		do("SET k half", "GET k")
		expect(t, out.String(), "not sent: the connection was lost, and with it the MULTI or WATCH\nv\n")
	})
}

func TestRedirectsAreFollowedOnRequest(t *testing.T) {
	t.Parallel()
	addrs := redistest.StartRedisCluster(t)
	expect(t, pipe(t, addrs[0], Command{}, "GET a"), "line 1: MOVED 15495 "+addrs[1]+"\nerror: 1 of 1 commands failed\n")
	from, to := redistest.Dial(t, addrs[0]), redistest.Dial(t, addrs[1])
	to.Do("CLUSTER", "SETSLOT", "3300", "IMPORTING", from.Do("CLUSTER", "MYID").Text)
	from.Do("CLUSTER", "SETSLOT", "3300", "MIGRATING", to.Do("CLUSTER", "MYID").Text)
	expect(t, pipe(t, addrs[0], Command{Cluster: true}, "SET a 1\nSET b 2\nGET a\nGET b\nDBSIZE"), "OK\nOK\n1\n2\n2\n")
}

func TestHintsAndCompletionsComeFromTheServer(t *testing.T) {
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		s, _ := open(t, addr, Command{})
		docs, err := s.ask("COMMAND", "DOCS")
		if err != nil {
			t.Fatal(err)
		}
		m := parseManual(docs)
		for line, want := range map[string]string{
			"hset":                "key field value [field value ...]",
			`HSET "a b`:           "field value [field value ...]",
			"hset k f v g ":       "value [field value ...]",
			"expire k 5 ":         "[NX | XX | GT | LT]",
			"expire k 5 n":        "[NX | XX | GT | LT]",
			"expire k 5 nx":       "",
			"scan 0 count ":       "count [MATCH pattern] [TYPE type]",
			"scan 0 count 5 type": "type [MATCH pattern]",
			"lmove a b ":          "<LEFT | RIGHT> <LEFT | RIGHT>",
			"object encoding ":    "key",
			"nonsense ":           "",
		} {
			expect(t, line+": "+m.hint(line), line+": "+want)
		}
		for line, want := range map[string]string{
			"hgeta": "hgetall", "CONFIG RE": "RESETSTAT REWRITE", "help xg": "xgroup", "scan 0 count 5 ": "match type", "lmove a b L": "LEFT", "get ": "",
		} {
			var words []string
			for described := m.complete(line); len(described) > 0; described = described[2:] {
				words = append(words, described[0])
			}
			expect(t, strings.Join(words, " "), want)
		}
	})
}

func TestHistoryIsPrivateAndHoldsNoPassword(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	if err := os.WriteFile(path, []byte(strings.Repeat("PING\n", 3*historySize)), 0o644); err != nil {
		t.Fatal(err)
	}
	h, err := openHistory(path)
	if err != nil {
		t.Fatal(err)
	}
	const kept = "GET author\nCONFIG GET requirepass\n"
	if _, err := h.Write(kept + `auth hunter2
"AUTH" ada hunter2
AUTH "hunter2
HELLO 3 Auth ada hunter2
MIGRATE host 1 k 0 5 AUTH2 ada hunter2
acl setuser ada >hunter2
CONFIG SET maxmemory 1 requirepass hunter2
config set "masterauth" hunter2
 SET token hunter2`); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	expect(t, string(text), strings.Repeat("PING\n", historySize)+kept)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || h.Len() != historySize+2 {
		t.Errorf("mode %v, %d lines, %v", info.Mode(), h.Len(), err)
	}
}

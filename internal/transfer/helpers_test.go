package transfer

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/redistest"
)

func at(t testing.TB, addr string) client.Options {
	t.Helper()
	options, err := client.Options{}.At(addr)
	if err != nil {
		t.Fatal(err)
	}
	return options
}

// startRedis starts one that does not wait for more replicas before a SYNC.
func startRedis(t *testing.T, args ...string) string {
	return redistest.StartRedis(t, append(args, "--repl-diskless-sync-delay", "0")...)
}

// export returns the file's path and what was said.
func export(t *testing.T, addr string, e Export) (path, said string) {
	t.Helper()
	e.File, e.Host, e.Port = filepath.Join(t.TempDir(), e.File), at(t, addr).Host, at(t, addr).Port
	var stderr bytes.Buffer
	if err := e.Validate(); err != nil {
		t.Fatal(err)
	}
	if err := e.run(t.Context(), nil, &stderr); err != nil {
		t.Fatalf("%v, after: %s", err, &stderr)
	}
	return e.File, stderr.String()
}

// load returns all that an import says, with its error last. Without a file it reads text.
func load(t *testing.T, addr string, i Import, text string) string {
	t.Helper()
	if i.Host, i.Port = at(t, addr).Host, at(t, addr).Port; i.File == "" {
		i.File = standardStream
	}
	var stderr bytes.Buffer
	if err := i.run(t.Context(), strings.NewReader(text), &stderr); err != nil {
		fmt.Fprintln(&stderr, "error:", err)
	}
	return stderr.String()
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%.2000s\nwant:\n%.2000s", got, want)
	}
}

func expectParts(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, got)
		}
	}
}

func must(t *testing.T, c *redistest.Conn, args ...string) redistest.Reply {
	t.Helper()
	reply := c.Do(args...)
	if reply.IsError() {
		t.Fatalf("%.200q: %v", args, reply)
	}
	return reply
}

const (
	library = "#!lua name=greetings\nredis.register_function('hello', function() return 'hi' end)"
	future  = "4102444800123"
	binary  = "\x00\xff\x1b[2J\r\n\"\\"
	large   = pieceElements + 1000
)

// numbered returns args followed by n groups made from the formats.
func numbered(args []string, n int, formats ...string) []string {
	for i := range n {
		for _, format := range formats {
			args = append(args, fmt.Sprintf(format, i*7919%n))
		}
	}
	return args
}

// fill gives a server every type, small and large, using only what Valkey has too.
func fill(t *testing.T, addr string) {
	c := redistest.Dial(t, addr)
	for _, args := range [][]string{
		{"FUNCTION", "LOAD", library},
		{"SET", "plain", "héllo \u009b \u2028 😀"}, {"SET", binary, binary}, {"SET", "", ""}, {"SET", "number", "-12345"},
		{"SET", "long", strings.Repeat("abc", 200_000), "PXAT", future}, {"SET", "eternal", "x", "PXAT", "9000000000000000000"},
		{"RPUSH", "list", "a", "a", binary, "7"}, {"SADD", "integers", "1", "70000"}, {"SADD", "set", "a", binary},
		{"ZADD", "zset", "-inf", "low", "0.1", binary, "1e300", "far", "inf", "high"}, {"PEXPIREAT", "zset", future},
		{"HSET", "hash", "z", "1", "a", binary, "m", ""}, {"HSET", "lookalike", "base64", "AA=="},
		{"HSET", "dated", "z", "1", binary, "2", "m", "3"}, {"HPEXPIREAT", "dated", future, "FIELDS", "1", "m"},
		numbered([]string{"RPUSH", "large list"}, large, "%d"), numbered([]string{"SADD", "large set"}, large, "m%d"),
		numbered([]string{"ZADD", "large zset"}, large, "%d.5", "m%d"), numbered([]string{"HSET", "large hash"}, large, "f%d", "v%d"),
		{"HPEXPIREAT", "large hash", future, "FIELDS", "2", "f7", "f9000"}, {"PEXPIREAT", "large hash", future},
		{"XADD", "stream", "1-1", "f", "v", "f", "again"}, {"XADD", "stream", "2-0", binary, binary}, {"XADD", "stream", "3-0", "f", "v"},
		{"XGROUP", "CREATE", "stream", binary, "0"}, {"XREADGROUP", "GROUP", binary, "ada", "COUNT", "2", "STREAMS", "stream", ">"},
		{"XGROUP", "CREATECONSUMER", "stream", binary, "idle"}, {"XDEL", "stream", "2-0"}, {"XGROUP", "CREATE", "empty stream", "g", "$", "MKSTREAM"},
		{"EVAL", "for i = 1, 3000 do redis.call('XADD', KEYS[1], i, 'n', string.rep(i, 30)) end", "1", "large stream"},
		{"SELECT", "3"}, {"SET", "plain", "elsewhere"},
	} {
		must(t, c, args...)
	}
}

// contents describes all that a server holds, by key. With ordered, that
// includes the order of hash fields.
func contents(t *testing.T, addr string, ordered bool) map[string]string {
	c := redistest.Dial(t, addr)
	all := map[string]string{"functions": fmt.Sprint(strings.Contains(c.Do("FUNCTION", "LIST", "WITHCODE").Raw, library))}
	for db := range 4 {
		must(t, c, "SELECT", strconv.Itoa(db))
		for _, key := range c.Do("KEYS", "*").Strings() {
			all[fmt.Sprint(db, " ", key)] = c.Do("PEXPIRETIME", key).Text + describeValue(t, c, key, ordered)
		}
	}
	return all
}

func describeValue(t *testing.T, c *redistest.Conn, key string, ordered bool) string {
	switch c.Do("TYPE", key).Text {
	case "list":
		return c.Do("LRANGE", key, "0", "-1").Raw
	case "set":
		return fmt.Sprintf("%q", slices.Sorted(slices.Values(c.Do("SMEMBERS", key).Strings())))
	case "zset":
		return c.Do("ZRANGE", key, "0", "-1", "WITHSCORES").Raw
	case "hash":
		fields := c.Do("HKEYS", key).Strings()
		if slices.Sort(fields); ordered {
			fields = must(t, c, "HPAGE", key, "LIMIT", strconv.Itoa(len(fields)), "NOVALUES").Items[2].Strings()
		}
		return fmt.Sprintf("%q", fields) + c.Do(append([]string{"HMGET", key}, fields...)...).Raw +
			c.Do(append([]string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(fields))}, fields...)...).Raw
	case "stream":
		return describeStream(must(t, c, "XINFO", "STREAM", key, "FULL", "COUNT", "0"))
	}
	return c.Do("GET", key).Raw
}

// describeStream leaves out what depends on the layout, or is Redis's alone.
func describeStream(r redistest.Reply) string {
	var items []string
	for i := 0; i < len(r.Items); i++ {
		name := r.Items[i].Text
		if strings.HasPrefix(name, "radix-") || strings.HasPrefix(name, "idmp-") || strings.Contains(name, "ids-") || name == "nacked-count" {
			i++
		} else {
			items = append(items, describeStream(r.Items[i]))
		}
	}
	return r.Text + "(" + strings.Join(items, " ") + ")"
}

func expectSame(t *testing.T, got, want map[string]string) {
	t.Helper()
	for key := range want {
		if got[key] != want[key] {
			t.Errorf("%q: got %.900q, want %.900q", key, got[key], want[key])
		}
	}
	if len(got) != len(want) {
		t.Errorf("got %d keys, want %d", len(got), len(want))
	}
}

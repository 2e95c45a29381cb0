package interop_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

// samples are the values that every round trip carries: files of each kind,
// DUMP and MIGRATE, in both directions. To cover a new type, add a line here and
// one to readers. Commands are split at semicolons and spaces; $ is the key.
var samples = map[string]string{
	"text":           "SET $ hello",
	"empty":          "SET $ ",
	"":               "SET $ nameless",
	"12345":          "SET $ -128",
	"int16":          "SET $ -32768",
	"int32":          "SET $ 2147483647",
	"int64":          "SET $ -9223372036854775808",
	"not an integer": "SET $ 007",
	"binary\x00\r\n": "SET $ \x00\xff\r\n",
	"compressible":   "SET $ " + strings.Repeat("abc", 200_000),
	"incompressible": "SET $ " + noise(300_000),
	"deadline":       "SET $ v PXAT 4102444800123",
	"empty stream":   "XGROUP CREATE $ g 0 MKSTREAM",
	"short stream": "XADD $ 1-7 a  b 007;XADD $ 2-0 c" + " " + sized(5000) + ";XADD $ 18446744073709551615-1 n -70000 m 4096" +
		";XGROUP CREATE $ g 0;XREADGROUP GROUP g ann COUNT 2 STREAMS $ >;XACK $ g 1-7;XDEL $ 1-7",
	"long stream": "XGROUP CREATE $ g 0 MKSTREAM;XADD $ 4-0 item" + series(900, "%d;XADD $ 5-* item") + " last" +
		";XTRIM $ MAXLEN ~ 750 LIMIT 500;XREADGROUP GROUP g ann COUNT 400 STREAMS $ >;XREADGROUP GROUP g 7 COUNT 9 STREAMS $ >",
	"short list":        "RPUSH $ a  a " + integers,
	"long list":         "RPUSH $" + series(9000, "item-%d"),
	"list of sizes":     "RPUSH $ " + sized(63, 64, 125, 126, 4095, 4096, 16377, 16378, 16379, 70_000),
	"list deadline":     "RPUSH $ a;PEXPIREAT $ 4102444800456",
	"intset16":          "SADD $ 1 -2 300",
	"intset32":          "SADD $ 1 -70000",
	"intset64":          "SADD $ " + integers,
	"small set":         "SADD $ b a 1",
	"large set":         "SADD $" + series(5000, "m%d"),
	"large integer set": "SADD $" + series(600, "%d"),
	"small hash":        "HSET $ z 1 a  m text 5 " + sized(60),
	"wide hash":         "HSET $ z " + sized(500) + " a 1",
	"large hash":        "HSET $" + series(5000, "f%d v%[1]d") + ";PEXPIREAT $ 4102444800789",
	"small sorted set":  "ZADD $ " + scores,
	"large sorted set":  "ZADD $ " + scores + series(5000, "%d.25 m%[1]d"),
}

const (
	integers = "0 127 128 -1 4095 -4096 4096 32767 -32769 8388607 -8388609 2147483648 -9223372036854775808"
	scores   = "-inf low inf high 0 zero 0.1 tenth 5e-324 least 1.7976931348623157e308 most 3 b 3 a 1e17 7"
	library  = "#!lua name=sample\nredis.register_function('greet', function() return 'hello' end)"
)

// readers give the commands that show all of a value. A reply is sorted in
// groups of the given size, if its order is open.
var readers = map[string]struct {
	commands  string
	unordered int
}{
	"string": {commands: "GET $"},
	"stream": {commands: "XRANGE $ - +;XINFO GROUPS $;XPENDING $ g"},
	"list":   {commands: "LRANGE $ 0 -1"},
	"set":    {"SMEMBERS $", 1},
	"hash":   {"HGETALL $", 2},
	"zset":   {commands: "ZRANGE $ 0 -1 WITHSCORES"},
}

func series(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, " "+format, i*7919%n)
	}
	return b.String()
}

func sized(lengths ...int) string {
	var texts []string
	for _, n := range lengths {
		texts = append(texts, strings.Repeat("x", n))
	}
	return strings.Join(texts, " ")
}

func noise(n int) string {
	b, random := make([]byte, n), rand.New(rand.NewPCG(1, 1))
	for i := range b {
		b[i] = byte('A' + random.IntN(190))
	}
	return string(b)
}

// run sends commands in the notation of samples, none of which may fail.
func run(t testing.TB, c *redistest.Conn, key, commands string) (replies []redistest.Reply) {
	t.Helper()
	for command := range strings.SplitSeq(commands, ";") {
		args := strings.Split(command, " ")
		if i := slices.Index(args, "$"); i >= 0 {
			args[i] = key
		}
		replies = append(replies, must(t, c, args...))
	}
	return replies
}

func must(t testing.TB, c *redistest.Conn, args ...string) redistest.Reply {
	t.Helper()
	reply := c.Do(args...)
	if reply.IsError() {
		t.Fatalf("%.40q: %s", args[:min(len(args), 4)], reply)
	}
	return reply
}

func addSamples(t *testing.T, c *redistest.Conn) {
	t.Helper()
	for key, commands := range samples {
		run(t, c, key, commands)
	}
}

// fill adds the samples, and what only files carry.
func fill(t *testing.T, c *redistest.Conn) {
	t.Helper()
	addSamples(t, c)
	run(t, c, "text", "SELECT 3;SET $ other;SELECT 15;SADD $ last;SELECT 0")
	must(t, c, "FUNCTION", "LOAD", library)
}

// describe renders a value, with the order of a hash's fields if that is wanted.
func describe(t *testing.T, c *redistest.Conn, key string, ordered bool) string {
	t.Helper()
	kind := c.Do("TYPE", key).Text
	reader, known := readers[kind]
	if !known {
		return kind
	}
	lines := []string{kind}
	for _, reply := range run(t, c, key, reader.commands) {
		if reader.unordered == 0 || ordered && kind == "hash" {
			lines = append(lines, reply.Raw)
			continue
		}
		var groups []string
		for group := range slices.Chunk(reply.Strings(), reader.unordered) {
			groups = append(groups, fmt.Sprintf("%q", group))
		}
		lines = append(lines, slices.Sorted(slices.Values(groups))...)
	}
	return strings.Join(lines, " ")
}

// contents renders all that a server holds. Only small hashes have an order in Redis.
func contents(t *testing.T, c *redistest.Conn) map[string]string {
	t.Helper()
	all := map[string]string{"functions": c.Do("FCALL", "greet", "0").String()}
	for db := 15; db >= 0; db-- {
		must(t, c, "SELECT", strconv.Itoa(db))
		for _, key := range c.Do("KEYS", "*").Strings() {
			all[fmt.Sprintf("%d %q", db, key)] = c.Do("PEXPIRETIME", key).Text + " " + describe(t, c, key, strings.HasPrefix(key, "small"))
		}
	}
	return all
}

func expectContents(t *testing.T, c *redistest.Conn, want map[string]string) {
	t.Helper()
	got := contents(t, c)
	names := maps.Clone(got)
	maps.Copy(names, want)
	for name := range names {
		if got[name] != want[name] {
			t.Errorf("%s:\n got %.300q\nwant %.300q", name, got[name], want[name])
		}
	}
}

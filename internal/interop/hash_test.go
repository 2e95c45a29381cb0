package interop_test

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

// datedSamples are apart from the other samples because they need a later version.
var datedSamples = map[string]string{
	"narrow": "HSET $ z 1 a 2 m 3;HPEXPIREAT $ 4102444800005 FIELDS 1 z;HPEXPIREAT $ 4102444800001 FIELDS 1 m",
	"wide":   "HSET $ z " + sized(500) + " a 1;HPEXPIREAT $ 70368744177663 FIELDS 1 a;PEXPIREAT $ 4102444800789",
	"large": "HSET $" + series(5000, "f%d v%[1]d") + ";HPEXPIREAT $ 4102444800000 FIELDS 900" + series(900, "f%d") +
		";HPEXPIREAT $ 9102444800000 FIELDS 70" + series(70, "f%d"),
}

func addDatedSamples(t *testing.T, c *redistest.Conn) {
	t.Helper()
	for key, commands := range datedSamples {
		run(t, c, key, commands)
	}
}

func expectDatedSamples(t *testing.T, got, want *redistest.Conn) {
	t.Helper()
	expectContents(t, got, contents(t, want))
	for key := range datedSamples {
		fields := want.Do("HKEYS", key).Strings()
		ask := slices.Concat([]string{"HPEXPIRETIME", key, "FIELDS", strconv.Itoa(len(fields))}, fields)
		if must(t, got, ask...).Raw != must(t, want, ask...).Raw {
			t.Errorf("the deadlines in %q differ", key)
		}
	}
}

func copyDatedSamples(t *testing.T, from, to *redistest.Conn) {
	t.Helper()
	for key := range datedSamples {
		deadline := strings.Replace(from.Do("PEXPIRETIME", key).Text, "-1", "0", 1)
		must(t, to, "RESTORE", key, deadline, from.Do("DUMP", key).Text, "ABSTTL", "REPLACE")
	}
}

func TestFieldDeadlinesAreImported(t *testing.T) {
	withEachPeer(t, func(t *testing.T, start peer) {
		dir := t.TempDir()
		c := start.dial(t, "--dir", dir, "--appendonly", "yes", "--appendfsync", unhindered)
		addDatedSamples(t, c)
		expectDatedSamples(t, startRiffle(t, copyOf(t, dir)).Conn, c)
		must(t, c, "SAVE")
		r := startRiffle(t, dirWith(t, "dump.rdb", readFile(t, dir, "dump.rdb")))
		expectDatedSamples(t, r.Conn, c)
		must(t, r.Conn, "FLUSHALL")
		copyDatedSamples(t, c, r.Conn)
		expectDatedSamples(t, r.Conn, c)
	})
}

func TestFieldDeadlinesAreExported(t *testing.T) {
	withEachPeer(t, func(t *testing.T, start peer) {
		dialect, header := "redis", "REDIS0012"
		if strings.Contains(start.dial(t).Do("INFO", "server").Text, "valkey_version") {
			dialect, header = "valkey", "VALKEY080"
		}
		dir := t.TempDir()
		r := startRiffle(t, dir, "--rdb-dialect", dialect)
		addDatedSamples(t, r.Conn)
		run(t, r.Conn, "stream", samples["short stream"]+";SAVE")
		file := readFile(t, dir, "dump.rdb")
		expectMention(t, file[:9], header)
		c := start.dial(t, "--dir", dirWith(t, "dump.rdb", file))
		expectDatedSamples(t, c, r.Conn)
		must(t, c, append([]string{"DEL"}, slices.Collect(maps.Keys(datedSamples))...)...)
		copyDatedSamples(t, r.Conn, c)
		expectDatedSamples(t, c, r.Conn)
	})
}

func TestHashesThatOnceHadDeadlinesAreExportedPlainly(t *testing.T) {
	withEachPeer(t, func(t *testing.T, start peer) {
		dir := t.TempDir()
		r, c := startRiffle(t, dir), start.dial(t)
		run(t, r.Conn, "h", "HSETEX $ EX 9999 FIELDS 1 f v;HPERSIST $ FIELDS 1 f;SAVE")
		expectMention(t, readFile(t, dir, "dump.rdb")[:9], "REDIS0011")
		must(t, c, "RESTORE", "h", "0", r.Do("DUMP", "h").Text)
		expectContents(t, c, contents(t, r.Conn))
	})
}

// No released server writes types 22 and 23, but Redis still reads them.
func TestRareFieldDeadlinesMeanWhatTheyDoToRedis(t *testing.T) {
	t.Parallel()
	const year2100, footer = "\x00\xd8\xc3\x2c\xbb\x03\x00\x00", "\x0c\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	r, c := startRiffle(t, t.TempDir()), peer(redistest.StartRedis).dial(t)
	for _, body := range []string{
		"\x16\x02\x81\x00\x00\x03\xbb\x2c\xc3\xd8\x00\x01a\x01v\x00\x01b\x01w",
		"\x17\x1f\x1f\x00\x00\x00\x06\x00\x81a\x02\x81v\x02\xf4" + year2100 + "\x09\x81b\x02\x81w\x02\x00\x01\xff",
	} {
		var replies [2]string
		for i, conn := range []*redistest.Conn{r.Conn, c} {
			must(t, conn, "RESTORE", "h", "0", body+footer, "REPLACE")
			replies[i] = describe(t, conn, "h", false) + conn.Do("HPEXPIRETIME", "h", "FIELDS", "2", "a", "b").String()
		}
		expectMention(t, replies[0], replies[1], "4102444800000")
	}
}

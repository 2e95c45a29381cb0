package interop_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

func TestImportRDB(t *testing.T) {
	withEachPeer(t, func(t *testing.T, start peer) {
		for _, settings := range []string{
			"--list-compress-depth 1 --maxmemory-policy allkeys-lru",
			"--rdbcompression no --rdbchecksum no --maxmemory-policy allkeys-lfu --hash-max-listpack-entries 9999 --zset-max-listpack-entries 9999",
		} {
			dir := t.TempDir()
			c := start.dial(t, append(strings.Fields(settings), "--dir", dir)...)
			fill(t, c)
			must(t, c, "SAVE")
			file := readFile(t, dir, "dump.rdb")
			r := startRiffle(t, dir)
			expectContents(t, r.Conn, contents(t, c))
			if readFile(t, dir, "dump.rdb") != file {
				t.Error("the import changed the file")
			}
		}
	})
}

func TestExportRDB(t *testing.T) {
	withEachPeer(t, func(t *testing.T, start peer) {
		for _, compression := range []string{"yes", "no"} {
			dir := t.TempDir()
			r := startRiffle(t, dir, "--rdbcompression", compression)
			fill(t, r.Conn)
			must(t, r.Conn, "SAVE")
			file := readFile(t, dir, "dump.rdb")
			expectMention(t, file[:9], "REDIS0011")
			c := start.dial(t, "--dir", dirWith(t, "dump.rdb", file), "--hash-max-listpack-entries", "9999")
			expectContents(t, c, contents(t, r.Conn))

			added := strings.Fields(series(5000, "f%d"))
			again := startRiffle(t, dirWith(t, "dump.rdb", file))
			must(t, c, "RESTORE", "imported", "0", again.Do("DUMP", "large hash").Text)
			for _, key := range []string{"large hash", "imported"} {
				if !slices.Equal(c.Do("HKEYS", key).Strings(), added) {
					t.Errorf("the fields of %q are out of order", key)
				}
			}
		}
	})
}

// A snapshot holds the pieces of values that are being written in any order.
func TestExportUnderWrites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := startRiffle(t, dir, "--appendonly", "no")
	const size = 60_000
	run(t, r.Conn, "", "RPUSH list"+series(size, "%d")+";HSET hash"+series(size, "%d v")+";BGSAVE")
	for strings.Contains(r.Do("INFO", "persistence").Text, "rdb_bgsave_in_progress:1") {
		run(t, r.Conn, "", "LMOVE list list RIGHT LEFT;HSET hash 7 v")
	}
	c := peer(redistest.StartRedis).dial(t, "--dir", copyOf(t, dir), "--hash-max-listpack-entries", "0")
	want, list := strings.Fields(series(size, "%d")), c.Do("LRANGE", "list", "0", "-1").Strings()
	if turn := max(slices.Index(list, want[0]), 0); !slices.Equal(slices.Concat(list[turn:], list[:turn]), want) {
		t.Error("the list is not a rotation of what was pushed")
	}
	if describe(t, c, "hash", false) != describe(t, r.Conn, "hash", false) {
		t.Error("the hash has changed")
	}
}

// unhindered is the appendfsync under which a reply means that the AOF has the
// write. Under everysec, Redis puts writing off while a sync is slow.
const unhindered = "no"

func TestImportAOF(t *testing.T) {
	withEachPeer(t, func(t *testing.T, start peer) {
		for _, preamble := range []string{"yes", "no"} {
			dir := t.TempDir()
			c := start.dial(t, "--dir", dir, "--appendonly", "yes", "--appendfsync", unhindered, "--aof-use-rdb-preamble", preamble, "--aof-timestamp-enabled", "yes")
			fill(t, c)
			must(t, c, "BGREWRITEAOF")
			redistest.Eventually(t, "the rewrite to end", func() bool { return c.InfoInt("aof_rewrite_in_progress") == 0 })
			run(t, c, "", "SELECT 1")
			addSamples(t, c)
			run(t, c, "k", "MULTI;INCR $;SELECT 2;SETEX $ 9999 v;EXEC;SADD s a b c;SPOP s;INCRBYFLOAT f 0.1;SET gone v;PEXPIRE gone -1;SWAPDB 2 4")
			must(t, c, "EVAL", "redis.call('rpush', 'l', 1, 2) redis.call('expire', 'l', 9999)", "0")
			must(t, c, "RESTORE", "restored", "99999", c.Do("DUMP", "l").Text)
			want := contents(t, c)
			expectContents(t, startRiffle(t, copyOf(t, dir)).Conn, want)

			parts, err := filepath.Glob(filepath.Join(dir, "appendonlydir", "*.2.*"))
			check(t, err)
			single := readFile(t, parts[0]) + readFile(t, parts[1])
			expectContents(t, startRiffle(t, dirWith(t, "appendonly.aof", single)).Conn, want)
		}
	})
}

func aof(commands ...string) (text string) {
	for _, command := range commands {
		text += redistest.Encode(strings.Fields(command)...)
	}
	return text
}

func TestUnfinishedAOFIsReported(t *testing.T) {
	t.Parallel()
	whole, block := "#TS:1700000000\r\n"+aof("SET k 1"), aof("MULTI", "INCR k", "INCR k", "EXEC")
	for _, tail := range []string{"*", "#TS:17", aof("INCR k")[:18], aof("MULTI", "INCR k"), block[:len(block)-1]} {
		r := startRiffle(t, dirWith(t, "appendonly.aof", whole+tail))
		expectMention(t, r.Do("GET", "k").String(), `"1"`)
		expectMention(t, r.log, fmt.Sprintf("the %d bytes from offset %d were left out", len(tail), len(whole)))
		_, err := tryRiffle(t, dirWith(t, "appendonly.aof", whole+tail), "--aof-load-truncated", "no")
		expectMention(t, fmt.Sprint(err), "set aof-load-truncated yes")
	}
}

func TestAOFIsReplayedBeforeAnythingExpires(t *testing.T) {
	t.Parallel()
	r := startRiffle(t, dirWith(t, "appendonly.aof",
		aof("SET kept 1 PXAT 1000", "INCR kept", "PERSIST kept", "SET gone 1 PXAT 1000", "INCR gone", "SETEX relative 9999 3")))
	expectMention(t, r.Do("MGET", "kept", "gone", "relative").String(), `["2", (nil), "3"]`)
}

func TestTimesThatToolsWriteCountFromTheImport(t *testing.T) {
	t.Parallel()
	r := startRiffle(t, dirWith(t, "appendonly.aof", aof(
		"HSET h a 1 b 2 c 3", "HEXPIRE h 9999 FIELDS 1 a", "HPEXPIRE h 9999999 FIELDS 1 b", "HGETEX h EX 9999 FIELDS 1 c",
		"HSETEX h PX 9999999 FIELDS 1 d 4", "XADD s MAXLEN 9 * f v",
		// These only look alike, and must not find their keys expired.
		"HSETEX kept PXAT 1000 FIELDS 1 ex px", "HPERSIST kept FIELDS 1 ex",
		"XADD old 1-1 f v", "PEXPIREAT old 1000", "XADD old 1-2 f *", "PERSIST old")))
	expectMention(t, r.Do("HMGET", "h", "a", "b", "c", "d").String(), `["1", "2", "3", "4"]`)
	expectMention(t, r.Do("XLEN", "old").String()+r.Do("HLEN", "kept").String(), "(integer) 2(integer) 1")
	if recent := r.Do("XRANGE", "s", "1700000000000", "+"); len(recent.Items) != 1 {
		t.Errorf("the entry is %s", r.Do("XRANGE", "s", "-", "+"))
	}
}

const smallRDB = "REDIS0011\x00\x01k\x01v\xff\x00\x00\x00\x00\x00\x00\x00\x00"

func TestOnlyWhatIsNotDataMayFollowAnRDBFile(t *testing.T) {
	t.Parallel()
	mark := strings.Repeat("5e", 20) // As redis-cli --rdb - leaves it.
	for _, tail := range []string{mark, "\n", strings.Repeat("\x00", 500)} {
		r := startRiffle(t, dirWith(t, "dump.rdb", smallRDB+tail))
		expectMention(t, r.Do("GET", "k").String()+r.log, `"v"`, "were left out")
	}
	for _, tail := range []string{smallRDB, mark + smallRDB, aof("SET k w"), "#TS:1700000000\r\n" + aof("SET k w")} {
		_, err := tryRiffle(t, dirWith(t, "dump.rdb", smallRDB+tail))
		expectMention(t, fmt.Sprint(err), "dump.rdb", fmt.Sprint("offset ", len(smallRDB)), "more follows")
	}
}

func TestBadFilesStopTheImport(t *testing.T) {
	t.Parallel()
	const manifest, one, two = "appendonlydir/appendonly.aof.manifest", "appendonlydir/1", "appendonlydir/2"
	const both, end = "file 1 seq 1 type i\nfile 2 seq 2 type i\n", "\xff\x00\x00\x00\x00\x00\x00\x00\x00"
	for want, files := range map[string][]string{
		"not an RDB file":          {"dump.rdb", "plain text"},
		"unknown RDB version":      {"dump.rdb", "REDIS0015" + end},
		"checksum mismatch":        {"dump.rdb", "REDIS0011\xffchecksum"},
		"cut short":                {"dump.rdb", "REDIS0011\x00\x01k\x01v"},
		"the key occurs twice":     {"dump.rdb", "REDIS0011\x00\x01k\x01v\x01\x01k\x01\x01v" + end},
		"set databases to 17":      {"dump.rdb", "REDIS0011\xfe\x10\x00\x01k\x01v" + end},
		`key "bloom": Riffle does`: {"dump.rdb", "REDIS0011\x07\x05bloom" + end},
		"expected a command":       {"appendonly.aof", aof("SET k v") + "junk" + aof("SET k w")},
		"BF.ADD":                   {"appendonly.aof", aof("BF.ADD bloom v")},
		"is not the last":          {manifest, both, one, aof("SET k v") + "*3", two, ""},
		filepath.FromSlash(two):    {manifest, both, one, ""},
		"manifest is missing":      {"appendonlydir/appendonly.aof.1.base.rdb", smallRDB},
		"1.rdb: the file is empty": {manifest, "file 1.rdb seq 1 type b\n", one + ".rdb", ""},
		"lists no files":           {manifest, "", one, aof("SET k v")},
	} {
		_, err := tryRiffle(t, dirWith(t, files...))
		expectMention(t, fmt.Sprint(err), want)
	}
}

// Whatever Riffle lacks, it must name the key. What it has, it must load.
func TestNothingIsDroppedSilently(t *testing.T) {
	withEachPeer(t, func(t *testing.T, start peer) {
		dir := t.TempDir()
		c := start.dial(t, "--dir", dir)
		for _, commands := range []string{
			"ARSET $ 0 v",
			"HSET $ f v;HPEXPIREAT $ 4102444800000 FIELDS 1 f",
			"HSET $ f " + sized(99) + ";HPEXPIREAT $ 4102444800000 FIELDS 1 f",
		} {
			name := strings.Fields(commands[strings.LastIndex(commands, ";")+1:])[0]
			if c.Do("COMMAND", "INFO", name).Items[0].IsNil() {
				continue
			}
			run(t, c, "rare", "FLUSHALL;"+commands+";SAVE")
			if r, err := tryRiffle(t, copyOf(t, dir)); err != nil {
				expectMention(t, err.Error(), "dump.rdb", `key "rare": Riffle does not support`)
			} else if expectContents(t, r.Conn, contents(t, c)); r.Do("COMMAND", "INFO", name).Items[0].IsNil() {
				t.Errorf("what %s made was imported, though Riffle lacks the command", name)
			}
		}
	})
}

func TestHashesThatOnceHadDeadlinesLoad(t *testing.T) {
	withEachPeer(t, func(t *testing.T, start peer) {
		dir := t.TempDir()
		c := start.dial(t, "--dir", dir)
		for key, value := range map[string]string{"narrow": "v", "wide": sized(99)} {
			run(t, c, key, "HSET $ f "+value+" g 1;HEXPIRE $ 9999 FIELDS 1 f;HPERSIST $ FIELDS 1 f")
		}
		must(t, c, "SAVE")
		expectContents(t, startRiffle(t, dir).Conn, contents(t, c))
	})
}

package transfer

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

const everything = "21 keys and 1 function library"

func TestEverythingSurvivesTheRoundTrip(t *testing.T) {
	riffle := func(t *testing.T) string { return servertest.Start(t).Addr }
	redis := func(t *testing.T) string { return startRedis(t) }
	valkey := func(t *testing.T) string { return redistest.StartValkey(t, "--repl-diskless-sync-delay", "0") }
	for name, c := range map[string]struct {
		from, to      func(*testing.T) string
		scan, ordered bool
	}{
		"Riffle to Riffle": {from: riffle, to: riffle, ordered: true},
		"Riffle to Redis":  {from: riffle, to: redis, scan: true},
		"Redis to Valkey":  {from: redis, to: valkey},
		"Valkey to Redis":  {from: valkey, to: redis, scan: true},
		"Valkey to Riffle": {from: valkey, to: riffle},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			from, to := c.from(t), c.to(t)
			fill(t, from)
			want := contents(t, from, c.ordered)
			for _, file := range []string{"data.rdb", "data.jsonl"} {
				path, said := export(t, from, Export{File: file, Scan: c.scan})
				expectParts(t, said, "Exported "+everything, map[bool]string{false: "as of one instant", true: "not of one instant"}[c.scan])
				expect(t, load(t, to, Import{File: path}, ""), "Imported "+everything+".\n")
				expectSame(t, contents(t, to, c.ordered), want)
				expect(t, load(t, to, Import{File: path}, ""), "Imported 0 keys.\nLeft out "+everything+": already there (--replace overwrites).\n")
				expect(t, load(t, to, Import{File: path, Replace: true}, ""), "Imported "+everything+".\n")
				expectSame(t, contents(t, to, c.ordered), want)
				must(t, redistest.Dial(t, to), "FLUSHALL")
				must(t, redistest.Dial(t, to), "FUNCTION", "FLUSH")
			}
		})
	}
}

func TestRedisStartsFromAnExportedFile(t *testing.T) {
	t.Parallel()
	from := startRedis(t)
	fill(t, from)
	path, _ := export(t, from, Export{File: "data.rdb"})
	to := redistest.StartRedis(t, "--dir", filepath.Dir(path), "--dbfilename", "data.rdb")
	expectSame(t, contents(t, to, false), contents(t, from, false))

	// Without its newer types, the file is of the version that Valkey reads.
	path, _ = export(t, from, Export{File: "data.rdb", Match: new("*set")})
	if out, err := exec.Command(redistest.Program(t, "redis-check-rdb"), path).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	expect(t, readFile(t, path)[:9], "REDIS0011")
}

func TestStreamsKeepReceiptsAndEntriesThatWereGivenBack(t *testing.T) {
	t.Parallel()
	from, to := startRedis(t), servertest.Start(t).Addr
	c, d := redistest.Dial(t, from), redistest.Dial(t, to)
	must(t, c, "XGROUP", "CREATE", "s", "g", "$", "MKSTREAM")
	must(t, c, "XCFGSET", "s", "IDMP-DURATION", "5000")
	id := must(t, c, "XADD", "s", "IDMP", "producer", binary, "*", "f", "v").Text
	must(t, c, "XREADGROUP", "GROUP", "g", "ada", "STREAMS", "s", ">")
	must(t, c, "XNACK", "s", "g", "FAIL", "IDS", "1", id)
	for _, file := range []string{"data.rdb", "data.jsonl"} {
		path, _ := export(t, from, Export{File: file})
		expect(t, load(t, to, Import{File: path, Replace: true}, ""), "Imported 1 key.\n")
		expectParts(t, d.Do("XINFO", "STREAM", "s").String(), "5000")
		expect(t, describeValue(t, d, "s", false), describeValue(t, c, "s", false))
		expect(t, d.Do("XADD", "s", "IDMP", "producer", binary, "*", "f", "v").Text, id)
	}
}

func TestPatternsAndDatabasesSelect(t *testing.T) {
	t.Parallel()
	addr := servertest.Start(t).Addr
	const file = `{"key":"a:1","value":"x"}` + "\n" + `{"key":"a:2","db":2,"value":"y"}` + "\n" + `{"key":"b","db":2,"value":["z"]}`
	expect(t, load(t, addr, Import{}, file), "Imported 3 keys.\n")
	for _, scan := range []bool{false, true} {
		e := Export{File: "a.JSONL", Match: new("a:*"), Scan: scan}
		e.DB = new(2)
		path, _ := export(t, addr, e)
		expect(t, readFile(t, path), `{"key":"a:2","type":"string","db":2,"value":"y"}`+"\n")
	}
	i := Import{Match: new("a:*"), FromDB: new(2)}
	i.DB = new(3)
	expect(t, load(t, addr, i, file), "Imported 1 key.\nLeft out 2 keys: not selected.\n")
	expectParts(t, contents(t, addr, false)["3 a:2"], "y")
}

func TestAUserWhoMayNotSyncGetsAScan(t *testing.T) {
	t.Parallel()
	servertest.OnRiffleAndRedis(t, func(t *testing.T, addr string) {
		c := redistest.Dial(t, addr)
		must(t, c, "SET", "k", "v")
		must(t, c, "ACL", "SETUSER", "reader", "on", ">secret", "~*", "+@read", "+info")
		e := Export{File: "a.jsonl"}
		e.User, e.Password = "reader", "secret"
		_, said := export(t, addr, e)
		expectParts(t, said, "refuses SYNC", "Functions are left out", "Exported 1 key, not of one instant")
	})
}

func TestAFailedExportLeavesTheOldFile(t *testing.T) {
	t.Parallel()
	addr := servertest.Start(t).Addr
	must(t, redistest.Dial(t, addr), numbered([]string{"MSET"}, 20_000, "k%d", "value %050d")...)
	for _, file := range []string{"a.rdb", "a.jsonl"} {
		path, _ := export(t, addr, Export{File: file})
		before, e := readFile(t, path), Export{File: path, Options: at(t, hangUpAfter(t, addr, 300_000))}
		expectParts(t, fmt.Sprint(e.Validate(), e.run(t.Context(), nil, io.Discard)), "nothing was exported")
		if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 || readFile(t, path) != before {
			t.Errorf("the directory holds %v, or the file has changed", files)
		}
	}
}

func TestALostConnectionLeavesKeysUnconfirmed(t *testing.T) {
	t.Parallel()
	addr := hangUpAfter(t, servertest.Start(t).Addr, 10_000)
	said := load(t, addr, Import{}, strings.Join(numbered(nil, 5000, `{"key":"k%d","value":1,"ttl":100}`), "\n"))
	expectParts(t, said, "Imported 2,000 keys.\nThe server has not confirmed 3,000 keys, from line 2001 on.\nerror: "+addr)
}

// hangUpAfter returns a way to addr whose connections end after n bytes of replies.
func hangUpAfter(t *testing.T, addr string, n int64) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	relay := func(near *net.TCPConn) {
		defer near.Close()
		far, err := net.Dial("tcp", addr)
		if err != nil {
			return
		}
		defer far.Close()
		go func() {
			_, _ = io.CopyN(near, far, n)
			_ = near.CloseWrite()
		}()
		_, _ = io.Copy(far, near)
	}
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			go relay(near.(*net.TCPConn))
		}
	}()
	return l.Addr().String()
}

func TestADamagedRDBFileImportsNothing(t *testing.T) {
	t.Parallel()
	from, to := servertest.Start(t).Addr, servertest.Start(t).Addr
	fill(t, from)
	path, _ := export(t, from, Export{File: "data.rdb", Scan: true})
	sound, appended := readFile(t, path), "*2\r\n$3\r\nDEL\r\n$5\r\nplain\r\n"
	for want, text := range map[string]string{
		"checksum mismatch": strings.Replace(sound, "elsewhere", "elsewhare", 1), "cut short": sound[:len(sound)-20],
		"unknown RDB version": "REDIS0099" + sound[9:], "not an RDB file": "", "more follows": sound + appended,
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		expectParts(t, load(t, to, Import{File: path}, ""), want, "nothing was imported")
	}
	expect(t, fmt.Sprint(contents(t, to, false)), "map[functions:false]")

	// A pipe cannot be verified first. What comes of it is whole keys.
	expectParts(t, load(t, to, Import{}, sound[:len(sound)/2]), "Imported ", "error: stopped at offset", "cut short")
	expectParts(t, load(t, to, Import{}, "REDIS0011\x00\x09half"), "error: stopped at offset", "cut short")
	want := contents(t, from, true)
	for key, value := range contents(t, to, true) {
		expect(t, value, want[key])
	}
	expectParts(t, load(t, to, Import{}, sound+appended), "Imported ", "more follows")

	if err := os.WriteFile(path, []byte(sound+sound), 0o600); err != nil {
		t.Fatal(err)
	}
	expectParts(t, load(t, to, Import{File: path}, ""), "Imported ", "more follows")
}

// Written to standard output, the file keeps the mark that ended its transfer.
func TestImportsWhatRedisCLIWritesToAPipe(t *testing.T) {
	t.Parallel()
	from := startRedis(t)
	fill(t, from)
	text, err := exec.Command(redistest.Program(t, "redis-cli"), "-u", "redis://"+from, "--rdb", "-").Output()
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "data.rdb")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, i := range []Import{{File: path}, {}} {
		expect(t, load(t, servertest.Start(t).Addr, i, string(text)), "Imported "+everything+".\n")
	}
}

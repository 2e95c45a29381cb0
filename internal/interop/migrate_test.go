package interop_test

import (
	"bufio"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
)

func migrate(addr string, args ...string) []string {
	host, port, _ := net.SplitHostPort(addr)
	return append([]string{"MIGRATE", host, port}, args...)
}

func TestMigrateThereAndBack(t *testing.T) {
	withEachPeer(t, func(t *testing.T, start peer) {
		dir, addr := t.TempDir(), start(t)
		c, r := redistest.Dial(t, addr), startRiffle(t, dir)
		addSamples(t, c)
		want := map[string]string{}
		for key := range samples {
			want[key] = describe(t, c, key, false)
		}
		all := append([]string{"", "0", "30000", "KEYS"}, slices.Collect(maps.Keys(samples))...)
		must(t, c, migrate(r.addr, all...)...)
		must(t, r.Conn, migrate(addr, all...)...)
		for key := range samples {
			if describe(t, c, key, false) != want[key] {
				t.Errorf("%q has changed", key)
			}
		}
		expectMention(t, c.Do("EXPIRETIME", "deadline").Text, "41024448")
		r.stop()
		expectMention(t, startRiffle(t, dir).Do("DBSIZE").String(), "(integer) 0")
	})
}

func TestMigrateOptionsMatchRedis(t *testing.T) {
	t.Parallel()
	addr := redistest.StartRedis(t, "--requirepass", "secret")
	target, dir := redistest.Dial(t, addr), t.TempDir()
	must(t, target, "AUTH", "secret")
	redis, r := peer(redistest.StartRedis).dial(t), startRiffle(t, dir)
	outcome := func(source *redistest.Conn, options string, inMulti bool) string {
		run(t, target, "", "FLUSHALL;SET taken theirs")
		run(t, source, "", "MSET a 1 b 2 taken ours")
		call := migrate(addr, strings.Split(options, " ")...)
		if inMulti {
			source.Do("MULTI")
			source.Do(call...)
			call = []string{"EXEC"}
		}
		return source.Do(call...).String() + source.Do("MGET", "a", "b", "taken").String() +
			target.Do("MGET", "a", "b", "taken").String() + target.Do("DBSIZE").String()
	}
	for _, options := range []string{
		"a 0 30000 AUTH secret", "a 1 30000 AUTH secret", "a 0 30000 COPY AUTH2 default secret",
		"taken 0 30000 AUTH secret", "taken 0 30000 auth secret replace", "missing 0 0",
		"a 0 0 KEYS b", " 0 0 KEYS", "a x 0", "a 0 x", "a 0 0 AUTH", "a 0 0 AUTH2 default", "a 0 0 NOSUCH",
		" 0 30000 AUTH secret KEYS a a", " 0 30000 AUTH secret KEYS a taken missing b",
	} {
		for _, inMulti := range []bool{false, true} {
			if got, want := outcome(r.Conn, options, inMulti), outcome(redis, options, inMulti); got != want {
				t.Errorf("%q:\nRiffle: %s\nRedis:  %s", options, got, want)
			}
		}
	}
	want := contents(t, r.Conn)
	r.stop()
	r = startRiffle(t, dir)
	expectContents(t, r.Conn, want)

	for options, cause := range map[string]string{
		"a 0 30000": "NOAUTH", "a 0 30000 AUTH wrong": "WRONGPASS", "a 99 30000 AUTH secret": "out of range",
	} {
		expectMention(t, outcome(r.Conn, options, false), cause, `["1", "2", "ours"][(nil), (nil), "theirs"]`)
	}
}

// A slowTarget answers only when the test tells it to.
type slowTarget struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

// migrateSlowly starts to move the key k. It returns a second client, and the target.
func migrateSlowly(t *testing.T, r *riffle, timeout string) (*redistest.Conn, *slowTarget) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	must(t, r.Conn, "SET", "k", "v0")
	r.Send(migrate(listener.Addr().String(), "k", "0", timeout)...)
	conn, err := listener.Accept()
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	target := &slowTarget{conn, t, bufio.NewReader(conn)}
	target.expect("SELECT")
	return redistest.Dial(t, r.addr), target
}

func (s *slowTarget) expect(parts ...string) {
	s.t.Helper()
	request, err := redistest.ReadReply(s.in)
	check(s.t, err)
	expectMention(s.t, request.Raw, parts...)
}

func (s *slowTarget) answer(line string) {
	_, err := io.WriteString(s, line+"\r\n")
	check(s.t, err)
}

func TestMigrateStallsNobodyAndLosesNoWrite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := startRiffle(t, dir)
	other, target := migrateSlowly(t, r, "600000")
	target.answer("+OK")
	target.expect("RESTORE", "v0")
	must(t, other, "SET", "k", "v1")
	target.answer("+OK")
	target.expect("RESTORE", "v1", "REPLACE")
	must(t, other, "DEL", "k")
	target.answer("+OK")
	target.expect("DEL")
	must(t, other, "SET", "k", "v2")
	target.answer(":1")
	target.expect("RESTORE", "v2")
	target.answer("+OK")
	expectMention(t, r.Receive().Raw, "+OK")
	r.stop()
	expectMention(t, startRiffle(t, dir).Do("GET", "k").String(), "(nil)")
}

func TestMigrateOutlastsAKeyThatKeepsChanging(t *testing.T) {
	t.Parallel()
	r := startRiffle(t, t.TempDir())
	other, target := migrateSlowly(t, r, "600000")
	target.answer("+OK")
	for range 3 {
		target.expect("RESTORE")
		must(t, other, "APPEND", "k", "+")
		target.answer("+OK")
	}
	target.expect("RESTORE", "v0+++")
	other.Send("APPEND", "k", "late")
	target.answer("+OK")
	expectMention(t, r.Receive().Raw, "+OK")
	expectMention(t, other.Receive().Raw, ":4\r")
}

func TestMigrateKeepsWhatWasNotAccepted(t *testing.T) {
	t.Parallel()
	r := startRiffle(t, t.TempDir())
	expectKept := func() {
		t.Helper()
		expectMention(t, r.Receive().Text, "IOERR")
		expectMention(t, r.Do("GET", "k").Text, "v0")
	}
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer silent.Close()
	must(t, r.Conn, "SET", "k", "v0")
	r.Send(migrate(silent.Addr().String(), "k", "0", "300")...)
	expectKept()
	for _, answer := range []string{":1", "HTTP/1.1 400", ""} {
		_, target := migrateSlowly(t, r, "600000")
		target.answer("+OK")
		target.expect("RESTORE")
		target.answer(answer)
		expectKept()
	}
}

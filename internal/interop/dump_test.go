package interop_test

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

func TestDumpAndRestore(t *testing.T) {
	withEachPeer(t, func(t *testing.T, start peer) {
		dir := t.TempDir()
		c, r := start.dial(t), startRiffle(t, dir)
		addSamples(t, c)
		want := contents(t, c)
		for _, way := range [][2]*redistest.Conn{{c, r.Conn}, {r.Conn, c}} {
			from, to := way[0], way[1]
			must(t, to, "FLUSHALL")
			for key := range samples {
				deadline := strings.Replace(from.Do("PEXPIRETIME", key).Text, "-1", "0", 1)
				must(t, to, "RESTORE", key, deadline, from.Do("DUMP", key).Text, "ABSTTL")
			}
			expectContents(t, to, want)
		}
		r.stop()
		expectContents(t, startRiffle(t, dir).Conn, want)
	})
}

// A list's chunks travel as they lie in memory, so each layout of an element must be the peer's.
func TestListsTravelAsListpacks(t *testing.T) {
	var elements []string
	for _, bits := range []int{0, 7, 12, 15, 23, 31, 63} {
		for _, n := range []int64{1<<bits - 1, 1 << bits, -1 << bits, -1<<bits - 1} {
			elements = append(elements, strconv.FormatInt(n, 10))
		}
	}
	for _, length := range []int{0, 63, 64, 125, 126, 4095, 4096, 16377, 16378, 16379} {
		elements = append(elements, strings.Repeat("x", length))
	}
	withEachPeer(t, func(t *testing.T, start peer) {
		c, r := start.dial(t), startRiffle(t, t.TempDir())
		must(t, c, "CONFIG", "SET", "sanitize-dump-payload", "yes")
		for i, element := range elements {
			must(t, r.Conn, "RPUSH", "list", element)
			must(t, c, "RESTORE", "list", "0", r.Do("DUMP", "list").Text, "REPLACE")
			must(t, r.Conn, "RESTORE", "list", "0", c.Do("DUMP", "list").Text, "REPLACE")
			for _, conn := range []*redistest.Conn{c, r.Conn} {
				if !slices.Equal(conn.Do("LRANGE", "list", "0", "-1").Strings(), elements[:i+1]) {
					t.Fatalf("the list changed on its way, once it had %.20q", element)
				}
			}
		}
	})
}

func TestRestoreOptions(t *testing.T) {
	t.Parallel()
	r := startRiffle(t, t.TempDir())
	value := payload("\x00\x01v")
	must(t, r.Conn, "RESTORE", "k", "0", value, "IDLETIME", "5000")
	if idle := r.Do("OBJECT", "IDLETIME", "k").Text; len(idle) != 4 || idle < "5000" || idle > "5060" {
		t.Errorf("the key has been idle for %s seconds", idle)
	}
	expectMention(t, r.Do("RESTORE", "k", "9223372036854775807", value, "REPLACE").Text, "invalid expire time")
	expectMention(t, r.Do("GET", "k").String(), `"v"`)
}

// payload adds a footer with no checksum.
func payload(body string) string { return body + "\x09\x00" + strings.Repeat("\x00", 8) }

func blob(b string) string {
	return "\x80" + string(binary.BigEndian.AppendUint32(nil, uint32(len(b)))) + b
}

func little(n int) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }

// ziplist packs entries, each its tag and its bytes.
func ziplist(entries ...string) string {
	const header = 10
	body, last := "", 0
	for _, entry := range entries {
		previous := len(body) - last
		if last = len(body); previous < 254 {
			body += little(previous)[:1] + entry
		} else {
			body += "\xfe" + little(previous) + entry
		}
	}
	return blob(little(header+len(body)+1) + little(header+last) + little(len(entries))[:2] + body + "\xff")
}

func TestOldEncodingsMeanWhatTheyDoToRedis(t *testing.T) {
	t.Parallel()
	entries := []string{
		"\x00", "\x01a", "\x41\x2c" + sized(300), blob(sized(17_000)), "\xf1", "\xfd", "\xfe\x80", "\xc0\x00\x80",
		"\xf0\x00\x00\x80", "\xd0\x00\x00\x00\x80", "\xe0\x01\x00\x00\x00\x00\x00\x00\x80", "\x01z",
	}
	keepOrder := []string{"--hash-max-listpack-value", "99999"}
	c, r := peer(redistest.StartRedis).dial(t, keepOrder...), startRiffle(t, t.TempDir(), keepOrder...)
	for name, body := range map[string]string{
		"decimal scores": "\x03\x03\x01a\x031.5\x01b\xfe\x01c\xff",
		"zipmap":         "\x09" + blob("\x02\x01z\x01\x02v--\x01a\x02\x0012\xff"),
		"long zipmap":    "\x09" + blob("\xfe\x01z\xfe"+little(300)+"\x00"+sized(300)+"\xff"),
		"ziplist list":   "\x0a" + ziplist(entries...),
		"ziplist zset":   "\x0c" + ziplist("\x01a", "\x04-inf", "\xf2", "\xf3", "\x01c", "\x032.5"),
		"ziplist hash":   "\x0d" + ziplist(entries...),
		"quicklist":      "\x0e\x03" + ziplist(entries...) + ziplist() + ziplist("\x01b"),
		"plain node":     "\x12\x01\x01\x03big",
	} {
		must(t, r.Conn, "RESTORE", name, "0", payload(body))
		if reply := c.Do("RESTORE", name, "0", payload(body)); reply.IsError() {
			t.Errorf("%s: Redis says %s", name, reply)
		} else if got, want := describe(t, r.Conn, name, true), describe(t, c, name, true); got != want {
			t.Errorf("%s:\n got %.300q\nwant %.300q", name, got, want)
		}
	}
}

func TestCorruptPayloadsLeaveTheKeyAlone(t *testing.T) {
	t.Parallel()
	r := startRiffle(t, t.TempDir())
	must(t, r.Conn, "SET", "k", "before")
	for name, body := range map[string]string{
		"nothing":             "",
		"empty list":          "\x01\x00",
		"empty quicklist":     "\x0e\x01" + ziplist(),
		"overlong node entry": "\x12\x01\x02" + blob(little(10)+"\x01\x00\x85a\x02\xff"),
		"miscounted node":     "\x12\x01\x02" + blob(little(10)+"\x02\x00\x81a\x02\xff"),
		"empty intset":        "\x0b" + blob(little(2)+little(0)),
		"duplicate member":    "\x02\x02\x011\xc0\x01",
		"duplicate field":     "\x0d" + ziplist("\x01f", "\xf1", "\x01f", "\xf2"),
		"duplicate scored":    "\x03\x02\x01a\x011\x01a\x012",
		"duplicate integer":   "\x0b" + blob(little(4)+little(2)+little(7)+little(7)),
		"field alone":         "\x0d" + ziplist("\x01f"),
		"binary NaN":          "\x05\x01\x01a\x00\x00\x00\x00\x00\x00\xf8\x7f",
		"decimal NaN":         "\x03\x01\x01a\xfd",
		"packed NaN":          "\x0c" + ziplist("\x01a", "\x03nan"),
		"huge count":          "\x04\x81" + strings.Repeat("\x7f", 8),
		"huge string":         "\x00\x80\x7f\xff\xff\xff",
		"huge expansion":      "\x00\xc3\x02\x80\x7f\xff\xff\xff\x00a",
		"match before start":  "\x00\xc3\x02\x03\x20\x05",
	} {
		if reply := r.Do("RESTORE", "k", "0", payload(body), "REPLACE"); reply.Text != "ERR Bad data format" {
			t.Errorf("%s: %s", name, reply)
		}
	}
	if got := r.Do("MGET", "k").Strings(); !slices.Equal(got, []string{"before"}) {
		t.Errorf("the key now holds %q", got)
	}
}

package interop_test

import (
	"encoding/binary"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
)

// Type 15 is what Redis 5 and 6 write, and type 19 what 7.0 does. Each lacks
// counters or times that whoever loads it must make up.
func TestOldStreamsMeanWhatTheyDoToRedis(t *testing.T) {
	t.Parallel()
	id := func(ms uint64) string { return string(binary.BigEndian.AppendUint64(nil, ms)) + little(0) + little(0) }
	at := func(ms int) string { return little(ms) + little(0) }
	// A listpack of 5-0 f=a, the deleted 6-0 f=b, and 7-0 g=c.
	const items = "\x02\x01\x01\x01\x01\x01\x81f\x02\x00\x01" +
		"\x02\x01\x00\x01\x00\x01\x81a\x02\x04\x01" +
		"\x03\x01\x01\x01\x00\x01\x81b\x02\x04\x01" +
		"\x00\x01\x02\x01\x00\x01\x01\x01\x81g\x02\x81c\x02\x06\x01"
	entries := "\x01" + blob(id(5)) + blob(little(len(items)+7)+"\x16\x00"+items+"\xff") + "\x02\x07\x00"
	// 5-0 has been delivered three times, last to ann. Bob holds nothing.
	consumers := "\x01" + id(5) + at(1000) + "\x03" + "\x02\x03ann" + at(2000) + "\x01" + id(5) + "\x03bob" + at(3000) + "\x00"

	c, r := peer(redistest.StartRedis).dial(t), startRiffle(t, t.TempDir())
	for name, body := range map[string]string{
		"19, empty":         "\x13\x00\x00\x09\x00\x00\x00\x09\x00\x04\x00",
		"15, partly read":   "\x0f" + entries + "\x01\x01g\x05\x00" + consumers,
		"15, read to a gap": "\x0f" + entries + "\x01\x01g\x06\x00" + consumers,
		"15, all read":      "\x0f" + entries + "\x01\x01g\x07\x00" + consumers,
		"19":                "\x13" + entries + "\x05\x00\x06\x00\x09" + "\x01\x01g\x05\x00\x07" + consumers,
	} {
		for _, server := range []*redistest.Conn{c, r.Conn} {
			must(t, server, "RESTORE", "s", "0", payload(body), "REPLACE")
		}
		if got, want := wholeStream(t, r.Conn), wholeStream(t, c); got != want {
			t.Errorf("type %s:\n got %s\nwant %s", name, got, want)
		}
	}
}

// wholeStream renders all of the stream s but the shape of its index.
func wholeStream(t *testing.T, c *redistest.Conn) string {
	t.Helper()
	info := must(t, c, "XINFO", "STREAM", "s", "FULL")
	for i, item := range info.Items {
		if item.Text == "radix-tree-nodes" {
			info.Items[i+1] = redistest.Reply{}
		}
	}
	return info.String()
}

// One stream can raise the version of a file, which Redis must then read all of.
func TestFilesOfLaterVersionsLoadInRedis(t *testing.T) {
	const base = "XADD $ 4000000000000-1 f v;XGROUP CREATE $ g 0;XREADGROUP GROUP g c STREAMS $ >"
	for header, commands := range map[string]string{
		"REDIS0013": base + ";XADD $ IDMP p token * f v",
		"REDIS0014": base + ";XNACK $ g FAIL IDS 1 4000000000000-1",
	} {
		t.Run(header, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			r := startRiffle(t, dir)
			fill(t, r.Conn)
			run(t, r.Conn, "s", commands+";SAVE")
			file := readFile(t, dir, "dump.rdb")
			expectMention(t, file[:len(header)], header)

			c := peer(redistest.StartRedis).dial(t, "--dir", dirWith(t, "dump.rdb", file))
			expectContents(t, c, contents(t, r.Conn))
			if got, want := wholeStream(t, c), wholeStream(t, r.Conn); got != want {
				t.Errorf("Redis loaded %s\nwant %s", got, want)
			}
		})
	}
}

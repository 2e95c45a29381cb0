package interop_test

import (
	"encoding/binary"
	"testing"
)

// What Redis 8 added to streams has no place in version 11, and must outlast a
// trip in either direction all the same.
func TestStreamsTakeOnlyTheVersionTheyNeed(t *testing.T) {
	const base = "XADD $ 4000000000000-1 f v;XADD $ 4000000000000-2 g w;XGROUP CREATE $ g 0;XREADGROUP GROUP g c STREAMS $ >"
	withEachPeer(t, func(t *testing.T, start peer) {
		other, r := start.dial(t), startRiffle(t, t.TempDir())
		for commands, version := range map[string]uint16{
			base:                                11,
			base + ";XCFGSET $ IDMP-MAXSIZE 7":  13,
			base + ";XADD $ IDMP p token * f v": 13,
			base + ";XNACK $ g FAIL IDS 2 4000000000000-2 4000000000000-1": 14,
		} {
			run(t, r.Conn, "s", "DEL $;"+commands)
			dump := must(t, r.Conn, "DUMP", "s").Text
			if got := binary.LittleEndian.Uint16([]byte(dump[len(dump)-10:])); got != version {
				t.Errorf("%s: version %d, want %d", commands, got, version)
			}
			if version > 11 && other.Do("COMMAND", "INFO", "XNACK").Items[0].IsNil() {
				continue
			}
			must(t, other, "RESTORE", "s", "0", dump, "REPLACE")
			must(t, r.Conn, "RESTORE", "back", "0", must(t, other, "DUMP", "s").Text, "REPLACE")
			if again := must(t, r.Conn, "DUMP", "back").Text; again != dump {
				t.Errorf("%s:\ncame back as %q\nwant         %q", commands, again, dump)
			}
		}
	})
}

func TestAOFHasStreamCommandsThatClientsMayNotSend(t *testing.T) {
	log := aof("XADD s 4000000000000-1 f v", "XADD s IDMP p token 4000000000000-2 f v", "XTRIM s MAXLEN = 1 LIMIT 5")
	r := startRiffle(t, dirWith(t, "appendonly.aof", log))
	got := run(t, r.Conn, "s", "XADD $ IDMP p token * f v;XLEN $")
	if got[0].Text != "4000000000000-2" || got[1].Text != "1" {
		t.Errorf("got %v", got)
	}
}

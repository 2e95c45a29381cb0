package interop_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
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

// XSETID can go back before a deleted entry, whose trace then precedes entries with lower IDs.
func TestStreamsThatGoBackBeforeADeletedEntry(t *testing.T) {
	const back = "DEL $;XADD $ 1 f a;XADD $ 5 f gone;XDEL $ 5;XSETID $ 9 MAXDELETEDID 1;XSETID $ 3"
	const reads = "XRANGE $ - +;XREVRANGE $ + -;XLEN $"
	withEachPeer(t, func(t *testing.T, start peer) {
		other, r := start.dial(t), startRiffle(t, t.TempDir())
		for _, perNode := range []string{"100", "2", "3"} {
			for _, adds := range []string{"", ";XADD $ 4 f b", ";XADD $ 5 g b", ";XADD $ 4 f b;XADD $ 5 f c;XADD $ 6 f d;XDEL $ 4"} {
				commands := "CONFIG SET stream-node-max-entries " + perNode + ";" + back + adds
				run(t, other, "s", commands)
				run(t, r.Conn, "s", commands)
				for _, command := range []string{"MULTI ATOMIC", "XADD s * f undone", "INCR s", "EXEC"} {
					r.Do(strings.Fields(command)...)
				}
				must(t, r.Conn, "SAVE") // It reads its snapshot back.
				must(t, r.Conn, "RESTORE", "theirs", "0", must(t, other, "DUMP", "s").Text, "REPLACE")
				must(t, other, "RESTORE", "ours", "0", must(t, r.Conn, "DUMP", "s").Text, "REPLACE")
				want := fmt.Sprint(run(t, other, "s", reads))
				for _, got := range [][]redistest.Reply{run(t, r.Conn, "s", reads), run(t, r.Conn, "theirs", reads), run(t, other, "ours", reads)} {
					if fmt.Sprint(got) != want {
						t.Errorf("%s:\n got %v\nwant %s", commands, got, want)
					}
				}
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

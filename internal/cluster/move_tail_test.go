package cluster

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/slot"
)

// tailOfB returns a tail for the slot of the tag {b}.
func tailOfB(t *testing.T) *tail {
	cfg, _, err := config.Load(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	e, err := command.NewEngine(command.Options{Config: cfg, Groups: command.Groups(), Clock: time.Now, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	at := slot.Of([]byte("b"))
	return newTail(e.NewSieve(slot.Range{First: at, Last: at}))
}

func effectOf(db int, line string) []byte {
	return (&keyspace.Effect{DB: db, Now: 7, Args: bytes.Fields([]byte(line))}).Append(nil)
}

func TestTailKeepsOnlyItsSlots(t *testing.T) {
	const fails = "fails"
	for line, want := range map[string]string{
		"SET {b}1 v": "SET {b}1 v", "SET {c}1 v": "", "PING": "", "FLUSHALL SYNC": "FLUSHDB ASYNC",
		"UNLINK {c}1 {b}1 {c}2 {b}2": "UNLINK {b}1 {b}2", "COPY {b}1 {b}2 DB 0 REPLACE": "COPY {b}1 {b}2 REPLACE",
		"SORT {b}1 BY {b}* STORE {b}2": "SORT {b}1 BY {b}* STORE {b}2", "SORT {b}1 GET w* STORE {b}2": fails,
		"RENAME {c}1 {b}1": fails, "LMOVE {b}1 {c}1 LEFT LEFT": fails,
	} {
		tail := tailOfB(t)
		tail.Take(append(effectOf(keyspace.Arrivals, "SET {b}arriving v"), effectOf(0, line)...))
		var got []byte
		if tail.seal() > 0 {
			got = tail.take()
		}
		if err := tail.credit(0); (err != nil) != (want == fails) {
			t.Errorf("%s: got %v", line, err)
		} else if err == nil && (want != "" || got != nil) && !bytes.Equal(got, effectOf(keyspace.Arrivals, want)) {
			t.Errorf("%s: got %q, want %s", line, got, want)
		}
	}
}

func TestTailRunsDryHoweverFastWritersAre(t *testing.T) {
	tail, write := tailOfB(t), effectOf(0, "SET {b}1 "+strings.Repeat("v", 20_000))
	var room chan struct{}
	writeUntilHeld := func() {
		if room != nil {
			select {
			case <-room:
			default:
				return
			}
		}
		for room = nil; room == nil; {
			room = tail.Take(write)
		}
	}
	sent := 0
	for writeUntilHeld(); tail.len() > fenceAt; {
		if tail.Take(effectOf(0, "SET {c}1 v")) != nil {
			t.Fatal("a write to another slot is held")
		}
		for range tail.seal() {
			size := len(tail.take())
			sent += size
			if err := tail.credit(size); err != nil || sent > 3*mostCredit {
				t.Fatalf("%d bytes have been sent, with %v", sent, err)
			}
			writeUntilHeld()
		}
	}
	tail.close()
	<-room
}

package transfer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

// A stall is a stream that never moves, and interrupts whoever waits for it.
type stall struct {
	t         *testing.T
	interrupt func()
}

func (s stall) Read(b []byte) (int, error) { return s.Write(b) }

func (s stall) Write([]byte) (int, error) {
	s.interrupt()
	<-s.t.Context().Done()
	return 0, io.ErrClosedPipe
}

func TestAnInterruptEndsTheWaitForInput(t *testing.T) {
	addr := servertest.Start(t).Addr
	for text, want := range map[string]string{
		"": "interrupted; nothing was imported",
		`{"key":"a","value":1}` + "\n" + `{"key":"b"`: "Imported 1 key.\nstopped after line 1: interrupted",
	} {
		ctx, interrupt := context.WithCancel(t.Context())
		var said bytes.Buffer
		i := Import{File: standardStream, Options: at(t, addr)}
		err := i.run(ctx, io.MultiReader(strings.NewReader(text), stall{t, interrupt}), &said)
		if !errors.Is(err, errInterrupted) {
			t.Fatalf("got %v, after: %s", err, &said)
		}
		expectParts(t, said.String()+err.Error(), want)
	}
}

func TestAnInterruptEndsTheWaitForAServer(t *testing.T) {
	t.Parallel()
	addr := servertest.Start(t).Addr
	must(t, redistest.Dial(t, addr), "CLIENT", "PAUSE", "600000", "WRITE")
	ctx, interrupt := context.WithCancel(t.Context())
	var said bytes.Buffer
	i := Import{File: standardStream, Options: at(t, addr)}
	err := i.run(ctx, io.MultiReader(strings.NewReader(`{"key":"a","value":1}`+"\n"), stall{t, interrupt}), &said)
	if !errors.Is(err, errInterrupted) {
		t.Errorf("got %v", err)
	}
	expect(t, said.String(), "Imported 0 keys.\nThe server has not confirmed 1 key, from line 1 on.\n")
}

func TestAnInterruptEndsTheWaitForOutput(t *testing.T) {
	addr, temp := servertest.Start(t).Addr, t.TempDir()
	must(t, redistest.Dial(t, addr), "SET", "a", "1")
	t.Setenv("TMPDIR", temp)
	for _, format := range []string{"rdb", "jsonl"} {
		ctx, interrupt := context.WithCancel(t.Context())
		e := Export{File: standardStream, Format: format, Options: at(t, addr)}
		err := e.run(ctx, stall{t, func() {
			// A reader that has gone kills the process here.
			if left, _ := os.ReadDir(temp); len(left) > 0 && runtime.GOOS != "windows" {
				t.Errorf("%v would be left behind", left)
			}
			interrupt()
		}}, io.Discard)
		if !errors.Is(err, errInterrupted) {
			t.Errorf("%s: got %v", format, err)
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) {
	return 0, &os.PathError{Op: "write", Path: "out", Err: errors.New("no space")}
}

func TestAFullDiskIsNotBlamedOnTheServer(t *testing.T) {
	addr := servertest.Start(t).Addr
	must(t, redistest.Dial(t, addr), numbered([]string{"RPUSH", "list"}, 50_000, "item %d")...)
	e := Export{File: standardStream, Format: "jsonl", Options: at(t, addr)}
	if err := e.run(t.Context(), fullDisk{}, io.Discard); err == nil || err.Error() != "write out: no space; the output is incomplete" {
		t.Errorf("got %v", err)
	}
}

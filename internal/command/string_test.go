package command

import (
	"log/slog"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/resp"
)

// roomyStorage is the part of a Storage that data commands use.
type roomyStorage struct{ Storage }

func (roomyStorage) Reserve(int) error { return nil }

func startSession(t *testing.T, yield func()) (*Session, *Worker) {
	cfg, _, err := config.Load(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	engine, err := NewEngine(Options{Config: cfg, Groups: Groups(), Storage: roomyStorage{}, Clock: time.Now, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(engine.Close)
	worker := engine.NewWorker(yield)
	t.Cleanup(worker.Trim)
	session, err := engine.NewSession(Peer{Local: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return session, worker
}

func TestHotStringCommandsDoNotAllocate(t *testing.T) {
	session, worker := startSession(t, func() {})

	var w resp.Writer
	for _, line := range []string{
		"SET a 1", "SET b 2 EX 100", "SET b 3 XX GET", "GET a", "MGET a b c", "MSET a 1 b 2", "SETEX b 100 4",
		"INCR a", "INCRBYFLOAT b 0.5", "INCREX a BYINT 2 UBOUND 50 EX 100 ENX", "EXPIRE a 100", "TTL a", "DEL b",
	} {
		words := strings.Fields(line)
		request := resp.Writer{}
		request.Array(len(words))
		for _, word := range words {
			request.BulkString(word)
		}
		allocations := testing.AllocsPerRun(100, func() {
			w.Truncate(0)
			session.Process(worker, request.Buf, &w, math.MaxInt)
		})
		if allocations > 0 || w.Buf[0] == '-' {
			t.Errorf("%s made %v allocations, and replied %q", line, allocations, w.Buf)
		}
	}
}

package command

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/resp"
)

var slowlogCommand = Command{
	Name: "SLOWLOG", Summary: "Look at the commands that took long.", Arity: -2,
	Subcommands: []Command{
		{
			Name: "GET", Syntax: "[count]", Summary: "Return the newest entries: ten, or count, or with -1 all.",
			Arity: -2, Flags: Admin | Loading | Stale | Undoable, Serve: serveSlowlogGet,
		},
		{
			Name: "LEN", Summary: "Count the entries.",
			Arity: 2, Flags: Admin | Loading | Stale | Undoable, Serve: serveSlowlogLen,
		},
		{
			Name: "RESET", Summary: "Delete the entries.",
			Arity: 2, Flags: Admin | Loading | Stale, Serve: serveSlowlogReset,
		},
	},
}

var errSlowlogCount = errors.New("ERR count should be greater than or equal to -1")

// A slowlog is the latest commands that took long.
type slowlog struct {
	mu      sync.Mutex
	entries []slowEntry // Oldest first. An entry never changes.
	nextID  int64
	totals  slowTotals
}

// slowTotals cover the entries that have been dropped too.
type slowTotals struct {
	count          int64
	spent, longest time.Duration
}

type slowEntry struct {
	id   int64
	at   time.Time
	took time.Duration
	args []string
	caller
}

// A caller is the address and name of a client.
type caller struct{ addr, name string }

func isSlow(cfg *config.Config, took time.Duration) bool {
	return 0 <= cfg.SlowlogThreshold && cfg.SlowlogThreshold <= took
}

// isNotable reports whether the slow log or the latency monitor wants a call.
func isNotable(cfg *config.Config, took time.Duration) bool {
	return isSlow(cfg, took) || isSpike(cfg, took)
}

func (e *Engine) noteSlow(cfg *config.Config, by caller, c *Command, args resp.Args, took time.Duration) {
	if c.Is(Fast) {
		e.NoteLatency("fast-command", took)
	} else {
		e.NoteLatency("command", took)
	}
	if isSlow(cfg, took) {
		entry := slowEntry{at: e.options.Clock(), took: took, args: abridge(cfg, redact(c, args)), caller: by}
		e.slowlog.add(entry, cfg.SlowlogMaxLen)
	}
}

// abridge copies as much of args as an entry keeps.
func abridge(cfg *config.Config, args resp.Args) []string {
	kept := make([]string, min(len(args), cfg.SlowlogMaxArgs))
	for i := range kept {
		switch arg, most := args[i], cfg.SlowlogMaxArgLen; {
		case i == len(kept)-1 && len(kept) < len(args):
			kept[i] = fmt.Sprintf("... (%d more arguments)", len(args)-i)
		case len(arg) > most:
			kept[i] = fmt.Sprintf("%s... (%d more bytes)", arg[:most], len(arg)-most)
		default:
			kept[i] = string(arg)
		}
	}
	return kept
}

func (l *slowlog) add(entry slowEntry, limit int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.id = l.nextID
	l.nextID++
	l.totals = slowTotals{l.totals.count + 1, l.totals.spent + entry.took, max(l.totals.longest, entry.took)}
	l.entries = append(l.entries, entry)
	l.entries = l.entries[max(len(l.entries)-limit, 0):]
}

// read returns the entries, which the caller must not change, and the totals.
func (l *slowlog) read() ([]slowEntry, slowTotals) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries, l.totals
}

func (l *slowlog) resetTotals() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.totals = slowTotals{}
}

func serveSlowlogGet(s *Session, args resp.Args, w *resp.Writer) (err error) {
	count := 10
	if len(args) > 3 {
		return errSubcommandArity("SLOWLOG", args[1])
	}
	if len(args) == 3 {
		if count, err = parseIntIn(args[2], -1, math.MaxInt, errSlowlogCount); err != nil {
			return err
		}
	}
	entries, _ := s.engine.slowlog.read()
	if 0 <= count && count < len(entries) {
		entries = entries[len(entries)-count:]
	}
	w.Array(len(entries))
	for _, entry := range slices.Backward(entries) {
		w.Array(6)
		w.Int64(entry.id)
		w.Int64(entry.at.Unix())
		w.Int64(entry.took.Microseconds())
		w.Array(len(entry.args))
		for _, arg := range entry.args {
			w.BulkString(arg)
		}
		w.BulkString(entry.addr)
		w.BulkString(entry.name)
	}
	return nil
}

func serveSlowlogLen(s *Session, _ resp.Args, w *resp.Writer) error {
	entries, _ := s.engine.slowlog.read()
	w.Int(len(entries))
	return nil
}

func serveSlowlogReset(s *Session, _ resp.Args, w *resp.Writer) error {
	l := &s.engine.slowlog
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries = nil
	w.OK()
	return nil
}

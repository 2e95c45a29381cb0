package command

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/keyspace"
)

var victimsByName = map[string]keyspace.Victims{
	"lru": keyspace.LeastRecent, "lfu": keyspace.LeastFrequent, "lrm": keyspace.LeastRecentlyChanged,
	"ttl": keyspace.SoonestToExpire, "random": keyspace.AtRandom,
}

func budgetOf(cfg *config.Config) keyspace.Budget {
	scope, victims, _ := strings.Cut(cfg.MaxMemoryPolicy, "-")
	return keyspace.Budget{
		Limit: cfg.MaxMemory, Victims: victimsByName[victims], Volatile: scope == "volatile",
		Samples: cfg.MaxMemorySamples, LogFactor: cfg.LFULogFactor, DecayMinutes: cfg.LFUDecayTime,
	}
}

// makeRoom evicts keys before r, if need be, and reports whether r may run. No
// lock is held yet, so keys never go in the middle of a script or a MULTI block.
func (s *Session) makeRoom(r *request) bool {
	// A command that cannot grow the data has no need to search in vain again.
	mayGrow := r.command.Is(DenyOOM|Roaming) || s.multi.open
	s.evictable = !s.tx.Exhausted()
	if (mayGrow || s.evictable) && s.tx.NeedsRoom() && s.engine.mayEvict() {
		s.engine.recountClients()
		growth := 0
		if mayGrow {
			growth = effectSize(r.args)
		}
		s.evictable = s.tx.MakeRoom(growth)
	}
	return !r.command.Is(DenyOOM) || !s.OutOfMemory()
}

// OutOfMemory reports whether memory is beyond maxmemory, and eviction cannot help.
func (s *Session) OutOfMemory() bool {
	return s.config.MaxMemory > 0 && !s.evictable && s.tx.OverBudget()
}

// mayEvict is false while the data must not change, or a change could not be journaled.
func (e *Engine) mayEvict() bool {
	storage := e.options.Storage
	return !storage.Loading() && !e.Paused() && !e.Following() && e.keyspace.Busy() == nil && storage.Reserve(effectOverhead) == nil
}

// obeyMaxMemory follows CONFIG SET, whose reply then means that the data fits.
func (s *Session) obeyMaxMemory() {
	if s.tx.RefreshBudget(); !s.nested {
		s.tx.EvictWhile(func() bool { return s.engine.mayEvict() && !s.engine.Stopping() })
	}
}

// tendBudget is the time that each tick may give to eviction, and again to compaction.
const tendBudget = 20 * time.Millisecond

// tendMemory evicts what commands have left over the limit, and compacts.
func (e *Engine) tendMemory() {
	e.tendClients()
	tx := e.keyspace.NewTx(func() {})
	defer tx.Trim()
	e.excess.note(e.options.Clock(), tx.OverBudget())
	start := time.Now()
	tx.EvictWhile(func() bool { return e.mayEvict() && time.Since(start) < tendBudget })
	e.excess.note(e.options.Clock(), tx.OverBudget())
	start = time.Now()
	tx.CompactWhile(func() bool { return time.Since(start) < tendBudget })
	if e.Config().MaxMemory > 0 {
		arena.Release() // Sooner than the server otherwise would.
	}
}

// excess times the spells that memory spends beyond maxmemory.
type excess struct {
	// recountDue is when clients may next be counted between ticks, in Unix nanoseconds.
	recountDue atomic.Int64

	mu    sync.Mutex
	since time.Time // Zero between spells.
	past  time.Duration
}

func (x *excess) note(now time.Time, over bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if over && x.since.IsZero() {
		x.since = now
	} else if !over && !x.since.IsZero() {
		x.past, x.since = x.past+now.Sub(x.since), time.Time{}
	}
}

func (x *excess) reset() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.past, x.since = 0, time.Time{}
}

func (x *excess) report(now time.Time, r *report) {
	x.mu.Lock()
	defer x.mu.Unlock()
	var current time.Duration
	if !x.since.IsZero() {
		current = now.Sub(x.since)
	}
	r.field("total_eviction_exceeded_time", (x.past + current).Milliseconds())
	r.field("current_eviction_exceeded_time", current.Milliseconds())
}

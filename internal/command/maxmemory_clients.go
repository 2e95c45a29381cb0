package command

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/config"
)

// leastClientsLimit keeps a mistaken maxmemory-clients from locking everybody out.
const leastClientsLimit = 128 << 10

// clientsLimit returns maxmemory-clients in bytes, or 0 for none.
func clientsLimit(cfg *config.Config) int64 {
	digits, isPercent := strings.CutSuffix(cfg.MaxMemoryClients, "%")
	limit, _ := strconv.ParseInt(digits, 10, 64) // The setting's kind has checked it.
	if isPercent {
		limit = int64(float64(cfg.MaxMemory) / 100 * float64(limit))
	}
	if limit <= 0 {
		return 0
	}
	return max(limit, leastClientsLimit)
}

// tendClients disconnects the clients that hold the most while they are beyond
// maxmemory-clients, and counts what the others hold toward maxmemory.
func (e *Engine) tendClients() {
	cfg := e.Config()
	limit := clientsLimit(cfg)
	if cfg.MaxMemory == 0 && limit == 0 {
		e.keyspace.SetOutside(0)
		return
	}
	total, holders := e.clients.holders()
	for _, h := range holders {
		if limit == 0 || total <= limit {
			break
		}
		if total -= h.bytes; !h.session.killed.Swap(true) {
			e.Log().Warn("dropped a client to stay within maxmemory-clients", "client", h.session.peer.Addr, "held", h.bytes)
			e.counters.add(&tally{evictedClients: 1})
			h.session.kill()
		}
	}
	e.keyspace.SetOutside(total)
}

// recountClients precedes eviction. What clients hold comes and goes quickly, so
// if it matters, keys must not be lost to a figure that is a tick old.
func (e *Engine) recountClients() {
	if e.keyspace.Outside() <= e.Config().MaxMemory/64 {
		return
	}
	start := time.Now()
	if due := e.excess.recountDue.Load(); start.UnixNano() >= due && e.excess.recountDue.CompareAndSwap(due, math.MaxInt64) {
		e.tendClients()
		const rest = 20 // However many clients there are, this takes a twentieth of the time.
		e.excess.recountDue.Store(start.Add(rest * time.Since(start)).UnixNano())
	}
}

// A holder is a client whose requests or replies wait in the server.
type holder struct {
	session *Session
	bytes   int64
}

// holders returns the bytes that all clients hold, and those clients that may be
// evicted, greatest first.
func (r *registry) holders() (total int64, evictable []holder) {
	r.mu.Lock()
	for _, s := range r.sessions {
		p := s.lastShown()
		if held := int64(p.unread + p.queuedBytes + s.Output()); held > 0 && !s.killed.Load() {
			if total += held; p.modes&(noEvict|feeding) == 0 {
				evictable = append(evictable, holder{s, held})
			}
		}
	}
	r.mu.Unlock()
	slices.SortFunc(evictable, func(a, b holder) int { return cmp.Compare(b.bytes, a.bytes) })
	return total, evictable
}

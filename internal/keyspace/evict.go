package keyspace

import (
	"time"

	"github.com/riffledb/riffle/internal/process"
)

const (
	// smallExcess is how far over the limit any command brings memory back from.
	smallExcess = 32 << 10
	// briefEvictions take about 200 µs.
	briefEvictions = 512
)

// An evictor is one transaction's share in eviction.
type evictor struct {
	shortlist
	// paid is the arena's balance when there was last room, or room was made.
	paid int64
	// unhelped is the bytes written for which compaction is owed steps.
	unhelped int64
}

// MakeRoom evicts keys before a command that may add about size bytes, and reports
// false if memory is over the limit and there is nothing to evict. The transaction
// must hold no lock; it takes one shard at a time.
//
// Beyond a small excess, a command frees only twice what it brings, or what those
// before it took. So memory stays at the limit, but when the limit is lowered by
// gigabytes, the commands of a loop's turn do not each stop to pay for that.
func (tx *Tx) MakeRoom(size int) bool {
	a, e := tx.env.Arena, &tx.evictor
	written := max(int64(size), a.Balance()-e.paid, 1)
	if size > 0 {
		tx.helpCompact(written)
	}
	relief := 2 * written
	if tx.Charged()-tx.budget.Limit <= smallExcess {
		relief = max(relief, smallExcess)
	}
	target := a.Balance() - relief
	ok := tx.EvictWhile(func() bool { return a.Balance() > target })
	e.paid = a.Balance()
	return ok
}

// NeedsRoom reports whether the next command should be preceded by MakeRoom.
func (tx *Tx) NeedsRoom() bool {
	if tx.OverBudget() || tx.mustHelpCompact() {
		return true
	}
	tx.evictor.paid = tx.env.Arena.Balance()
	return false
}

// Exhausted reports whether the last search for a key to evict was in vain.
func (tx *Tx) Exhausted() bool { return tx.budget.Victims == NoVictims || tx.ks.purse.exhausted.Load() }

// EvictWhile is like MakeRoom, but goes on for as long as more returns true.
func (tx *Tx) EvictWhile(more func() bool) bool {
	defer tx.Select(tx.dbNum)
	defer tx.ActFor(tx.observation.client)
	tx.ActFor(0) // A client must hear of the evictions that it causes too.
	var pace process.Pace
	for n := 1; tx.OverBudget() && !tx.Curbed() && more(); n++ {
		if tx.budget.Victims == NoVictims {
			return false
		}
		if n%briefEvictions == 0 {
			tx.yield()
			pace.Rest()
			tx.RefreshBudget()
			tx.readClock()
		} else if freeing, _ := tx.ks.Discards(); freeing > 0 {
			if !tx.awaitRelief() {
				break
			}
		} else if !tx.evictNext() {
			return false
		}
	}
	return true
}

// awaitRelief is for when memory is on its way back, so that to evict might be
// needless. It waits a moment, unless the excess is small enough to let pass.
func (tx *Tx) awaitRelief() (waited bool) {
	if limit := tx.budget.Limit; tx.Charged()-limit < limit/32 {
		return false
	}
	tx.yield()
	time.Sleep(time.Millisecond)
	tx.Elapse()
	return true
}

// evictNext deals with one candidate, and reports false if there is none.
func (tx *Tx) evictNext() bool {
	l := &tx.evictor.shortlist
	if l.empty() && !tx.nominate() {
		return false
	}
	c := l.take()
	if !tx.lockVictims(c.shard, l.patient) {
		return true
	}
	if tx.Curbed() || tx.ks.isFrozen(c.shard) {
		tx.Unlock()
		return true
	}
	tx.Select(c.db)
	// A key that has been used since it was nominated gets off.
	if r := tx.Peek(c.key); r.Exists() && r.Usage() == c.usage && r.Deadline() == c.deadline {
		tx.evict(c.key)
	}
	tx.Unlock()
	return true
}

// lockVictims locks a shard, unless it is busy and the transaction is not patient.
func (tx *Tx) lockVictims(shard int, patient bool) bool {
	if patient {
		return tx.Lock(1<<shard) == nil
	}
	return tx.tryLock(shard)
}

// evict is where every eviction happens. Unlike an expiry, it is a promise: a
// client that finds the key gone must not find it back after a crash.
func (tx *Tx) evict(key []byte) {
	r, pos := tx.find(key)
	v := tx.openBriefly(key, pos, r)
	v.cause = evicted
	tx.remove(v)
	tx.settle(v)
	tx.Record(unlinkName, [][]byte{key})
	tx.stats.Evicted++
}

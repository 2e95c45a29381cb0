package keyspace

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/process"
)

// Shards is a set of shards.
type Shards uint64

// AllShards is what a command that concerns every key must lock.
const AllShards = ^Shards(0)

func (s Shards) first() int   { return bits.TrailingZeros64(uint64(s)) % shardCount }
func (s Shards) rest() Shards { return s & (s - 1) }

// patience is how long a worker retries before it yields and sleeps.
const patience = time.Millisecond

// Lock locks the given shards; the transaction must hold none. It fails only
// if it has to wait for a holder of the turn who has declared itself busy.
func (tx *Tx) Lock(want Shards) error {
	for rest := want; rest != 0; rest = rest.rest() {
		if !tx.ks.shards[rest.first()].TryLock() {
			tx.held = want &^ rest
			return tx.lockContended(want)
		}
	}
	tx.held = want
	return nil
}

func (tx *Tx) lockContended(want Shards) error {
	defer tx.noteWait(time.Now())
	var blocker *shard
	locked := func() bool {
		for missing := want &^ tx.held; missing != 0; missing = missing.rest() {
			if blocker = &tx.ks.shards[missing.first()]; !process.Spin(blocker.TryLock) {
				tx.release(tx.held) // The holder of the turn may be waiting for one.
				return false
			}
			tx.held |= 1 << missing.first()
		}
		return true
	}
	if locked() || retry(locked, &blocker.waiters) {
		return nil
	}
	// Queueing for the turn, and then for each shard, is fair however busy they are.
	blocker.waiters.Add(1)
	defer blocker.waiters.Add(-1)
	tx.yield()
	if err := tx.ks.turn.await(); err != nil {
		return err
	}
	tx.claim(want)
	tx.ks.turn.leave()
	tx.Elapse()
	return nil
}

// tryLock locks a shard if that takes no more than microseconds. The transaction must hold none.
func (tx *Tx) tryLock(shard int) bool {
	if !process.Spin(tx.ks.shards[shard].TryLock) {
		return false
	}
	tx.held = 1 << shard
	return true
}

// Roam takes the turn, after which the transaction may touch any key. It must
// hold no shard. Roam fails if the turn's holder has declared itself busy.
func (tx *Tx) Roam() error {
	t := &tx.ks.turn
	if tx.roaming = t.try(); tx.roaming {
		return nil
	}
	defer tx.noteWait(time.Now())
	if !retry(func() bool { return process.Spin(t.try) }, &t.waiters) {
		tx.yield()
		if err := t.await(); err != nil {
			return err
		}
		tx.Elapse()
	}
	tx.roaming = true
	return nil
}

func (tx *Tx) noteWait(since time.Time) { tx.waited += time.Since(since) }

// TakeWaited returns how long Lock and Roam have waited since it was last called.
func (tx *Tx) TakeWaited() (waited time.Duration) {
	waited, tx.waited = tx.waited, 0
	return waited
}

// HoldAll locks every shard. The transaction must be roaming.
func (tx *Tx) HoldAll() { tx.hold(AllShards) }

// RoamEventually is like Roam, but outwaits a busy holder. It is not for event loops.
func (tx *Tx) RoamEventually() {
	tx.ks.turn.token <- struct{}{}
	tx.roaming = true
}

// hold makes sure that the transaction holds the given shards.
func (tx *Tx) hold(want Shards) {
	if want&^tx.held != 0 {
		tx.holdMore(want)
	}
}

func (tx *Tx) holdMore(want Shards) {
	if !tx.roaming {
		panic("keyspace: a command touched a key that it did not declare")
	}
	tx.claim(want)
}

// claim waits for the given shards, which only the holder of the turn may do.
func (tx *Tx) claim(want Shards) {
	for missing := want &^ tx.held; missing != 0; missing = missing.rest() {
		s := &tx.ks.shards[missing.first()]
		if !s.TryLock() && !retry(func() bool { return process.Spin(s.TryLock) }, &s.waiters) {
			tx.yield()
			s.Lock()
		}
	}
	tx.held |= want
}

// Unlock logs the effects, broadcasts their events, and releases the shards and the turn.
func (tx *Tx) Unlock() {
	tx.Broadcast()
	if tx.effects.pending() {
		tx.logEffects()
	}
	tx.release(tx.held)
	if tx.sparesExpired = false; tx.roaming {
		tx.roaming = false
		tx.ks.turn.leave()
	}
	if len(tx.freeing) > 0 {
		tx.awaitFreeing()
	}
}

func (tx *Tx) release(shards Shards) {
	tx.held &^= shards
	for ; shards != 0; shards = shards.rest() {
		s := &tx.ks.shards[shards.first()]
		tx.effects.seen = max(tx.effects.seen, s.mark)
		s.Unlock()
	}
}

// retry calls try until it succeeds or patience runs out. If others have run
// out already, it does not make an event loop wait the same time again.
func retry(try func() bool, waiters *atomic.Int32) bool {
	for start := time.Now(); !try(); process.Pause() {
		if waiters.Load() > 0 || time.Since(start) > patience {
			return false
		}
	}
	return true
}

// The turn is the right to wait for a shard while holding others.
type turn struct {
	token   chan struct{} // Full while the turn is taken.
	waiters atomic.Int32
	stamp   uint64 // As a shard's.

	// busy is what the holder wants everyone told instead of waiting, or nil.
	busy  atomic.Pointer[error]
	mu    sync.Mutex
	alarm chan struct{} // Closed while busy is set. Guarded by mu.
}

func (t *turn) init() { t.token, t.alarm = make(chan struct{}, 1), make(chan struct{}) }

func (t *turn) try() bool {
	select {
	case t.token <- struct{}{}:
		return true
	default:
		return false
	}
}

func (t *turn) await() error {
	t.waiters.Add(1)
	defer t.waiters.Add(-1)
	for {
		t.mu.Lock()
		alarm := t.alarm
		t.mu.Unlock()
		select {
		case t.token <- struct{}{}:
			return nil
		case <-alarm:
			if err := t.busy.Load(); err != nil {
				return *err
			}
		}
	}
}

func (t *turn) leave() {
	if t.busy.Load() != nil {
		t.mu.Lock()
		t.busy.Store(nil)
		t.alarm = make(chan struct{})
		t.mu.Unlock()
	}
	<-t.token
}

// DeclareBusy makes everyone who waits for this roaming transaction, now or
// until it unlocks, fail with err instead.
func (tx *Tx) DeclareBusy(err error) {
	t := &tx.ks.turn
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.busy.Swap(&err) == nil {
		close(t.alarm)
	}
}

// Busy returns the error that a roaming transaction has declared, if any.
func (ks *Keyspace) Busy() error {
	if err := ks.turn.busy.Load(); err != nil {
		return *err
	}
	return nil
}

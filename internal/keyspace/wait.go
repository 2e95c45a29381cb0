package keyspace

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/process"
)

// A Waiter stands in line for keys that have nothing for it yet. Whoever changes
// such a key finds it among its ready keys, and calls [Tx.ServeReady].
type Waiter struct {
	// Owner is for whoever serves the waiter.
	Owner any
	// Type is what a key must hold to be worth a try. With Always, any change
	// is: also one that deletes the key or gives it another type.
	Type   object.Type
	Always bool
	// Shards are those that serving it needs.
	Shards Shards

	places []place
	first  [1]place // Most wait for one key.
}

// A place is a waiter's link in one line. Once removed it keeps its next, so
// that a walk which has reached it can go on.
type place struct {
	waiter     *Waiter
	line       *line
	prev, next *place
}

// A line is the waiters for one key, in order of arrival.
type line struct {
	db         int
	key        []byte
	shard      int
	head, tail *place
	always     atomic.Int32 // How many of them have Always set.
}

// lines are those of one shard. Like watchers, they have a lock of their own so
// that a client can leave without waiting for the shard.
type lines struct {
	mu    sync.Mutex
	byKey map[watchedKey]*line
	count atomic.Int32 // The length of byKey.
}

// Enlist puts w last in line for each key in the selected database.
func (tx *Tx) Enlist(w *Waiter, keys [][]byte) {
	if w.places = w.first[:0]; len(keys) > 1 {
		w.places = make([]place, 0, len(keys))
	}
	for _, key := range keys {
		pos, _ := tx.locate(key)
		shard := pos.shard()
		tx.ks.shards[shard].lines.join(w, tx.dbNum, key, shard)
	}
}

func (ls *lines) join(w *Waiter, db int, key []byte, shard int) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := ls.byKey[watchedKey{db, string(key)}]
	if l == nil {
		if ls.byKey == nil {
			ls.byKey = map[watchedKey]*line{}
		}
		l = &line{db: db, key: append([]byte{}, key...), shard: shard}
		ls.byKey[watchedKey{db, string(key)}] = l
		ls.count.Add(1)
	} else if l.tail.waiter == w {
		return // It named the key twice.
	}
	w.places = append(w.places, place{waiter: w, line: l, prev: l.tail})
	p := &w.places[len(w.places)-1]
	if l.tail == nil {
		l.head = p
	} else {
		l.tail.next = p
	}
	if l.tail = p; w.Always {
		l.always.Add(1)
	}
}

// Dismiss takes w out of its lines for good. It needs no lock.
func (ks *Keyspace) Dismiss(w *Waiter) {
	for i := range w.places {
		p := &w.places[i]
		ks.shards[p.line.shard].lines.leave(p)
	}
	w.places = nil
}

func (ls *lines) leave(p *place) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l := p.line
	if p.prev == nil {
		l.head = p.next
	} else {
		p.prev.next = p.next
	}
	if p.next == nil {
		l.tail = p.prev
	} else {
		p.next.prev = p.prev
	}
	if p.prev = nil; p.waiter.Always {
		l.always.Add(-1)
	}
	if l.head == nil {
		delete(ls.byKey, watchedKey{l.db, string(l.key)})
		ls.count.Add(-1)
	}
}

func (ls *lines) any() bool { return ls.count.Load() > 0 }

// after returns the place that follows p in l, or the first if p is nil.
func (ls *lines) after(l *line, p *place) *place {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if p == nil {
		return l.head
	}
	return p.next
}

// AwaitedKeys counts the keys that have waiters, and those among them for which
// some waiter has Always set.
func (ks *Keyspace) AwaitedKeys() (all, always int) {
	ks.eachLine(func(l *line) {
		if all++; l.always.Load() > 0 {
			always++
		}
	})
	return all, always
}

func (ks *Keyspace) eachLine(visit func(*line)) {
	for i := range ks.shards {
		ls := &ks.shards[i].lines
		ls.mu.Lock()
		for _, l := range ls.byKey {
			visit(l)
		}
		ls.mu.Unlock()
	}
}

// noteReady notes that key has changed, in case it is awaited.
func (tx *Tx) noteReady(ls *lines, db int, key []byte) {
	ls.mu.Lock()
	l := ls.byKey[watchedKey{db, string(key)}]
	ls.mu.Unlock()
	if n := len(tx.ready); l != nil && (n == 0 || tx.ready[n-1] != l) {
		tx.ready = append(tx.ready, l)
	}
}

// Wake gives the waiters for key another try, although it has not changed as
// WATCH sees it.
func (tx *Tx) Wake(key []byte) {
	pos, _ := tx.locate(key)
	if ls := &tx.ks.shards[pos.shard()].lines; ls.any() {
		tx.noteReady(ls, tx.dbNum, key)
	}
}

// noteAllReady notes that any key of databases a and b may have changed.
func (tx *Tx) noteAllReady(a, b int) {
	tx.ks.eachLine(func(l *line) {
		if l.db == a || l.db == b {
			tx.ready = append(tx.ready, l)
		}
	})
}

// HasReady reports whether the transaction has changed a key that is awaited.
func (tx *Tx) HasReady() bool { return len(tx.ready) > 0 }

// ServeReady calls try for each waiter that a ready key may now satisfy, with
// its database selected and its shards held. try reports whether it was served,
// and may make more keys ready. It can meet a waiter that has been dismissed.
//
// The transaction must have no command or batch under way. It keeps the shards
// that it holds for as long as it can, so that nobody comes between a push and
// the pop that waited for it. It must be unlocked afterwards.
func (tx *Tx) ServeReady(try func(*Waiter) bool) {
	defer tx.Select(tx.dbNum)
	for len(tx.ready) > 0 {
		lines := tx.ready
		tx.ready, tx.served = tx.served[:0], lines
		for i, l := range lines {
			if tx.serveLine(l, try) != nil {
				tx.ready = append(tx.ready, lines[i:]...)
				tx.neglectReady()
				break
			}
		}
		clear(lines)
	}
}

var errPaused = errors.New("keyspace: paused")

func (tx *Tx) serveLine(l *line, try func(*Waiter) bool) error {
	tx.Select(l.db)
	ls := &tx.ks.shards[l.shard].lines
	for p := ls.after(l, nil); p != nil; p = ls.after(l, p) {
		w := p.waiter
		if err := tx.widen(w.Shards); err != nil {
			return err
		}
		if tx.ks.Paused() && !tx.Following() { // A follower's waiters only read.
			return errPaused
		}
		switch r := tx.Peek(l.key); {
		case w.Always || r.Exists() && r.Type() == w.Type:
			// Were a try that fails to make keys ready, this might never end.
			if before := len(tx.ready); !try(w) {
				tx.ready = tx.ready[:before]
			}
		case !r.Exists() && l.always.Load() == 0:
			return nil
		}
	}
	return nil
}

// widen holds the given shards too or, if that would mean waiting, instead.
func (tx *Tx) widen(want Shards) error {
	if tx.roaming {
		tx.hold(want)
	}
	for missing := want &^ tx.held; missing != 0; missing = missing.rest() {
		if !process.Spin(tx.ks.shards[missing.first()].TryLock) {
			tx.Unlock()
			return tx.Lock(want)
		}
		tx.held |= 1 << missing.first()
	}
	return nil
}

// Seal logs the effects so far, and returns the mark that the log must reach
// before anything that the transaction has done or read is shown to a client.
// The shards stay locked, so what is sent now is sent in the order of the writes.
func (tx *Tx) Seal() (mark uint64) {
	if tx.effects.pending() {
		tx.logEffects()
	}
	for held := tx.held; held != 0; held = held.rest() {
		tx.effects.seen = max(tx.effects.seen, tx.ks.shards[held.first()].mark)
	}
	return tx.effects.seen
}

// neglected are the ready keys of transactions that did not serve them: those
// of background work, and those that met a busy script.
type neglected struct {
	mu    sync.Mutex
	lines []*line
}

func (tx *Tx) neglectReady() {
	n := &tx.ks.neglected
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lines, tx.ready = append(n.lines, tx.ready...), nil
}

// Nudge leaves the keys that w waits for as ready, for whoever adopts them. It
// needs no lock, but must not run together with Enlist or Dismiss for w.
func (ks *Keyspace) Nudge(w *Waiter) {
	n := &ks.neglected
	n.mu.Lock()
	defer n.mu.Unlock()
	for i := range w.places {
		n.lines = append(n.lines, w.places[i].line)
	}
}

// HasNeglected reports whether [Tx.AdoptReady] would find anything.
func (ks *Keyspace) HasNeglected() bool {
	ks.neglected.mu.Lock()
	defer ks.neglected.mu.Unlock()
	return len(ks.neglected.lines) > 0
}

// AdoptReady takes on the ready keys that other transactions have left.
func (tx *Tx) AdoptReady() {
	n := &tx.ks.neglected
	n.mu.Lock()
	defer n.mu.Unlock()
	tx.ready, n.lines = append(tx.ready, n.lines...), nil
}

package keyspace

import (
	"bytes"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/table"
)

// A Watch notices changes to a set of keys. The zero value watches nothing.
type Watch struct {
	keys    []watchedKey
	shards  Shards
	touched atomic.Bool
}

type watchedKey struct {
	db  int
	key string
}

// watchers are the watches on the keys of one shard. They have a lock of their
// own so that a client can leave without waiting for the shard.
type watchers struct {
	mu    sync.Mutex
	byKey map[watchedKey]map[*Watch]struct{}
	count atomic.Int32 // The length of byKey.
}

// Watch adds key, in the selected database, to w.
func (tx *Tx) Watch(w *Watch, key []byte) {
	_, pos := tx.find(key) // A key that has expired already must not count as a change.
	k := watchedKey{tx.dbNum, string(key)}
	if tx.ks.shards[pos.shard()].watchers.add(k, w) {
		w.keys = append(w.keys, k)
		w.shards |= 1 << pos.shard()
	}
}

// Len returns the number of keys watched.
func (w *Watch) Len() int { return len(w.keys) }

// Shards returns what [Tx.Disturbed] needs locked.
func (w *Watch) Shards() Shards { return w.shards }

// Disturbed reports whether a key of w has changed or expired since it was added.
func (tx *Tx) Disturbed(w *Watch) bool {
	if w.Touched() {
		return true
	}
	selected := tx.dbNum
	for _, k := range w.keys {
		tx.Select(k.db)
		tx.find([]byte(k.key))
	}
	tx.Select(selected)
	return w.touched.Load()
}

// Unwatch empties w. It needs no lock.
func (ks *Keyspace) Unwatch(w *Watch) {
	if len(w.keys) == 0 {
		return
	}
	for _, k := range w.keys {
		pos := Position(table.Order{Secret: ks.Secret(), BySlot: ks.bySlot}.Sum([]byte(k.key)))
		ks.shards[pos.shard()].watchers.remove(k, w)
	}
	w.keys, w.shards = nil, 0
	w.touched.Store(false)
}

func (ws *watchers) any() bool { return ws.count.Load() > 0 }

func (ws *watchers) add(k watchedKey, w *Watch) (added bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byKey == nil {
		ws.byKey = map[watchedKey]map[*Watch]struct{}{}
	}
	if ws.byKey[k] == nil {
		ws.byKey[k] = map[*Watch]struct{}{}
		ws.count.Add(1)
	}
	_, had := ws.byKey[k][w]
	ws.byKey[k][w] = struct{}{}
	return !had
}

func (ws *watchers) remove(k watchedKey, w *Watch) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	watches, found := ws.byKey[k] // They may have been dismissed.
	if delete(watches, w); found && len(watches) == 0 {
		delete(ws.byKey, k)
		ws.count.Add(-1)
	}
}

func (ws *watchers) keys() []watchedKey {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Collect(maps.Keys(ws.byKey))
}

func (ws *watchers) touch(db int, key []byte) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for w := range ws.byKey[watchedKey{db, string(key)}] {
		w.touched.Store(true)
	}
}

// tellWatchers tells those among ws who watch key that it has changed, once that is certain.
func (tx *Tx) tellWatchers(ws *watchers, db int, key []byte) {
	if !tx.Tentative() {
		ws.touch(db, key)
		return
	}
	kept := bytes.Clone(key)
	tx.Announce(func() { ws.touch(db, kept) })
}

// Touched reports whether a key of w is known to have changed. Any goroutine may call it.
func (w *Watch) Touched() bool { return w.touched.Load() }

// WatchedKeys counts the keys that anyone watches.
func (ks *Keyspace) WatchedKeys() (n int) {
	for i := range ks.shards {
		n += int(ks.shards[i].watchers.count.Load())
	}
	return n
}

package command

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/keyspace"
)

// A trackingTable knows which clients may be caching which keys. As in Redis, a
// key's name stands for it in every database.
//
// Its locks are taken after the keyspace's shards and before any mailbox, and mu
// before that of a part.
type trackingTable struct {
	engine *Engine
	parts  [64]trackingPart
	keys   atomic.Int64

	mu      sync.RWMutex
	clients map[int64]*tracker // Those with tracking on.
	// byPrefix has the BCAST clients, and lengths counts their prefixes of each length.
	byPrefix map[string]map[*tracker]struct{}
	lengths  map[int]int
	// sortedLengths is the keys of lengths, or nil if there are none.
	sortedLengths atomic.Pointer[[]int]
}

type trackingPart struct {
	mu    sync.Mutex
	byKey map[string]*readers
	items int // The total of the readers.
	_     [arena.CacheLine]byte
}

// readers are the clients that have read a key since it last changed, in order of id.
type readers struct {
	list  []*tracker
	first [1]*tracker
}

const trackingEvents = keyspace.Writes | keyspace.Losses | keyspace.Flushes | keyspace.Reads

var trackingSeed = maphash.MakeSeed()

func (tt *trackingTable) partOf(key []byte) *trackingPart {
	return &tt.parts[maphash.Bytes(trackingSeed, key)%uint64(len(tt.parts))]
}

// setMode turns tracking on or, if m is nil, off.
func (tt *trackingTable) setMode(t *tracker, m *trackingMode) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if tt.clients == nil {
		tt.clients, tt.byPrefix, tt.lengths = map[int64]*tracker{}, map[string]map[*tracker]struct{}{}, map[int]int{}
	}
	if old := t.mode.Swap(m); old != nil {
		delete(tt.clients, t.id)
		tt.removePrefixes(t, old.prefixes)
	}
	if m != nil {
		tt.clients[t.id] = t
		tt.addPrefixes(t, m.prefixes)
	}
	if lengths := slices.Sorted(maps.Keys(tt.lengths)); len(lengths) > 0 {
		tt.sortedLengths.Store(&lengths)
	} else {
		tt.sortedLengths.Store(nil)
	}
	if len(tt.clients) > 0 {
		tt.engine.keyspace.Heed(trackingEvents, trackingEvents)
	} else {
		tt.engine.keyspace.Heed(trackingEvents, 0)
		tt.clear()
	}
}

func (tt *trackingTable) addPrefixes(t *tracker, prefixes []string) {
	for _, prefix := range prefixes {
		if tt.byPrefix[prefix] == nil {
			tt.byPrefix[prefix] = map[*tracker]struct{}{}
			tt.lengths[len(prefix)]++
		}
		tt.byPrefix[prefix][t] = struct{}{}
	}
}

func (tt *trackingTable) removePrefixes(t *tracker, prefixes []string) {
	for _, prefix := range prefixes {
		if delete(tt.byPrefix[prefix], t); len(tt.byPrefix[prefix]) > 0 {
			continue
		}
		delete(tt.byPrefix, prefix)
		if tt.lengths[len(prefix)]--; tt.lengths[len(prefix)] == 0 {
			delete(tt.lengths, len(prefix))
		}
	}
}

// clear forgets every key, and tells nobody.
func (tt *trackingTable) clear() {
	for i := range tt.parts {
		p := &tt.parts[i]
		p.mu.Lock()
		tt.keys.Add(-int64(len(p.byKey)))
		p.byKey, p.items = nil, 0
		p.mu.Unlock()
	}
}

// remember notes that t has read key, which must still be locked.
func (tt *trackingTable) remember(t *tracker, key []byte) {
	p := tt.partOf(key)
	p.mu.Lock()
	r := p.byKey[string(key)]
	isNew := r == nil
	if isNew {
		if r = new(readers); p.byKey == nil {
			p.byKey = map[string]*readers{}
		}
		r.list, p.byKey[string(key)] = r.first[:0], r
		tt.keys.Add(1)
	}
	p.items += r.add(t)
	p.mu.Unlock()
	if isNew {
		tt.shed()
	}
}

func (tt *trackingTable) rememberFor(client int64, key []byte) {
	tt.mu.RLock()
	t := tt.clients[client]
	tt.mu.RUnlock()
	if t != nil {
		tt.remember(t, key)
	}
}

// add returns by how much the list has grown.
func (r *readers) add(t *tracker) int {
	find := func() (int, bool) {
		return slices.BinarySearchFunc(r.list, t.id, func(other *tracker, id int64) int { return cmp.Compare(other.id, id) })
	}
	before := len(r.list)
	at, found := find()
	if found {
		return 0
	}
	if before == cap(r.list) {
		// Or a key that never changes would collect every client there has been.
		r.list = slices.DeleteFunc(r.list, func(other *tracker) bool { return other.mode.Load() == nil })
		at, _ = find()
	}
	r.list = slices.Insert(r.list, at, t)
	return len(r.list) - before
}

// take forgets key, and returns its readers. It needs p.mu.
func (tt *trackingTable) take(p *trackingPart, key []byte) []*tracker {
	r := p.byKey[string(key)]
	if r == nil {
		return nil
	}
	delete(p.byKey, string(key))
	p.items -= len(r.list)
	tt.keys.Add(-1)
	return r.list
}

var shedders = sync.Pool{New: func() any { return new(invalidator) }}

// shed invalidates a key at random, if there are more than tracking-table-max-keys.
func (tt *trackingTable) shed() (more bool) {
	if limit := tt.engine.Config().TrackingTableMaxKeys; limit == 0 || tt.keys.Load() <= limit {
		return false
	}
	start := rand.IntN(len(tt.parts))
	for i := range tt.parts {
		if tt.shedFrom(&tt.parts[(start+i)%len(tt.parts)]) {
			return true
		}
	}
	return false
}

func (tt *trackingTable) shedFrom(p *trackingPart) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name := range p.byKey {
		in, key := shedders.Get().(*invalidator), []byte(name)
		in.tellReaders(tt.take(p, key), key, 0, 0)
		shedders.Put(in)
		return true
	}
	return false
}

// shrink sheds keys for a moment, in case the limit has been lowered.
func (tt *trackingTable) shrink() {
	const budget = 10 * time.Millisecond
	for start := time.Now(); tt.shed() && time.Since(start) < budget; {
	}
}

// census counts what INFO reports.
func (tt *trackingTable) census() (clients, keys, items, prefixes int) {
	tt.mu.RLock()
	defer tt.mu.RUnlock()
	for i := range tt.parts {
		p := &tt.parts[i]
		p.mu.Lock()
		keys, items = keys+len(p.byKey), items+p.items
		p.mu.Unlock()
	}
	return len(tt.clients), keys, items, len(tt.byPrefix)
}

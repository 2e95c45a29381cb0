package command

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/table"
)

// A trackingTable knows which clients may be caching which keys. As in Redis, a
// key's name stands for it in every database.
//
// Its locks are taken after the keyspace's shards and before any mailbox, and mu
// before that of a part.
type trackingTable struct {
	engine  *Engine
	hasher  table.Hasher
	parts   [64]trackingPart
	keys    atomic.Int64
	freeing sync.WaitGroup

	// clients has the tracker for the id of each client with tracking on. Like
	// what follows it, it changes only under mu.
	clients     sync.Map
	mu          sync.RWMutex
	clientCount int
	// byPrefix has the BCAST clients, and lengths counts their prefixes of each length.
	byPrefix map[string]map[*tracker]struct{}
	lengths  map[int]int
	// sortedLengths is the keys of lengths, or nil if there are none.
	sortedLengths atomic.Pointer[[]int]
}

// A trackingPart is off-heap, or collecting garbage would have to walk a million keys.
type trackingPart struct {
	mu    sync.Mutex
	arena *arena.Arena
	byKey table.Table // Of readers.
	items int         // The total of the readers.
	_     [arena.CacheLine]byte
}

// readers are the ids, in order, of the clients that have read a key since it
// last changed. The entry's payload is their number, and then room for them.
type readers entry.Entry

const idSize = 8

func newReaders(a *arena.Arena, key []byte, ids []int64, room int) readers {
	e, _ := entry.New(a, key, (1+room)*idSize)
	r := readers(e)
	r.setLen(len(ids))
	copy(r.ids(), ids)
	return r
}

func (r readers) words() []int64 {
	_, payload := entry.Entry(r).Split()
	return arena.SliceAt[int64](payload, (arena.Ref(r).Size()-int(payload-arena.Ref(r)))/idSize)
}

// ids has the capacity of the entry.
func (r readers) ids() []int64 {
	words := r.words()
	return words[1 : 1+words[0]]
}

func (r readers) setLen(n int) { r.words()[0] = int64(n) }

const trackingEvents = keyspace.Writes | keyspace.Losses | keyspace.Flushes | keyspace.Reads

func (tt *trackingTable) init(e *Engine) {
	tt.engine, tt.hasher = e, table.Hasher{Secret: rand.Uint64()}
	tt.byPrefix, tt.lengths = map[string]map[*tracker]struct{}{}, map[int]int{}
	for i := range tt.parts {
		tt.parts[i].arena = e.keyspace.NewArena()
	}
}

func (tt *trackingTable) close() {
	tt.clear()
	tt.freeing.Wait()
}

// locate returns the part for key, and its position in that.
func (tt *trackingTable) locate(key []byte) (*trackingPart, table.Position) {
	sum := tt.hasher.Sum(key)
	return &tt.parts[(sum>>table.PositionBits)%uint64(len(tt.parts))], table.Position(sum) % table.End
}

// modeOf returns nil if the client has gone, or has turned tracking off.
func (tt *trackingTable) modeOf(id int64) *trackingMode {
	if t, found := tt.clients.Load(id); found {
		return t.(*tracker).mode.Load()
	}
	return nil
}

// setMode turns tracking on or, if m is nil, off.
func (tt *trackingTable) setMode(t *tracker, m *trackingMode) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	if old := t.mode.Swap(m); old != nil {
		tt.clientCount--
		tt.removePrefixes(t, old.prefixes)
	}
	if m != nil {
		tt.clientCount++
		tt.clients.Store(t.id, t)
		tt.addPrefixes(t, m.prefixes)
	} else {
		tt.clients.Delete(t.id)
	}
	if lengths := slices.Sorted(maps.Keys(tt.lengths)); len(lengths) > 0 {
		tt.sortedLengths.Store(&lengths)
	} else {
		tt.sortedLengths.Store(nil)
	}
	if tt.clientCount > 0 {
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

// clear forgets every key, and tells nobody. They are freed in the background.
func (tt *trackingTable) clear() {
	var old []table.Table
	for i := range tt.parts {
		p := &tt.parts[i]
		if p.mu.Lock(); p.byKey.Len() > 0 {
			tt.keys.Add(-int64(p.byKey.Len()))
			old, p.byKey, p.items = append(old, p.byKey), table.Table{}, 0
		}
		p.arena.Trim()
		p.mu.Unlock()
	}
	if len(old) == 0 {
		return
	}
	tt.freeing.Go(func() {
		a := tt.engine.keyspace.NewArena()
		for i := range old {
			old[i].FreeAll(a)
			runtime.Gosched()
		}
		a.Trim()
	})
}

// remember notes that a client has read key, which must still be locked.
func (tt *trackingTable) remember(client int64, key []byte) {
	p, pos := tt.locate(key)
	p.mu.Lock()
	e := p.byKey.Find(pos, key)
	if e == 0 {
		p.byKey.Insert(p.arena, tt.hasher, pos, entry.Entry(newReaders(p.arena, key, []int64{client}, 1)))
		p.items++
		tt.keys.Add(1)
	} else if ids := readers(e).ids(); !hasID(ids, client) {
		p.items += tt.addReader(p, pos, readers(e), client) - len(ids)
	}
	p.mu.Unlock()
	if e == 0 {
		tt.shed()
	}
}

func hasID(ids []int64, id int64) bool {
	_, found := slices.BinarySearch(ids, id)
	return found
}

// addReader returns how many readers there then are.
func (tt *trackingTable) addReader(p *trackingPart, pos table.Position, r readers, client int64) int {
	ids := r.ids()
	if len(ids) == cap(ids) {
		// Or a key that never changes would collect every client there has been.
		ids = slices.DeleteFunc(ids, func(id int64) bool { return tt.modeOf(id) == nil })
		old := r
		r = newReaders(p.arena, entry.Entry(old).Name(), ids, 2*len(ids)+1)
		p.byKey.Replace(pos, entry.Entry(old), entry.Entry(r))
		p.arena.Free(arena.Ref(old))
		ids = r.ids()
	}
	at, _ := slices.BinarySearch(ids, client)
	ids = slices.Insert(ids, at, client)
	r.setLen(len(ids))
	return len(ids)
}

// forget drops an entry of p, which must be locked.
func (tt *trackingTable) forget(p *trackingPart, pos table.Position, e entry.Entry) {
	p.items -= len(readers(e).ids())
	p.byKey.Remove(p.arena, tt.hasher, pos, e)
	p.arena.Free(arena.Ref(e))
	tt.keys.Add(-1)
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
	if p.byKey.Len() == 0 {
		return false
	}
	in, e := shedders.Get().(*invalidator), p.byKey.Random()
	in.table = tt
	in.tellReaders(readers(e), 0, 0)
	in.table = nil
	shedders.Put(in)
	tt.forget(p, tt.hasher.Position(e.Name()), e)
	return true
}

// tidy sheds keys for a moment, in case the limit has been lowered, and
// publishes the table's use of memory.
func (tt *trackingTable) tidy() {
	const budget = 10 * time.Millisecond
	start := time.Now()
	for more := true; more; {
		more = tt.shed() && time.Since(start) < budget
	}
	tt.census()
}

// census counts what INFO reports, and publishes the table's use of memory.
func (tt *trackingTable) census() (clients, keys, items, prefixes int) {
	tt.mu.RLock()
	defer tt.mu.RUnlock()
	for i := range tt.parts {
		p := &tt.parts[i]
		p.mu.Lock()
		p.arena.Publish()
		keys, items = keys+p.byKey.Len(), items+p.items
		p.mu.Unlock()
	}
	return tt.clientCount, keys, items, len(tt.byPrefix)
}

// Package keyspace holds the databases, and is the only way to reach them.
//
// Every key has a position, taken from its hash or, in a cluster, its slot and
// its hash. A shard is a range of positions, in all databases, under one lock. A worker reaches keys through
// its [Tx], which locks their shards, hides those that have expired, and tells
// watchers about every change, so that no command has to remember to.
//
// # Locking
//
// Most commands name their keys, and lock all their shards before they start.
// A script finds its keys as it goes, so it locks each shard at first touch,
// and holds them all to its end. Two such lockers could deadlock; therefore
// only the holder of the turn may wait for a shard while it holds another.
package keyspace

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/catalog"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/table"
)

const (
	shardBits  = 6
	shardCount = 1 << shardBits
)

// A Position is a key's place in the order of the keyspace: its shard, above
// its position in that shard's table. Every Position is less than 10^14.
type Position uint64

// End is one more than the last Position.
const End Position = shardCount << table.PositionBits

func (p Position) shard() int            { return int(p>>table.PositionBits) % shardCount }
func (p Position) local() table.Position { return table.Position(p) % table.End }
func startOf(shard int) Position         { return Position(shard) << table.PositionBits }

// A Keyspace is a set of numbered databases. It is safe for concurrent use.
type Keyspace struct {
	heap   *arena.Heap
	secret atomic.Uint64 // Of the hash. It changes only while there are no keys.
	bySlot bool
	clock  func() time.Time
	limits atomic.Pointer[object.Limits]
	// databases is off-heap, like the tables that prefetching reads through it.
	databases []database
	block     arena.Ref
	// visible counts the databases that are for clients.
	visible int

	capture atomic.Pointer[capture]
	// wholesale lets one snapshot be taken or restored at a time.
	wholesale await.Turn
	// copying counts the copies of slots that have it, or wait for it.
	copying atomic.Int32
	intake  *intake
	// drops counts the times that keys have left with their slots. It changes under every shard.
	drops int
	// frozen is the Shards in which nothing is to be swept or evicted.
	frozen   atomic.Uint64
	listings listings

	// log, tap and tapped change only under the turn and every shard.
	log           Log
	concurrentLog ConcurrentLog // The same, if it is one.
	tap           Tap
	tapped        Shards
	relay         atomic.Pointer[Relay]
	standing      atomic.Uint32

	// heeded is the Classes of event that transactions raise.
	heeded      atomic.Uint32
	newObserver func() Observer

	turn   turn
	shards [shardCount]shard

	neglected neglected

	paged pagedKeys

	purse      purse
	compaction compaction

	discards sync.WaitGroup
	// discardsReset is discardsEnded as of the last ResetStats.
	discardsBegun, discardsEnded, discardsReset atomic.Int64

	statsMu sync.Mutex
	stats   Stats
}

type shard struct {
	sync.Mutex
	// waiters counts those who have given up spinning for the lock.
	waiters atomic.Int32
	// epoch changes only under every shard.
	epoch object.Epoch
	// mark is that of the latest effects on the shard, and stamp orders the next after them.
	mark, stamp uint64
	watchers    watchers
	lines       lines
	_           [arena.CacheLine]byte // Keeps locks from sharing a cache line.
}

type database [shardCount]part

// A part is the keys of one database in one shard. It is guarded by the shard's lock.
type part struct {
	keys      catalog.Catalog
	deadlines timetable
	// hashes has the times at which hashes are due to lose a field.
	hashes timetable
}

// Stats counts what has happened to keys.
type Stats struct {
	// Hits and Misses count the keys that commands read.
	Hits, Misses int64
	Changes      int64
	// Expired counts keys, and ExpiredFields the fields of hashes.
	Expired, ExpiredFields int64
	Evicted                int64
}

// New returns a keyspace of empty databases, which tells the time by clock.
func New(databases int, limits object.Limits, clock func() time.Time) (*Keyspace, error) {
	heap, err := arena.NewHeap()
	if err != nil {
		return nil, err
	}
	ks := &Keyspace{heap: heap, clock: clock, visible: databases, wholesale: await.NewTurn()}
	ks.secret.Store(rand.Uint64())
	ks.turn.init()
	ks.SetLimits(limits)
	ks.SetBudget(Budget{})
	a := heap.NewArena()
	ks.block = a.Alloc(databases * arena.SizeOf[database]())
	ks.databases = arena.SliceAt[database](ks.block, databases)
	clear(ks.databases)
	a.Trim()
	return ks, nil
}

// Close frees every key. No transaction may be in use, then or later.
func (ks *Keyspace) Close() {
	a := ks.heap.NewArena()
	for i := range ks.databases {
		ks.databases[i].free(a)
	}
	if ks.intake != nil {
		ks.intake.free(a)
	}
	a.Free(ks.block)
	a.Trim()
	ks.discards.Wait()
	arena.Release()
}

// Databases returns the number of databases.
func (ks *Keyspace) Databases() int { return ks.visible }

// SetLimits changes the limits that later writes obey.
func (ks *Keyspace) SetLimits(limits object.Limits) { ks.limits.Store(&limits) }

// Used returns the bytes that the data occupies, as last published.
func (ks *Keyspace) Used() int64 { return ks.heap.Used() }

// Stats returns the counts that transactions have published.
func (ks *Keyspace) Stats() Stats {
	ks.statsMu.Lock()
	defer ks.statsMu.Unlock()
	return ks.stats
}

// ResetStats sets the counts of reads, expiries and evictions to zero.
func (ks *Keyspace) ResetStats() {
	ks.statsMu.Lock()
	defer ks.statsMu.Unlock()
	ks.discardsReset.Store(ks.discardsEnded.Load())
	ks.stats = Stats{Changes: ks.stats.Changes}
}

func (ks *Keyspace) addStats(s Stats) {
	ks.statsMu.Lock()
	defer ks.statsMu.Unlock()
	ks.stats.Hits += s.Hits
	ks.stats.Misses += s.Misses
	ks.stats.Changes += s.Changes
	ks.stats.Expired += s.Expired
	ks.stats.Evicted += s.Evicted
	ks.stats.ExpiredFields += s.ExpiredFields
}

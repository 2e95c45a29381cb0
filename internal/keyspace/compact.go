package keyspace

import (
	"bytes"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/table"
)

const (
	// movesPerHold is how many keys or elements a step looks at: 100 µs of work if all move.
	movesPerHold = 256
	// leastWaste is not worth a pass, however little is in use.
	leastWaste = 1 << 20
	// bytesPerStep is how much a writer may write for each step that it takes, once
	// it has to help. A pass is then over before the data has turned over by much.
	bytesPerStep = 512
	// stepsPerHelp are taken together, to be worth handing on the event loop.
	stepsPerHelp = 16
	// coarsenEvery leaves a pass hours to end before a fine time wraps around.
	coarsenEvery = object.FineLife / 4
)

// A compaction walks through every key, in passes. A pass moves records and the
// blocks of large values out of condemned slabs, and coarsens times of use.
// Any transaction may take the next step.
type compaction struct {
	// residue is the bytes of the slabs that the last pass could not empty.
	residue atomic.Int64
	running atomic.Bool

	mu   sync.Mutex // Held for a step, and guards the rest.
	pace process.Pace
	// coarsenAt is when a pass is owed to fine times, or zero if there are none.
	coarsenAt object.Deadline
	shard, db int
	from      table.Position
	// linked is the keys that the walk has met whose own blocks are still to be
	// done, and cursor is the place in the last of them.
	linked    [][]byte
	cursor    uint64
	condemned []entry.Entry
}

// Stranded returns the bytes that the data holds but does not use, and that
// compaction would give back.
func (ks *Keyspace) Stranded() int64 { return ks.heap.Reclaimable() }

// Compacting reports whether a pass is under way.
func (ks *Keyspace) Compacting() bool { return ks.compaction.running.Load() }

// waste returns the bytes that a pass can be expected to gain.
func (ks *Keyspace) waste() int64 { return ks.Stranded() - ks.compaction.residue.Load() }

// tolerableWaste is what a pass must gain to be worth its while.
func (tx *Tx) tolerableWaste() int64 {
	tolerable := tx.ks.Used() / 8
	if limit := tx.budget.Limit; limit > 0 {
		tolerable = min(tolerable, limit/32)
	}
	return max(tolerable, leastWaste)
}

// CompactWhile does any compaction that is due, for as long as more returns true.
// The transaction must hold no lock.
func (tx *Tx) CompactWhile(more func() bool) {
	c := &tx.ks.compaction
	if stranded := tx.ks.Stranded(); stranded < c.residue.Load() {
		c.residue.Store(stranded) // Those slabs have been filled, or emptied.
	}
	for more() {
		if !tx.compactStep() {
			return
		}
	}
}

// mustHelpCompact reports whether writers are stranding memory faster than the
// background gets it back.
func (tx *Tx) mustHelpCompact() bool { return tx.ks.waste() > max(tx.budget.Limit/16, 2*leastWaste) }

// helpCompact takes a writer's share of steps. It yields first, since even one
// step for each command would make a loop's turn last tens of milliseconds.
func (tx *Tx) helpCompact(written int64) {
	if !tx.mustHelpCompact() {
		return
	}
	e := &tx.evictor
	if e.unhelped += written; e.unhelped < stepsPerHelp*bytesPerStep {
		return
	}
	steps := e.unhelped / bytesPerStep
	e.unhelped = 0
	tx.yield()
	for steps > 0 && tx.mustHelpCompact() && tx.compactStep() {
		steps--
	}
	tx.Elapse()
}

// compactStep does one hold's work, and reports false if none is due or possible now.
// Helpers sleep until it is their turn, and so leave the processors to the event loops.
func (tx *Tx) compactStep() bool {
	c := &tx.ks.compaction
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.running.Load() {
		return tx.beginPass()
	}
	switch c.pace.Rest(); {
	case c.shard == shardCount:
		c.residue.Store(tx.ks.heap.Pardon())
		c.running.Store(false)
		arena.Release() // The slabs of other sizes may not fit in the gaps.
	case !tx.tryLock(c.shard):
		return false
	case tx.Outdated():
		tx.Unlock()
		return false
	default:
		selected := tx.dbNum
		tx.compactShard(c)
		tx.Select(selected)
		tx.Unlock()
	}
	return true
}

func (tx *Tx) beginPass() bool {
	c, now := &tx.ks.compaction, tx.Now()
	next := now + object.Deadline(coarsenEvery.Milliseconds())
	if c.coarsenAt == 0 && tx.budget.timesFinely() {
		c.coarsenAt = next
	}
	owed := c.coarsenAt != 0 && now >= c.coarsenAt
	if !owed && tx.ks.waste() <= tx.tolerableWaste() {
		return false
	}
	if owed {
		if c.coarsenAt = next; !tx.budget.timesFinely() {
			c.coarsenAt = 0
		}
	}
	tx.ks.heap.Condemn()
	tx.env.Arena.Publish()
	c.shard, c.db, c.from = 0, 0, 0
	c.running.Store(true)
	return true
}

func (tx *Tx) compactShard(c *compaction) {
	for c.from == table.End && len(c.linked) == 0 {
		if c.db, c.from = c.db+1, 0; c.db == len(tx.ks.databases) {
			c.shard, c.db = c.shard+1, 0
			return
		}
		if tx.ks.databases[c.db][c.shard].keys.Len() == 0 {
			c.from = table.End
		}
	}
	if tx.Select(c.db); len(c.linked) > 0 {
		tx.compactValue(c)
	} else {
		tx.compactKeys(c)
	}
}

func (tx *Tx) compactKeys(c *compaction) {
	now, coarsen := tx.Now(), !tx.CountsUses()
	c.from = tx.db[c.shard].keys.Compact(tx.env.Arena, tx.env.Order(), c.from, movesPerHold, func(e entry.Entry) {
		r := object.RecordAt(e)
		if coarsen {
			r.Touch(r.Usage().Coarsened(now))
		}
		if r.Form() == object.Linked {
			c.linked = append(c.linked, bytes.Clone(e.Name()))
		}
		if arena.Ref(e).Condemned() {
			c.condemned = append(c.condemned, e)
		}
	})
	for _, e := range c.condemned {
		// Opened as for a write, so that a snapshot follows the move.
		tx.open(&tx.brief, e.Name(), tx.position(e.Name()), object.RecordAt(e), object.None).Relocate()
	}
	c.condemned = c.condemned[:0]
}

func (tx *Tx) compactValue(c *compaction) {
	last := len(c.linked) - 1
	key, next := c.linked[last], uint64(0)
	// Not Peek, which may expire things: compaction must change nothing.
	if e := tx.db[c.shard].keys.Find(tx.position(key).local(), key); e != 0 && object.RecordAt(e).Form() == object.Linked {
		r := object.RecordAt(e)
		tx.brief.Open(&tx.env, nil, 0, key, r, r.Type())
		next = linkedTypes[r.Type()].compact(&tx.brief.Object, c.cursor, movesPerHold)
	}
	if c.cursor = next; next == 0 {
		c.linked[last], c.linked = nil, c.linked[:last]
	}
}

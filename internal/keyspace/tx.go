package keyspace

import (
	"time"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/table"
)

// A Tx is one worker's access to the keyspace. It is reused for one command
// after another:
//
//	tx.Expect(key)  for the keys of this command and of those that follow it
//	tx.Lock(...)
//	...             the command reads and writes
//	tx.Settle()
//	tx.Unlock()
//
// A MULTI block or a script settles after each of its commands, and unlocks
// once. Bytes and objects that a Tx returns are valid until it settles.
type Tx struct {
	ks  *Keyspace
	env object.Env
	// yield is called before anything that may take long. An event loop uses
	// it to pass its other connections to another goroutine.
	yield func()

	db     *database
	dbNum  int
	now    object.Deadline // Zero until the clock is next read.
	micros int64           // The same reading, in microseconds.

	era standing // That of the hash secret.

	budget  *Budget
	measure Victims // That of the budget.

	held    Shards
	roaming bool // Holds the turn, and locks shards at first touch.

	// waited is the time lost to locks since it was last taken.
	waited                         time.Duration
	sparesExpired, leavesUntouched bool

	lookahead

	// views are the objects opened since the last Settle, and then spares.
	views  []*view
	opened int
	edits  []*view // The opened views that may be written.
	brief  view    // For a write that settles at once.
	// freeing is work in the background that Unlock waits for: freeing, or
	// the writing of a snapshot that has fallen behind.
	freeing []chan struct{}
	// ready is the awaited keys that have changed, and served a spare.
	ready, served []*line

	effects effects
	stats   Stats
	undo    undoLog
	evictor evictor
	lapsed  nameList

	observation observation
}

// A view is an opened key, with what it takes to notice how the key changed.
type view struct {
	object.Object
	part     *part // Nil for a scratch value.
	db       int
	pos      Position
	deadline object.Deadline // As of the last settling.
	due      object.Deadline // Likewise.
	was      object.Type     // Likewise; None if the key was missing.
	cause    Cause
	recorder recorder
}

// NewTx returns a transaction for database 0, which calls yield before it does
// anything that may take long.
func (ks *Keyspace) NewTx(yield func()) *Tx {
	tx := &Tx{ks: ks, yield: yield}
	tx.env.Arena, tx.env.BySlot = ks.heap.NewArena(), ks.bySlot
	tx.Select(0)
	tx.Refresh()
	return tx
}

// Select directs later calls at the given database.
func (tx *Tx) Select(db int) { tx.db, tx.dbNum = &tx.ks.databases[db], db }

// DB returns the number of the selected database.
func (tx *Tx) DB() int { return tx.dbNum }

// Databases returns the number of databases.
func (tx *Tx) Databases() int { return tx.ks.visible }

// Limits returns the limits that writes obey.
func (tx *Tx) Limits() *object.Limits { return &tx.env.Limits }

// Yield warns that the command is about to take long.
func (tx *Tx) Yield() { tx.yield() }

// LeaveUntouched says whether reading or editing a key fails to count as a use of it.
func (tx *Tx) LeaveUntouched(leave bool) { tx.leavesUntouched = leave }

// Refresh takes up the present time, limits, budget and hash secret.
func (tx *Tx) Refresh() {
	tx.era = standing(tx.ks.standing.Load()) &^ (oneEra - 1) // First, so that it is never newer than the secret.
	tx.env.Limits, tx.env.Hasher = *tx.ks.limits.Load(), table.Hasher{Secret: tx.ks.Secret()}
	tx.RefreshBudget()
	tx.readClock()
}

// Now returns the time, which stands still between calls to Refresh and Elapse.
func (tx *Tx) Now() object.Deadline {
	if tx.now == 0 {
		tx.readClock()
	}
	return tx.now
}

// NowMicros is [Tx.Now] in Unix microseconds.
func (tx *Tx) NowMicros() int64 {
	tx.Now()
	return tx.micros
}

// Elapse notes that time may have passed. The clock costs more than most
// commands do, so it is read again only if a deadline depends on it.
func (tx *Tx) Elapse() { tx.now = 0 }

func (tx *Tx) readClock() {
	tx.micros = tx.ks.clock().UnixMicro()
	tx.now = object.Deadline(tx.micros / 1000)
	tx.env.Now, tx.env.Usage = clockAt(tx.now), tx.newUsage()
}

func clockAt(t object.Deadline) object.Clock { return object.Clock(t / 1000 % object.ClockPeriod) }

// Settle ends a command: it accounts for the changes made to opened objects,
// and frees scratch values.
func (tx *Tx) Settle() {
	if tx.opened > 0 {
		tx.settleViews()
	}
}

func (tx *Tx) settleViews() {
	for _, v := range tx.edits {
		if v.part == nil {
			tx.remove(v)
		} else {
			tx.settle(v)
		}
	}
	tx.edits, tx.opened = tx.edits[:0], 0
}

// settle is where every change to a single key is noticed.
func (tx *Tx) settle(v *view) {
	if !v.Changed() {
		return
	}
	tx.NoteChange()
	if tx.measure == LeastRecentlyChanged && v.Exists() {
		v.Record().Touch(tx.env.Usage)
	}
	if tx.ks.heeded.Load() != 0 {
		tx.observe(v)
	}
	if now := v.Deadline(); now != v.deadline {
		v.part.deadlines.change(tx.env.Arena, &v.part.keys, v.pos.local(), v.deadline, now)
		v.deadline = now
	}
	if v.Due() != v.due {
		tx.settleDue(v)
	}
	if w := &tx.ks.shards[v.pos.shard()].watchers; w.any() {
		tx.tellWatchers(w, v.db, v.Key())
	}
	if ls := &tx.ks.shards[v.pos.shard()].lines; ls.any() {
		tx.noteReady(ls, v.db, v.Key())
	}
}

// NoteChange says that the running command must be logged. Commands need call
// it only for what is not a key but lasts as keys do, such as functions.
func (tx *Tx) NoteChange() {
	tx.stats.Changes++
	tx.effects.changed = true
}

// NoteMove says that the changes to two keys are the ends of one move, which counts once.
func (tx *Tx) NoteMove() { tx.stats.Changes-- }

// Publish adds what this transaction has counted to the keyspace's totals.
func (tx *Tx) Publish() {
	tx.env.Arena.Publish()
	if tx.HasReady() && tx.held == 0 {
		tx.neglectReady()
	}
	if tx.stats != (Stats{}) {
		tx.ks.addStats(tx.stats)
		tx.stats = Stats{}
	}
}

// Used returns the bytes that the data occupies, with this transaction's writes.
func (tx *Tx) Used() int64 {
	tx.env.Arena.Publish()
	return tx.ks.Used()
}

// Trim publishes, and gives up the memory that the transaction keeps for reuse.
func (tx *Tx) Trim() {
	tx.Publish()
	tx.env.Arena.Trim()
	tx.evictor.shortlist = shortlist{}
	tx.observation.trim()
	tx.observation.observer = nil
	tx.lookahead, tx.views, tx.edits, tx.brief = lookahead{}, nil, nil, view{}
	tx.effects.relayed, tx.effects.rendered = Relayed{}, Effect{}
	tx.effects.encoded, tx.effects.outcome, tx.undo, tx.lapsed = nil, nil, undoLog{}, nameList{}
}

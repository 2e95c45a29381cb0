package keyspace

import (
	"bytes"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
)

// An undoLog holds what takes back a transaction's writes, while a [Savepoint]
// is open. No command knows of it. A key is kept in one of two ways:
//
//   - Whole. A value that is deleted or replaced is set aside instead of freed.
//     One that is edited is copied first, unless it can be kept in parts.
//   - In parts. A large value warns its [object.Guard] before each change, for
//     the sake of snapshots, and a [recorder] listens in.
//
// Steps are undone last first, by ordinary writes, so that indexes and a
// running snapshot follow them as they follow any other.
type undoLog struct {
	// depth counts the open savepoints. recording is set while there is one,
	// but not during a rollback.
	depth     int
	recording bool

	steps []step
	// whole finds the step that keeps a key whole, after which its changes need
	// no more. Those before fence do not count: a step since may depend on the
	// key's value, or be undone without them.
	whole map[address]int
	fence int

	announcements []func()
	text          []byte // The latest block of the bytes that steps refer to.
	size          int    // Roughly the memory that recording has taken.
}

type address struct {
	db  int
	pos Position
}

// A step takes back one change.
type step struct {
	address
	key []byte
	// If isWhole is set, the key gets record, or is deleted if there is none.
	isWhole bool
	record  object.Record
	job     *job // That of a snapshot which is still saving record.
	wait    bool // For record to be freed, if the change stands.
	// Otherwise the key's value is given to inverse, and then gets deadline.
	inverse  func(*object.Object)
	deadline object.Deadline
	// A change to more than one key has undo instead, and perhaps keep.
	undo, keep func()
}

const (
	stepSize  = 160
	textBlock = 16 << 10
	// briefSteps can be undone, or let stand, in well under a millisecond.
	briefSteps = 1024
)

// A Savepoint is a moment that a transaction can go back to.
type Savepoint struct {
	steps, announcements, ready, effects int
	events                               int
	promised                             bool
	relayed                              Relayed
	changes, expired, expiredFields      int64
}

// Begin opens a savepoint, between two commands. It must be given to Commit or
// Rollback before the transaction unlocks, and before any that was opened earlier.
func (tx *Tx) Begin() Savepoint {
	u := &tx.undo
	u.depth, u.recording, u.fence = u.depth+1, true, len(u.steps)
	return Savepoint{
		steps: len(u.steps), announcements: len(u.announcements), ready: len(tx.ready), events: len(tx.observation.events),
		effects: len(tx.effects.encoded), promised: tx.effects.promised, relayed: tx.effects.relayed,
		changes: tx.stats.Changes, expired: tx.stats.Expired,
		expiredFields: tx.stats.ExpiredFields,
	}
}

// Tentative reports whether what the transaction does now may yet be undone.
func (tx *Tx) Tentative() bool { return tx.undo.depth > 0 }

// UndoSize returns roughly the memory that open savepoints take, apart from
// the values that they have set aside.
func (tx *Tx) UndoSize() int { return tx.undo.size }

// Announce is for whatever tells others of the transaction's work. It calls tell
// at once, unless the transaction is tentative. In that case tell, which must
// own the bytes that it uses, is called when the outermost savepoint commits, in
// order and with the locks still held, or else never.
func (tx *Tx) Announce(tell func()) {
	if tx.Tentative() {
		tx.undo.announcements = append(tx.undo.announcements, tell)
	} else {
		tell()
	}
}

// Commit closes the latest savepoint, and lets the writes since then stand for
// as long as those of any outer one do.
func (tx *Tx) Commit() {
	u := &tx.undo
	if u.depth--; u.depth > 0 {
		return
	}
	u.recording = false
	if len(u.steps) > briefSteps {
		tx.yield()
	}
	for i := range u.steps {
		switch s := &u.steps[i]; {
		case s.keep != nil:
			s.keep()
		case s.record.Exists():
			tx.dispose(s.record, s.job, s.wait)
		}
	}
	for _, tell := range u.announcements {
		tell()
	}
	u.reset()
}

// Rollback closes the latest savepoint, to, and takes back everything since.
func (tx *Tx) Rollback(to Savepoint) {
	u, selected := &tx.undo, tx.dbNum
	u.recording = false
	if len(u.steps)-to.steps > briefSteps || u.size > briefSteps*stepSize {
		tx.yield()
	}
	for i := len(u.steps) - 1; i >= to.steps; i-- {
		tx.takeBack(&u.steps[i])
	}
	tx.Select(selected)
	tx.observation.rollBack(to.events)

	clear(u.steps[to.steps:])
	clear(u.announcements[to.announcements:])
	u.steps, u.announcements, u.fence = u.steps[:to.steps], u.announcements[:to.announcements], to.steps
	e := &tx.effects
	e.relayed.rollBack(to.relayed)
	e.encoded, e.promised, e.changed = e.encoded[:to.effects], to.promised, false
	tx.ready, tx.stats.Changes, tx.stats.Expired = tx.ready[:to.ready], to.changes, to.expired
	tx.stats.ExpiredFields = to.expiredFields
	u.depth--
	if u.recording = u.depth > 0; !u.recording {
		u.reset()
	}
}

func (tx *Tx) takeBack(s *step) {
	if s.undo != nil {
		s.undo()
		return
	}
	v := tx.reopen(&tx.brief, s.address, s.key)
	if s.isWhole {
		if tx.remove(v); s.record.Exists() {
			v.Attach(s.record)
		}
	} else {
		if s.inverse != nil {
			if v.Exists() && v.Type() == object.String {
				tx.unguardString(v)
			}
			s.inverse(&v.Object)
		}
		if v.Deadline() != s.deadline {
			v.SetDeadline(s.deadline)
		}
	}
	tx.settle(v)
}

// reopen opens a key for writing, even if it has expired.
func (tx *Tx) reopen(v *view, at address, key []byte) *view {
	tx.Select(at.db)
	var r object.Record
	if e := tx.db[at.pos.shard()].keys.Find(at.pos.local(), key); e != 0 {
		r = object.RecordAt(e)
	}
	return tx.open(v, key, at.pos, r, object.None)
}

func (u *undoLog) reset() {
	if len(u.steps) > briefSteps || len(u.announcements) > briefSteps || u.size > briefSteps*stepSize {
		*u = undoLog{}
		return
	}
	clear(u.steps)
	clear(u.whole)
	clear(u.announcements)
	*u = undoLog{steps: u.steps[:0], whole: u.whole, announcements: u.announcements[:0], text: u.text[:0]}
}

// clone returns a copy of b that lasts as long as the steps do.
func (u *undoLog) clone(b []byte) []byte {
	if cap(u.text)-len(u.text) < len(b) {
		u.text = make([]byte, 0, max(len(b), textBlock))
	}
	u.text, u.size = append(u.text, b...), u.size+len(b)
	return u.text[len(u.text)-len(b) : len(u.text) : len(u.text)]
}

// add starts a step for the key of v, which is valid until the next.
func (u *undoLog) add(v *view) *step {
	at, key := address{v.db, v.pos}, v.Key()
	if n := len(u.steps); n > 0 && bytes.Equal(u.steps[n-1].key, key) {
		key = u.steps[n-1].key
	} else {
		key = u.clone(key)
	}
	u.steps, u.size = append(u.steps, step{address: at, key: key, deadline: v.Deadline()}), u.size+stepSize
	return &u.steps[len(u.steps)-1]
}

// addWhole starts the step that keeps the key of v whole.
func (u *undoLog) addWhole(v *view) *step {
	if u.whole == nil {
		u.whole = map[address]int{}
	}
	s := u.add(v)
	s.isWhole, u.whole[s.address] = true, len(u.steps)-1
	return s
}

// addAcross adds the step for a change that moves values from key to key.
func (u *undoLog) addAcross(undo, keep func()) {
	u.steps, u.size = append(u.steps, step{undo: undo, keep: keep}), u.size+stepSize
	u.fence = len(u.steps)
}

// needs reports whether a change to v must be recorded, given that others are.
func (u *undoLog) needs(v *view) bool {
	if v.part == nil {
		return false
	}
	at := address{v.db, v.pos}
	i, found := u.whole[at]
	if !found || i < u.fence || i >= len(u.steps) {
		return true
	}
	s := &u.steps[i]
	return !s.isWhole || s.address != at || !bytes.Equal(s.key, v.Key())
}

// smallValue is the size up to which copying a value beats any other way to keep it.
const smallValue = 512

// beforeEdit precedes the handing out of v to a command that may write to it
// as the given type. With object.None it may only move or expire it.
func (tx *Tx) beforeEdit(v *view, kind object.Type) {
	switch u := &tx.undo; {
	case !u.needs(v):
	case v.Exists() && v.Type() != kind:
		u.add(v)
	case v.Form() == object.Linked && keptInParts[kind]:
		tx.listen(v)
	default:
		tx.keepCopy(v)
	}
}

// beforeOverwrite precedes the replacing of the value of v, which is missing or
// lies wholly in its record.
func (tx *Tx) beforeOverwrite(v *view) {
	switch {
	case !tx.undo.needs(v):
	case len(v.Value()) > smallValue:
		tx.remove(v) // Which sets it aside.
	default:
		tx.keepCopy(v)
	}
}

func (tx *Tx) keepCopy(v *view) {
	s := tx.undo.addWhole(v)
	if !v.Exists() {
		return
	}
	s.record = object.RecordAt(entry.Entry(tx.env.Arena.Clone(arena.Ref(v.Record().Entry))))
	if tx.undo.size += len(v.Value()); v.Form() == object.Linked {
		linkedTypes[v.Type()].unshare(&tx.env, s.record.Value())
	}
}

// afterMove follows the moving of the value of source, if that is a key, to target.
func (tx *Tx) afterMove(source *object.Object, target *view) {
	for _, v := range tx.edits {
		if &v.Object != source || !tx.undo.needs(v) {
			continue
		}
		from, fromKey := address{v.db, v.pos}, tx.undo.clone(v.Key())
		to, toKey, deadline := address{target.db, target.pos}, tx.undo.clone(target.Key()), v.Deadline()
		tx.undo.addAcross(func() {
			moved := tx.reopen(new(view), to, toKey)
			tx.Select(from.db)
			tx.Store(fromKey, &moved.Object, deadline)
			tx.settle(moved)
		}, nil)
	}
}

// afterFlush follows the emptying of a database, whose old contents it takes over.
func (tx *Tx) afterFlush(db int, old *database, c *capture, wait bool) {
	var from *source
	if c != nil {
		from = c.sourceAt[db]
	}
	adopted := c != nil && c.adopt(db, old)
	tx.undo.addAcross(func() {
		present := &tx.ks.databases[db]
		present.free(tx.env.Arena)
		*present, *old = *old, database{}
		if from != nil {
			c.sourceAt[db], from.parts = from, present
		}
	}, func() {
		if !adopted {
			tx.freeInBackground(wait, old.free)
		}
	})
}

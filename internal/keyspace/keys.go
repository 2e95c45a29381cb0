package keyspace

import (
	"bytes"
	"errors"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/types/hash"
)

// ErrWrongType is the reply to a command that meets a key of another type.
var ErrWrongType = errors.New("WRONGTYPE Operation against a key holding the wrong kind of value")

// find returns the record of key, unless it has expired.
func (tx *Tx) find(key []byte) (object.Record, Position) { return tx.seek(key, false) }

// findToWrite is like find, but deletes what has expired even where readers spare it.
func (tx *Tx) findToWrite(key []byte) (object.Record, Position) { return tx.seek(key, true) }

func (tx *Tx) seek(key []byte, writing bool) (object.Record, Position) {
	pos, hint := tx.locate(key)
	keys, at := tx.db[pos.shard()].keys.Locate(pos.local())
	e := keys.FindHinted(at, key, hint)
	if e == 0 {
		return object.Record{}, pos
	}
	r := object.RecordAt(e)
	if !r.MayExpire() {
		return r, pos
	}
	if d := r.Deadline(); d != object.Never && d < tx.Now() {
		if writing || !tx.spares() {
			tx.expire(key, pos, r)
		}
		return object.Record{}, pos
	}
	switch {
	case !tx.overdue(r):
	case writing || !tx.spares():
		r = tx.expireFields(key, pos, r)
	case hash.Spent(r, tx.Now()):
		r = object.Record{}
	}
	return r, pos
}

// Peek returns the record of key without counting that as a use of it.
func (tx *Tx) Peek(key []byte) object.Record {
	r, _ := tx.find(key)
	return r
}

// Inspect is like Peek, but counts as a hit or a miss.
func (tx *Tx) Inspect(key []byte) object.Record {
	r, _ := tx.find(key)
	tx.countLookup(key, r.Exists())
	return r
}

// InspectQuietly is like Inspect, but a miss raises no event.
func (tx *Tx) InspectQuietly(key []byte) object.Record {
	r, _ := tx.find(key)
	if r.Exists() {
		tx.stats.Hits++
	} else {
		tx.stats.Misses++
	}
	return r
}

func (tx *Tx) countLookup(key []byte, found bool) {
	if found {
		tx.stats.Hits++
	} else {
		tx.missed(key)
	}
}

// Get returns the record of key, for reading.
func (tx *Tx) Get(key []byte) object.Record {
	r := tx.Inspect(key)
	if r.Exists() && !tx.leavesUntouched {
		tx.use(r)
	}
	return r
}

// Touch counts a use of key even under [Tx.LeaveUntouched], and reports whether it exists.
func (tx *Tx) Touch(key []byte) bool {
	defer tx.LeaveUntouched(tx.leavesUntouched)
	tx.leavesUntouched = false
	return tx.Get(key).Exists()
}

// String returns the value of a string, for reading.
func (tx *Tx) String(key []byte) (value []byte, found bool, err error) {
	r := tx.Get(key)
	if !r.Exists() {
		return nil, false, nil
	}
	if r.Type() != object.String {
		return nil, false, ErrWrongType
	}
	return r.Value(), true, nil
}

// Read opens key, which must be missing or of the given type, for reading.
// object.None accepts any type. A later write to the key voids the object.
func (tx *Tx) Read(key []byte, kind object.Type) (*object.Object, error) {
	return tx.ReadAlone(key, kind, false)
}

// ReadAlone is like Read. If alone is set, the transaction has done nothing yet,
// so it can release its shards between the steps of deleting a hash's expired
// fields; it may then fail as Lock does.
func (tx *Tx) ReadAlone(key []byte, kind object.Type, alone bool) (o *object.Object, err error) {
	r := tx.Get(key)
	if r.HasDue() {
		if r, err = tx.readable(key, r, kind, alone); err != nil {
			return nil, err
		}
	}
	return tx.readRecord(key, r, kind)
}

func (tx *Tx) readRecord(key []byte, r object.Record, kind object.Type) (*object.Object, error) {
	v := tx.newView()
	v.Open(&tx.env, nil, 0, key, r, kind)
	return &v.Object, checkType(r, kind)
}

// Edit is like Read, but for writing. If one command edits a key twice, it
// gets the same object. With object.None it may move or expire the value, but
// not write to it.
func (tx *Tx) Edit(key []byte, kind object.Type) (*object.Object, error) {
	r, pos := tx.findToWrite(key)
	if kind == object.Hash {
		r = tx.catchUp(key, pos, r)
	}
	return tx.editRecord(key, pos, r, kind)
}

func (tx *Tx) editRecord(key []byte, pos Position, r object.Record, kind object.Type) (*object.Object, error) {
	v := tx.edit(key, pos, r, kind)
	if tx.undo.recording {
		tx.beforeEdit(v, kind)
	}
	return &v.Object, checkType(v.Record(), kind)
}

func (tx *Tx) edit(key []byte, pos Position, r object.Record, kind object.Type) *view {
	if r.Exists() && !tx.leavesUntouched {
		tx.use(r)
	}
	v := tx.editOf(key, pos)
	if v == nil {
		v = tx.open(tx.newView(), key, pos, r, kind)
		tx.edits = append(tx.edits, v)
	}
	if v.Guard != nil && kind == object.String {
		tx.unguardString(v)
	}
	return v
}

func checkType(r object.Record, kind object.Type) error {
	if r.Exists() && r.Type() != kind && kind != object.None {
		return ErrWrongType
	}
	return nil
}

// Scratch returns an empty value that is in no database. Unless it is given
// to Store, it lasts until the command ends.
func (tx *Tx) Scratch(kind object.Type) *object.Object {
	v := tx.newView()
	v.Open(&tx.env, nil, 0, nil, object.Record{}, kind)
	v.part, v.pos = nil, End
	tx.edits = append(tx.edits, v)
	return &v.Object
}

// SetString replaces key, whatever it holds. value must not lie in that key.
func (tx *Tx) SetString(key, value []byte, d object.Deadline) {
	v := tx.overwrite(key)
	process.Copy(v.Reset(object.String, object.Packed, len(value), d), value)
	tx.settle(v)
}

// Store moves the value of from, a scratch value or another key opened by
// Edit, to key. If from is missing, so will key be.
func (tx *Tx) Store(key []byte, from *object.Object, d object.Deadline) {
	if !from.Exists() {
		tx.Delete(key)
		return
	}
	if from.CanRename(key) && !tx.undo.recording {
		to := tx.overwrite(key)
		to.Take(from, d)
		tx.settle(to)
		return
	}
	to := tx.put(key, from.Record(), d, false)
	tx.notePaged(key, to.Record())
	if passGuard(from, to); tx.undo.recording {
		tx.afterMove(from, to)
	}
	from.Remove()
}

// Copy replaces key by a copy of another key's record, with its deadline.
func (tx *Tx) Copy(key []byte, from object.Record) { tx.put(key, from, from.Deadline(), true) }

func (tx *Tx) put(key []byte, from object.Record, d object.Deadline, shared bool) *view {
	v := tx.overwrite(key)
	tx.copyValue(&v.Object, from, d, shared)
	tx.settle(v)
	return v
}

// copyValue gives to the value of from. If shared is set, from keeps the blocks that it owns.
func (tx *Tx) copyValue(to *object.Object, from object.Record, d object.Deadline, shared bool) {
	value := to.Reset(from.Type(), from.Form(), len(from.Value()), d)
	copy(value, from.Value())
	if shared && from.Form() == object.Linked {
		if linkedTypes[from.Type()].count(value) > inlineFrees {
			tx.Yield()
		}
		linkedTypes[from.Type()].unshare(&tx.env, value)
	}
	if due := from.Due(); due != object.Never {
		to.SetDue(due)
	}
}

// Delete deletes key, and reports whether it existed. If the value is large,
// it is freed after the locks are released, and only this client waits.
func (tx *Tx) Delete(key []byte) bool { return tx.deleteKey(key, true) }

// Unlink is like Delete, but does not wait for a large value to be freed.
func (tx *Tx) Unlink(key []byte) bool { return tx.deleteKey(key, false) }

func (tx *Tx) deleteKey(key []byte, wait bool) bool {
	r, pos := tx.findToWrite(key)
	if !r.Exists() {
		return false
	}
	v := tx.openBriefly(key, pos, r)
	v.cause = Deleted
	tx.drop(v, wait)
	tx.settle(v)
	return true
}

// overwrite opens key for a value that is about to be replaced.
func (tx *Tx) overwrite(key []byte) *view {
	r, pos := tx.findToWrite(key)
	if r.Exists() && !tx.leavesUntouched {
		tx.use(r)
	}
	v := tx.openBriefly(key, pos, r)
	v.cause = Replaced
	if r.Exists() && r.Form() == object.Linked || v.Guard != nil {
		tx.remove(v)
	}
	if tx.undo.recording {
		tx.beforeOverwrite(v)
	}
	return v
}

// expire deletes r, whose deadline has passed. key must not lie in r.
func (tx *Tx) expire(key []byte, pos Position, r object.Record) {
	changed := tx.effects.changed // This is not the running command's doing.
	v := tx.openBriefly(key, pos, r)
	v.cause = expired
	tx.remove(v)
	tx.settle(v)
	tx.effects.changed = changed
	tx.recordExpiry("UNLINK", key, nil)
	tx.stats.Expired++
}

func (tx *Tx) remove(v *view) {
	if v.Exists() {
		tx.drop(v, false)
	}
}

// drop deletes a key that exists.
func (tx *Tx) drop(v *view, wait bool) {
	j := jobOf(&v.Object)
	if tx.undo.recording && tx.undo.needs(v) {
		s := tx.undo.addWhole(v)
		s.record, s.job, s.wait = v.Detach(), j, wait
	} else {
		tx.dispose(v.Detach(), j, wait)
	}
	v.Guard = nil
}

// dispose frees a record that is in no table, or gives it to the job that still needs it.
func (tx *Tx) dispose(r object.Record, j *job, wait bool) {
	if j != nil && !j.finished.Load() {
		j.own(r)
	} else {
		tx.discard(r, wait)
	}
}

// openBriefly opens key for one change, which the caller settles at once.
func (tx *Tx) openBriefly(key []byte, pos Position, r object.Record) *view {
	if v := tx.editOf(key, pos); v != nil {
		return v
	}
	return tx.open(&tx.brief, key, pos, r, object.None)
}

func (tx *Tx) open(v *view, key []byte, pos Position, r object.Record, kind object.Type) *view {
	v.part, v.db, v.pos = &tx.db[pos.shard()], tx.dbNum, pos
	v.Open(&tx.env, &v.part.keys, pos.local(), key, r, kind)
	v.deadline, v.due, v.Epoch = v.Deadline(), v.Due(), tx.ks.shards[pos.shard()].epoch
	v.was, v.cause = v.holds(), Edited
	if c := tx.ks.capture.Load(); c != nil {
		c.protect(tx, v)
	}
	if tx.ks.listings.running.Load() != nil {
		tx.ks.listings.protect(v)
	}
	return v
}

func (tx *Tx) editOf(key []byte, pos Position) *view {
	for _, v := range tx.edits {
		if v.pos == pos && v.db == tx.dbNum && bytes.Equal(v.Key(), key) {
			return v
		}
	}
	return nil
}

func (tx *Tx) newView() *view {
	if tx.opened == len(tx.views) {
		tx.views = append(tx.views, new(view))
	}
	tx.opened++
	return tx.views[tx.opened-1]
}

package keyspace

import (
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/table"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
)

// A hash's record says when its first field is due, so finding the key is when
// its expired fields are deleted. That work is bounded, which can leave a linked
// hash overdue after a wave of deadlines. Until the sweeper has caught up,
//
//   - [Tx.Hash] hides the expired fields,
//   - [Tx.EditFields] deletes those among them that the command names, and
//   - [Tx.Read] and [Tx.Edit] delete them all.
//
// How many go at once is an accident of timing, so each deletion is logged, and
// a replay makes none of its own. Where readers may delete nothing, [Tx.Read]
// gives them a copy without the expired fields.
const (
	// fieldsPerFind is what a command deletes in passing: some microseconds of work.
	fieldsPerFind = 32
	// fieldsPerHold is what is deleted before a shard is released: about 100 µs of work.
	fieldsPerHold = 512
)

// A nameList holds copies of the names of fields that are about to be deleted.
type nameList struct {
	names [][]byte
	text  []byte
}

func (l *nameList) reset() *nameList {
	l.names, l.text = l.names[:0], l.text[:0]
	return l
}

func (l *nameList) add(e entry.Entry) {
	start := len(l.text)
	l.text = append(l.text, e.Name()...)
	l.names = append(l.names, l.text[start:])
}

// overdue reports whether r is a hash with fields that ought to be deleted.
func (tx *Tx) overdue(r object.Record) bool {
	return r.HasDue() && tx.isPast(r)
}

// isPast is apart from overdue so that the common case inlines.
func (tx *Tx) isPast(r object.Record) bool { return r.Due() < tx.Now() && !tx.effects.replaying }

// Gone reports whether a key that has yet to be deleted must not be shown:
// either it has expired, or all its fields have.
func Gone(r object.Record, now object.Deadline) bool {
	return r.MayExpire() && (r.Expired(now) || hash.Spent(r, now))
}

// Hash opens a hash for reading fields by name, or all in turn. A missing key is
// an empty hash.
func (tx *Tx) Hash(key []byte) (hash.Hash, error) {
	r := tx.Get(key)
	o, err := tx.readRecord(key, r, object.Hash)
	if r.HasDue() && r.Due() < tx.Now() { // Also in a replay, which must not see what was hidden.
		return hash.Of(o).AsOf(tx.Now()), err
	}
	return hash.Of(o), err
}

// EditFields opens a hash for a command that touches no fields but names[0],
// names[step], names[2*step] and so on.
func (tx *Tx) EditFields(key []byte, names [][]byte, step int) (hash.Hash, error) {
	r, pos := tx.findToWrite(key)
	if tx.overdue(r) {
		r = tx.expireNamedFields(key, pos, r, names, step)
	}
	o, err := tx.editRecord(key, pos, r, object.Hash)
	return hash.Of(o), err
}

// catchUp returns r, the record of key, once it has no expired field.
func (tx *Tx) catchUp(key []byte, pos Position, r object.Record) object.Record {
	for step := 0; tx.overdue(r); step++ {
		if step > 0 {
			tx.Yield()
		}
		r, _ = tx.expireSomeFields(key, pos, r, fieldsPerHold)
	}
	return r
}

// readable returns r, the record of key, with no expired field that a reader of
// the given type could meet. It fails only if alone is set.
func (tx *Tx) readable(key []byte, r object.Record, kind object.Type, alone bool) (object.Record, error) {
	for step := 0; tx.overdue(r) && (kind == object.Hash || kind == object.None); step++ {
		if tx.spares() {
			return tx.unexpiredCopy(r), nil
		}
		if step > 0 {
			if tx.Yield(); alone {
				if err := tx.makeWay(); err != nil {
					return object.Record{}, err
				}
			}
		}
		var pos Position
		if r, pos = tx.find(key); tx.overdue(r) && !tx.spares() {
			r, _ = tx.expireSomeFields(key, pos, r, fieldsPerHold)
		}
	}
	return r, nil
}

// expireFields returns what is left of r, which is overdue, once it has lost
// some expired fields, or all if it has no others. key must not lie in r.
func (tx *Tx) expireFields(key []byte, pos Position, r object.Record) object.Record {
	limit := fieldsPerFind
	if r.Form() == object.Linked && hash.Spent(r, tx.Now()) {
		if !tx.heeds(HashEvents) {
			return tx.deleteExpiredFields(key, pos, r, nil)
		}
		// The event must name every field.
		if limit = dict.Count(r.Value()); limit > fieldsPerHold {
			tx.Yield()
		}
	}
	r, _ = tx.expireSomeFields(key, pos, r, limit)
	return r
}

// expireSomeFields deletes up to limit expired fields, or all from a packed hash.
func (tx *Tx) expireSomeFields(key []byte, pos Position, r object.Record, limit int) (left object.Record, deleted int) {
	v, list := tx.openBriefly(key, pos, r), tx.lapsed.reset()
	hash.Of(&v.Object).Expiring(tx.Now(), limit, list.add)
	return tx.deleteExpiredFields(key, pos, r, list.names), len(list.names)
}

func (tx *Tx) expireNamedFields(key []byte, pos Position, r object.Record, names [][]byte, step int) object.Record {
	list := tx.lapsed.reset()
	for i := 0; i < len(names); i += step {
		if e := dict.Lookup(&tx.env, r.Value(), names[i]); e != 0 && hash.Deadline(e).Passed(tx.Now()) {
			list.add(e)
		}
	}
	if len(list.names) == 0 {
		return r
	}
	return tx.deleteExpiredFields(key, pos, r, list.names)
}

// deleteExpiredFields is where every field expires. With no names, all the fields
// of a linked hash do. It returns what is left of r.
func (tx *Tx) deleteExpiredFields(key []byte, pos Position, r object.Record, names [][]byte) object.Record {
	changed := tx.effects.changed // This is not the running command's doing.
	v := tx.openBriefly(key, pos, r)
	if v.cause = lostFields; len(names) == 0 {
		tx.CountExpiredFields(dict.Count(r.Value()))
		tx.remove(v)
		tx.recordExpiry("UNLINK", key, nil)
	} else {
		if tx.undo.recording {
			tx.beforeEdit(v, object.Hash)
		}
		tx.CountExpiredFields(hash.Of(&v.Object).DeleteAll(names, 1))
		tx.recordExpiry("HDEL", key, names)
	}
	tx.settle(v)
	tx.effects.changed = changed
	if tx.heeds(Notifications) {
		tx.Raise(Event{Class: ClassOf(object.Hash), Name: "hexpired", DB: v.db, Key: key, Fields: names})
		if !v.Exists() {
			tx.Raise(Event{Class: GenericEvents, Name: "del", DB: v.db, Key: key})
		}
	}
	return v.Record()
}

// settleDue enters a change to when v is due in its part's timetable.
func (tx *Tx) settleDue(v *view) {
	pending := func(due object.Deadline) object.Deadline {
		if due.Pending() {
			return due
		}
		return object.Never
	}
	v.part.hashes.change(tx.env.Arena, &v.part.keys, v.pos.local(), pending(v.due), pending(v.Due()))
	v.due = v.Due()
}

// CountExpiredFields counts fields that were deleted because of their deadlines.
func (tx *Tx) CountExpiredFields(n int) { tx.stats.ExpiredFields += int64(n) }

// DropExpiredFields deletes the expired fields of a scratch value.
func (tx *Tx) DropExpiredFields(o *object.Object) {
	for o.Due().Pending() && o.Due() < tx.Now() {
		list := tx.lapsed.reset()
		hash.Of(o).Expiring(tx.Now(), fieldsPerHold, list.add)
		hash.Of(o).DeleteAll(list.names, 1)
	}
}

// sweepHashes is like sweepKeys, for the fields of the part's hashes.
func (s *Sweeper) sweepHashes(p *part) (finished bool) {
	tx, t := s.tx, &p.hashes
	if !t.dueBefore(tx.Now()) || tx.effects.replaying {
		return true
	}
	for work := 0; work < fieldsPerHold; work += keysPerRange {
		at, found := t.next(tx.env.Arena, &p.keys, s.hashesFrom, tx.Now())
		if !found {
			s.hashesFrom = table.End
			t.tighten(tx.Now())
			return true
		}
		// A range stays due until a visit finds nothing to do in it.
		if due := s.collect(p, at, object.Record.Due); len(s.expired) > 0 {
			s.hashesFrom = at.from
			work += s.expireCollectedFields(fieldsPerHold)
		} else {
			*at.due, s.hashesFrom = due, at.to
		}
	}
	s.inWave = true
	return false
}

func (s *Sweeper) expireCollectedFields(limit int) (deleted int) {
	tx := s.tx
	for i := 0; i < len(s.expired) && deleted < limit; i++ {
		r := s.expired[i]
		s.key = append(s.key[:0], r.Entry.Name()...)
		switch pos := tx.position(s.key); {
		case r.Expired(tx.Now()):
			tx.expire(s.key, pos, r)
		case r.Form() == object.Linked && !tx.heeds(HashEvents) && hash.Spent(r, tx.Now()):
			deleted += min(dict.Count(r.Value()), inlineFrees)
			tx.deleteExpiredFields(s.key, pos, r, nil)
		default:
			_, n := tx.expireSomeFields(s.key, pos, r, limit-deleted)
			deleted += n
		}
	}
	return deleted
}

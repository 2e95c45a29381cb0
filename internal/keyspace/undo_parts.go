package keyspace

import (
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/table"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/list"
	"github.com/riffledb/riffle/internal/types/stream"
)

// keptInParts has the types whose Linked values give a [recorder] all the
// warnings that it needs. A value of any other is copied at its first edit.
var keptInParts = [8]bool{object.Hash: true, object.Set: true, object.ZSet: true, object.List: true, object.Stream: true}

// A recorder is the [object.Guard] of a value that is kept in parts. It turns
// each warning into a step, and passes it on to the snapshot's guard, if any.
type recorder struct {
	tx   *Tx
	view *view
	next object.Guard
}

// listen makes a recorder the guard of v, until the command ends.
func (tx *Tx) listen(v *view) {
	if v.Guard != &v.recorder {
		tx.undo.add(v) // For the deadline, which changes without warning.
		v.recorder = recorder{tx, v, v.Guard}
		v.Guard = &v.recorder
	}
}

// record adds a step. inverse will be given the value as the coming change
// leaves it, but for its layout. If that is missing, it has the type it had.
func (r *recorder) record(inverse func(*object.Object)) {
	kind := r.view.Type()
	r.tx.undo.add(r.view).inverse = func(o *object.Object) {
		o.Expect(kind)
		inverse(o)
	}
}

// BeforeEntry implements [object.Guard].
func (r *recorder) BeforeEntry(pos table.Position, name []byte) {
	if r.next != nil {
		r.next.BeforeEntry(pos, name)
	}
	o, u := &r.view.Object, &r.tx.undo
	was, counter := element.Element{}, element.Counter(o)
	e := dict.Dict{Object: o}.Table().Find(pos, name)
	if e != 0 {
		was = element.At(o.Type(), e)
	}
	was.Name, was.Value = u.clone(name), u.clone(was.Value)
	r.record(func(o *object.Object) { element.Revert(o, was, e != 0, counter) })
}

// BeforeRange implements [object.Guard].
func (r *recorder) BeforeRange(from, to int) {
	if r.next != nil {
		r.next.BeforeRange(from, to)
	}
	u := &r.tx.undo
	if r.view.Type() == object.String {
		was := u.clone(r.view.Value()[from:to])
		r.record(func(o *object.Object) { copy(o.Patch(from, to), was) })
		return
	}
	const sliceSize = 24
	l := list.Of(&r.view.Object)
	was, after := make([][]byte, 0, to-from), l.Len()-to
	l.Walk(from, to-from, list.Right, func(text []byte) { was = append(was, u.clone(text)) })
	u.size += len(was) * sliceSize
	r.record(func(o *object.Object) { list.Of(o).Revert(from, after, was) })
}

// BeforePart implements [object.Guard].
func (r *recorder) BeforePart(name []byte) {
	if r.next != nil {
		r.next.BeforePart(name)
	}
	u := &r.tx.undo
	was, found := stream.Of(&r.view.Object, nil).Part(name)
	name, was = u.clone(name), u.clone(was)
	r.record(func(o *object.Object) { stream.Of(o, nil).Revert(name, was, found) })
}

// BeforeAll implements [object.Guard].
func (r *recorder) BeforeAll() {
	if r.next != nil {
		r.next.BeforeAll()
	}
	r.tx.keepCopy(r.view)
	r.view.Guard = r.next
}

// Moved implements [object.Guard].
func (r *recorder) Moved(to object.Record) {
	if r.next != nil {
		r.next.Moved(to)
	}
}

// Patch is [Tx.Edit] for a string, and a promise to write to it only what
// [object.Object.Patch] returns. A savepoint then need not copy the rest.
func (tx *Tx) Patch(key []byte) (*object.Object, error) {
	if !tx.undo.recording {
		return tx.Edit(key, object.String)
	}
	r, pos := tx.findToWrite(key)
	if !r.Exists() || r.Type() != object.String || len(r.Value()) <= smallValue {
		return tx.Edit(key, object.String)
	}
	v := tx.edit(key, pos, r, object.String)
	if tx.undo.needs(v) {
		size, form := len(v.Value()), v.Form()
		tx.listen(v)
		v.recorder.record(func(o *object.Object) {
			o.Resize(size)
			o.SetForm(form)
		})
	}
	return &v.Object, nil
}

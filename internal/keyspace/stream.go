package keyspace

import (
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/stream"
)

// Stream opens a stream for reading. A missing key is an empty stream.
func (tx *Tx) Stream(key []byte) (stream.Stream, error) {
	o, err := tx.Read(key, object.Stream)
	return stream.Of(o, nil), err
}

// EditStream opens a stream for writing.
func (tx *Tx) EditStream(key []byte) (stream.Stream, error) {
	o, err := tx.Edit(key, object.Stream)
	return stream.Of(o, tx), err
}

// EditGroups opens a stream for the work of its consumers, which counts as reading it.
func (tx *Tx) EditGroups(key []byte) (stream.Stream, error) {
	s, err := tx.EditStream(key)
	tx.countLookup(key, s.Exists())
	return s, err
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

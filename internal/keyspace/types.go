package keyspace

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/list"
	"github.com/riffledb/riffle/internal/types/set"
	"github.com/riffledb/riffle/internal/types/stream"
	"github.com/riffledb/riffle/internal/types/zset"
)

// linkedTypes says how to handle the blocks that a value in the Linked form owns.
var linkedTypes = [...]struct {
	count     func(value []byte) int // Of small blocks, or as many as would take as long.
	free      func(a *arena.Arena, value []byte)
	unshare   func(env *object.Env, value []byte)
	compact   func(o *object.Object, cursor uint64, n int) (next uint64)
	footprint func(value []byte, samples int) int
}{
	object.Hash:   {dict.Count, hash.Free, hash.Unshare, hash.Compact, hash.Footprint},
	object.Set:    {dict.Count, dict.Free, dict.Unshare, dict.Compact, dict.Footprint},
	object.ZSet:   {zset.Count, zset.Free, zset.Unshare, zset.Compact, zset.Footprint},
	object.List:   {list.Effort, list.Free, list.Unshare, list.Compact, list.Footprint},
	object.Stream: {stream.Count, stream.Free, stream.Unshare, stream.Compact, stream.Footprint},
}

// Set opens a set for reading. A missing key is an empty set.
func (tx *Tx) Set(key []byte) (set.Set, error) {
	o, err := tx.Read(key, object.Set)
	return set.Of(o), err
}

// EditSet opens a set for writing.
func (tx *Tx) EditSet(key []byte) (set.Set, error) {
	o, err := tx.Edit(key, object.Set)
	return set.Of(o), err
}

// ZSet opens a sorted set for reading. A missing key is an empty sorted set.
func (tx *Tx) ZSet(key []byte) (zset.ZSet, error) {
	o, err := tx.Read(key, object.ZSet)
	return zset.Of(o), err
}

// EditZSet opens a sorted set for writing.
func (tx *Tx) EditZSet(key []byte) (zset.ZSet, error) {
	o, err := tx.Edit(key, object.ZSet)
	return zset.Of(o), err
}

// List opens a list for reading. A missing key is an empty list.
func (tx *Tx) List(key []byte) (list.List, error) {
	o, err := tx.Read(key, object.List)
	return list.Of(o), err
}

// EditList opens a list for writing.
func (tx *Tx) EditList(key []byte) (list.List, error) {
	o, err := tx.Edit(key, object.List)
	return list.Of(o), err
}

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

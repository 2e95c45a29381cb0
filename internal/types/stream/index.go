package stream

import (
	"bytes"
	"encoding/binary"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
)

// A label starts a block that is found by ID, and makes that block an entry.
type label struct {
	length byte
	name   [IDSize]byte
}

func labelOf(id ID) label { return label{IDSize, id.Bytes()} }
func (l *label) id() ID   { return IDFrom(l.name[:]) }

// nameKey is the key that keeps a tree in the order of its entries' names.
func nameKey(name []byte) uint64 {
	var prefix [8]byte
	copy(prefix[:], name)
	return binary.BigEndian.Uint64(prefix[:])
}

// find returns the entry with the given key and name, or zero.
func find(t *ordered.Tree, key uint64, name []byte) entry.Entry {
	if rank := t.Rank(key, name); rank < t.Len() {
		if e := t.At(rank); bytes.Equal(e.Name(), name) {
			return e
		}
	}
	return 0
}

func findName(t *ordered.Tree, name []byte) entry.Entry { return find(t, nameKey(name), name) }

// rankOf counts the entries before id, in a tree of labelled blocks.
func rankOf(t *ordered.Tree, id ID) int {
	name := id.Bytes()
	return t.Rank(id.Key(), name[:])
}

func newest(t *ordered.Tree) entry.Entry { return t.At(t.Len() - 1) }

// payload views what follows the name of e.
func payload[T any](e entry.Entry) *T {
	_, at := e.Split()
	return arena.At[T](at)
}

// addNamed adds an entry with a zero T as its payload.
func addNamed[T any](a *arena.Arena, t *ordered.Tree, name []byte) entry.Entry {
	e, at := entry.New(a, name, arena.SizeOf[T]())
	clear(at.Bytes(arena.SizeOf[T]()))
	t.Insert(a, nameKey(name), e)
	return e
}

func removeNamed(a *arena.Arena, t *ordered.Tree, e entry.Entry) {
	t.Remove(a, nameKey(e.Name()), e)
	a.Free(arena.Ref(e))
}

// freeAll frees a tree and its entries, each after giving it to before, if that is set.
func freeAll(a *arena.Arena, t *ordered.Tree, before func(entry.Entry)) {
	t.Walk(0, t.Len(), false, func(e entry.Entry) bool {
		if before != nil {
			before(e)
		}
		a.Free(arena.Ref(e))
		return true
	})
	t.Free(a)
}

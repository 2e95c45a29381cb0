// Package stream is Redis's stream: a log of entries, the groups that read it,
// and the receipts that make adding to it idempotent.
//
// Entries are packed into nodes, which share their field names. Nodes end
// where Redis's would, so approximate trimming removes the same entries. Nodes,
// groups, consumers, pending entries and receipts are each a block in a counted
// B+tree.
//
// # Parts
//
// To the outside a stream is a set of small parts, each with a name and a
// value: see [Kind]. Every change is announced to the object's guard part by
// part, and any part can be read, put or dropped by itself. Snapshots, undo,
// copying and Redis's formats need nothing more, and none of them pays for the
// size of the stream to handle one change.
package stream

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
)

// State is what a stream remembers besides its contents.
type State struct {
	// Last is the greatest ID that has been added, and MaxDeleted the greatest
	// that has been deleted other than by trimming.
	Last, MaxDeleted ID
	// Added counts the entries that have ever been added.
	Added  int64
	Window Window
	// Receipted counts the receipts that have ever been kept, and Duplicates the
	// entries that they turned away.
	Receipted, Duplicates int64
}

// A header is a stream's value, which is always in the Linked form.
type header struct {
	// head and tail are the first and last of nodes, or zero.
	head, tail node
	length     int
	state      State
	parts      int
	receipts   arena.Ref // Of a receiptBook, once there has been a receipt.

	nodes, groups ordered.Tree
}

func headerOf(value []byte) *header { return arena.At[header](arena.RefOf(value)) }

// missing is the header of every stream that does not exist. It is never written.
var missing header

// A Ledger is told of changes to groups and receipts. Those must be logged, but
// to a client that watches the key they are not changes.
type Ledger interface{ NoteChange() }

// A Stream is a view of an object. One that does not exist reads as empty, and
// must be created before it is written. Unlike other types it may stay empty.
type Stream struct {
	*object.Object
	*header
	ledger Ledger
}

// Of views o as a stream. Only a stream that commands write needs a ledger.
func Of(o *object.Object, ledger Ledger) Stream {
	if !o.Exists() || o.Type() != object.Stream {
		return Stream{o, &missing, ledger}
	}
	return Stream{o, headerOf(o.Value()), ledger}
}

// Create makes the stream exist.
func (s *Stream) Create() {
	if !s.Exists() {
		s.header = headerOf(s.Reform(object.Linked, arena.SizeOf[header]()))
		*s.header = header{parts: 1}
		s.state.Window = Window{int64(s.Limits.StreamReceiptSeconds), int64(s.Limits.StreamReceipts)}
	}
}

// Len returns the number of entries.
func (s Stream) Len() int { return s.length }

// Nodes returns the number of nodes.
func (s Stream) Nodes() int { return s.nodes.Len() }

// State returns the stream's state.
func (s Stream) State() State { return s.state }

// LastID returns the greatest ID that has been added.
func (s Stream) LastID() ID { return s.state.Last }

// SetCounters replaces what the stream remembers of past entries.
func (s Stream) SetCounters(last, maxDeleted ID, added int64) {
	state := s.editState()
	state.Last, state.MaxDeleted, state.Added = last, maxDeleted, added
	s.ledger.NoteChange()
}

func (s Stream) editState() *State {
	s.warn(StatePart, nil, nil)
	return &s.state
}

// warn precedes every change to a part, at a moment when the stream can be read.
func (s Stream) warn(kind Kind, group, name []byte) {
	if s.Guard != nil {
		s.Guard.BeforePart(Part{kind, group, name}.Append(nil))
	}
}

// Count returns the number of parts of a value.
func Count(value []byte) int { return headerOf(value).parts }

// Free frees the blocks that a value owns.
func Free(a *arena.Arena, value []byte) {
	h := headerOf(value)
	freeAll(a, &h.nodes, nil)
	freeAll(a, &h.groups, func(e entry.Entry) { payload[group](e).free(a) })
	if h.receipts != 0 {
		arena.At[receiptBook](h.receipts).free(a)
		a.Free(h.receipts)
	}
}

// Unshare gives a bytewise copy of a value blocks of its own.
func Unshare(env *object.Env, value []byte) {
	o, original := object.New(env, object.Stream), *headerOf(value)
	from, to := Stream{o, &original, nil}, Stream{o, headerOf(value), nil}
	*to.header = header{length: original.length, state: original.state, parts: 1 + original.nodes.Len()}
	to.nodes = original.nodes.Clone(env.Arena, func(e entry.Entry) entry.Entry {
		return entry.Entry(env.Arena.Clone(arena.Ref(e)))
	})
	if to.findEnds(); to.parts < original.parts {
		from.Contents(Part{Kind: GroupPart}, func(c *Content) bool { return to.put(c) == nil })
	}
}

// Package element views any collection as a sequence of elements, whatever its
// layout. Snapshots and Redis's file formats read and build values through it.
//
// A string has no elements: its bytes are the object's value.
package element

import (
	"math"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/dict"
	"github.com/riffledb/riffle/internal/types/hash"
	"github.com/riffledb/riffle/internal/types/list"
	"github.com/riffledb/riffle/internal/types/set"
	"github.com/riffledb/riffle/internal/types/stream"
	"github.com/riffledb/riffle/internal/types/zset"
)

// An Element is a field of a hash, a member of a list, set or sorted set, or a
// part of a stream.
type Element struct {
	Name []byte
	// Value is the value of a field or part.
	Value []byte
	// Number is a hash field's added number, or the bits of a member's score.
	Number uint64
	// Deadline is when a field expires.
	Deadline object.Deadline
}

// Scored returns a member of a sorted set.
func Scored(member []byte, score float64) Element {
	return Element{Name: member, Number: math.Float64bits(score)}
}

// Score returns the score of a member of a sorted set.
func (e Element) Score() float64 { return math.Float64frombits(e.Number) }

// At returns the element in an entry of a hash, set or sorted set.
func At(kind object.Type, e entry.Entry) Element {
	switch kind {
	case object.Hash:
		name, value, added, deadline := hash.Parts(e)
		return Element{name, value, added, deadline}
	case object.ZSet:
		return Scored(zset.Split(e))
	}
	return Element{Name: e.Name()}
}

// Len returns the number of elements in a collection.
func Len(o *object.Object) int {
	switch o.Type() {
	case object.List:
		return list.Of(o).Len()
	case object.Set:
		return set.Of(o).Len()
	case object.Stream:
		return stream.Of(o, nil).PartCount()
	}
	return dict.Dict{Object: o}.Len()
}

// Counter returns the added number that a hash will give its next field, and
// zero for any other value.
func Counter(o *object.Object) uint64 {
	if o.Type() != object.Hash || !o.Exists() {
		return 0
	}
	return *hash.Of(o).Word()
}

// Each visits the elements of a collection, each valid until the next visit. A
// list is visited from the left, a sorted set by rank, and a packed hash in
// added order; a large hash or a set has no useful order.
func Each(o *object.Object, visit func(Element)) {
	kind := o.Type()
	visitEntry := func(e entry.Entry) bool {
		visit(At(kind, e))
		return true
	}
	switch kind {
	case object.List:
		l := list.Of(o)
		l.Walk(0, l.Len(), list.Right, func(text []byte) { visit(Element{Name: text}) })
	case object.Set:
		for member := range set.Of(o).All {
			visit(Element{Name: member})
		}
	case object.ZSet:
		z := zset.Of(o)
		z.Walk(z.Whole(), false, visitEntry)
	case object.Stream:
		stream.Of(o, nil).Parts(nil, func(name, value []byte) bool {
			visit(Element{Name: name, Value: value})
			return true
		})
	case object.Hash:
		hash.Of(o).All(visitEntry)
	}
}

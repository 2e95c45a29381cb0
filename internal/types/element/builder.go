package element

import (
	"errors"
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

// The ways in which elements can fail to make a value.
var (
	ErrDuplicate = errors.New("a field or member occurs twice")
	ErrNaN       = errors.New("a score is not a number")
)

// A Builder fills a collection: Start, then Add any number of times, then
// Finish. Before that, or after an error, the object is good only for freeing.
// The zero value is ready, and can build one value after another.
type Builder struct {
	// Gradual leaves Finish little to do, at some cost in all.
	Gradual bool

	object *object.Object
	count  int
	zset   zset.Loader
	stream stream.Loader
	names  [][]byte
}

// Start begins to fill o, a missing collection, with about count elements.
// Memory is set aside for that many, so a count that comes from outside must
// first be checked against the size of the input. For a stream it must be exact.
func (b *Builder) Start(o *object.Object, count int) {
	b.object, b.count, b.zset = o, count, zset.Loader{}
}

// Add adds elements: to a list at its right end, and otherwise in any order.
// The fields of a hash keep their numbers, which should differ.
func (b *Builder) Add(batch []Element) error {
	if len(batch) == 0 || b.packFields(batch) {
		return nil
	}
	b.names = b.names[:0]
	for i := range batch {
		b.names = append(b.names, batch[i].Name)
	}
	switch b.object.Type() {
	case object.Hash:
		return b.addFields(batch)
	case object.ZSet:
		return b.addScored(batch)
	case object.Stream:
		return b.addParts(batch)
	case object.Set:
		return b.addMembers(batch)
	}
	list.Of(b.object).Push(list.Right, b.names...)
	return nil
}

// isWhole reports whether batch seems to be the only one. The count is a guess, so more may follow.
func (b *Builder) isWhole(batch []Element) bool { return !b.object.Exists() && len(batch) >= b.count }

// packFields reports whether it has made a whole small hash of batch.
func (b *Builder) packFields(batch []Element) bool {
	if b.object.Type() != object.Hash || !b.isWhole(batch) {
		return false
	}
	return hash.Of(b.object).LoadPacked(len(batch), func(i int) ([]byte, []byte, uint64, object.Deadline) {
		e := &batch[i]
		return e.Name, e.Value, e.Number, e.Deadline
	})
}

func (b *Builder) addFields(batch []Element) error {
	h := hash.Of(b.object)
	if !h.Exists() {
		h.Reserve(b.count)
	}
	if h.IsPacked() {
		return unlessDistinct(h.FindNew(b.names, func(i int, at dict.Spot) {
			e := &batch[i]
			h.Load(at, e.Name, e.Value, e.Number, e.Deadline)
		}))
	}
	return unlessDistinct(h.Dict.Load(b.names, func(i int) entry.Entry {
		e := &batch[i]
		return h.NewField(e.Name, e.Value, e.Number, e.Deadline)
	}))
}

func (b *Builder) addScored(batch []Element) error {
	for i := range batch {
		if math.IsNaN(batch[i].Score()) {
			return ErrNaN
		}
	}
	z := zset.Of(b.object)
	if b.isWhole(batch) && z.LoadPacked(len(batch), func(i int) ([]byte, float64) { return batch[i].Name, batch[i].Score() }) {
		b.zset = zset.Loader{ZSet: z}
		return nil
	}
	if !b.object.Exists() {
		b.zset = zset.NewLoader(z, b.count, b.Gradual)
	}
	return unlessDistinct(b.zset.Load(b.names, func(i int) float64 { return batch[i].Score() }))
}

func unlessDistinct(distinct bool) error {
	if distinct {
		return nil
	}
	return ErrDuplicate
}

func (b *Builder) addMembers(batch []Element) error {
	s := set.Of(b.object)
	if b.isWhole(batch) && s.LoadPacked(b.names) {
		return nil
	}
	if !s.Exists() {
		s.Reserve(b.count, b.names)
	}
	return unlessDistinct(s.Load(b.names))
}

func (b *Builder) addParts(batch []Element) error {
	if !b.object.Exists() {
		b.stream = stream.NewLoader(b.object)
	}
	var part stream.Content
	for _, e := range batch {
		if err := part.Parse(e.Name, e.Value); err != nil {
			return err
		}
		if err := b.stream.Load(&part); err != nil {
			return err
		}
	}
	if b.stream.Loaded() < b.count {
		return nil
	}
	return b.stream.Finish()
}

// Finish makes the value ready for use. A hash will number its next field from
// counter, or from above its greatest number if that is more.
func (b *Builder) Finish(counter uint64) {
	b.zset.Finish()
	if counter > 0 && b.object.Type() == object.Hash && b.object.Exists() {
		word := hash.Of(b.object).Word()
		*word = max(*word, counter)
	}
}

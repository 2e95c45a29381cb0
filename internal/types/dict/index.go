package dict

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
	"github.com/riffledb/riffle/internal/table"
)

// An index ranks the entries of a linked dict in one order. It is made when
// that order is first asked for, and is no part of the data: a reader may build
// or drop it, and no copy or snapshot has it.
//
// Invariant: tree and newest hold between them every entry whose position is
// below built, and no other. Building is thus a walk that can stop anywhere, and
// writers look after only the part that it has passed.
type index struct {
	next  arena.Ref // The dict's next index.
	built table.Position
	// newest waits to go into the tree, since its key may be in the payload that
	// [Dict.Insert] leaves unwritten. The next use of the index puts it there.
	newest entry.Entry
	used   object.Clock
	tree   ordered.Tree
	stem   stem
}

// fewEntries are sorted for each reader, at less cost than an index would have.
const fewEntries = 32

func (l *linked) eachIndex(yield func(*index) bool) {
	for r := l.indexes; r != 0 && yield(arena.At[index](r)); {
		r = arena.At[index](r).next
	}
}

func (l *linked) indexBy(order ordered.Order) *index {
	for x := range l.eachIndex {
		if x.tree.Order() == order {
			return x
		}
	}
	return nil
}

func (x *index) keyOf(e entry.Entry) uint64 { return x.keyFor(x.tree.Order().StoredKey(e), e.Name()) }

func (x *index) keyFor(storedKey uint64, name []byte) uint64 {
	if order := x.tree.Order(); !order.KeysAreStored() {
		return x.stem.keyOf(order, name)
	}
	return storedKey
}

func (x *index) catchUp(a *arena.Arena) {
	if x.newest != 0 {
		defer a.ChargeToIndexes(a.Balance())
		x.tree.Insert(a, x.keyOf(x.newest), x.newest)
		x.newest = 0
	}
}

// reindex tells the indexes that the entry at pos, which was old, is now e.
// Either may be zero. old must still be readable, and e need have only its name.
func (d Dict) reindex(pos table.Position, old, e entry.Entry) {
	for x := range linkedOf(d.Value()).eachIndex {
		if pos >= x.built {
			continue
		}
		switch x.catchUp(d.Arena); {
		case old == 0:
			x.newest = e
		case e == 0:
			before := d.Arena.Balance()
			x.tree.Remove(d.Arena, x.keyOf(old), old)
			d.Arena.ChargeToIndexes(before)
		default:
			x.tree.Replace(x.keyOf(old), old, e)
		}
	}
}

// Indexed reports whether a value in the Linked form has an index.
func Indexed(value []byte) bool { return linkedOf(value).indexes != 0 }

// Prepare does up to about steps entries' worth of the work that must precede
// [Dict.Ranking], and reports whether it is all done. The dict may change
// between calls. Without the memory for more, it does nothing.
func (d Dict) Prepare(order ordered.Order, steps int) (ready bool) {
	if d.IsPacked() {
		return true
	}
	x := linkedOf(d.Value()).indexBy(order)
	switch {
	case x == nil && d.Len() <= fewEntries:
		return true
	case (x == nil || x.built < table.End) && !arena.Affords(0):
		return false
	case x == nil:
		x = d.addIndex(order)
	}
	x.used = d.Now
	x.catchUp(d.Arena)
	if x.built < table.End {
		defer d.Arena.ChargeToIndexes(d.Arena.Balance())
		x.build(d, steps)
	}
	return x.built == table.End
}

// build takes in about the next count entries.
func (x *index) build(d Dict, count int) {
	var batch [64]ordered.Item
	n := 0
	x.built = d.Table().Scan(d.Hasher, x.built, count, func(e entry.Entry) bool {
		batch[n] = ordered.Item{Key: x.keyOf(e), Entry: e}
		if n++; n == len(batch) {
			x.tree.InsertAll(d.Arena, batch[:])
			n = 0
		}
		count--
		return count > 0
	})
	x.tree.InsertAll(d.Arena, batch[:n])
}

func (d Dict) addIndex(order ordered.Order) *index {
	defer d.Arena.ChargeToIndexes(d.Arena.Balance())
	l, block := linkedOf(d.Value()), d.Arena.Alloc(arena.SizeOf[index]())
	x := arena.At[index](block)
	*x, l.indexes = index{next: l.indexes, tree: ordered.New(order)}, block
	if !order.KeysAreStored() {
		x.stem = stemOf(d, order)
	}
	return x
}

// DropIndexes takes from a value in the Linked form each index for which idle,
// given the time of its last use, is true. It returns a function that frees
// them, and needs no lock.
func DropIndexes(value []byte, idle func(used object.Clock) bool) (free func(*arena.Arena)) {
	var dropped linked
	for link := &linkedOf(value).indexes; *link != 0; {
		if x := arena.At[index](*link); idle(x.used) {
			*link, x.next, dropped.indexes = x.next, dropped.indexes, *link
		} else {
			link = &x.next
		}
	}
	return dropped.freeIndexes
}

func (l *linked) freeIndexes(a *arena.Arena) {
	for l.indexes != 0 {
		block, before := l.indexes, a.Balance()
		x := arena.At[index](block)
		l.indexes = x.next
		x.tree.Free(a)
		a.Free(block)
		a.ChargeToIndexes(before)
	}
}

// Package list is a sequence of strings that grows and shrinks at both ends.
//
// Elements lie end to end in chunks. A Packed list is one chunk, inside its
// key's record. A Linked list has a directory of chunks, which finds an index
// by binary search.
//
// A chunk fills, splits and merges at the sizes at which a node of Redis's
// quicklist does, because that decides when OBJECT ENCODING says listpack: a
// list is packed again only once it is down to one half-empty chunk.
package list

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
)

// A Side is an end of a list, or a side of an element.
type Side uint8

// Index 0 is on the left.
const (
	Left Side = iota
	Right
)

func (s Side) opposite() Side { return s ^ 1 }

// A List views an object. A missing object is an empty list, and a list that
// becomes empty removes its object.
type List struct{ *object.Object }

// Of returns the list that o holds.
func Of(o *object.Object) List { return List{o} }

// Len returns the number of elements.
func (l List) Len() int {
	switch {
	case !l.isPacked():
		return l.directory().length
	case l.Exists():
		return l.chunk(0).count()
	}
	return 0
}

// locate returns the chunk that holds an element, and the element's index in it.
func (l List) locate(index int) (i, within int) {
	if l.isPacked() {
		return 0, index
	}
	return l.directory().locate(index)
}

// At returns an element, which is valid until the list or room changes.
func (l List) At(index int, room *Digits) []byte {
	i, within := l.locate(index)
	return l.chunk(i).seek(within).text(room)
}

// Peek is like At, for the outermost element of a list that exists.
func (l List) Peek(side Side, room *Digits) []byte {
	c := l.chunk(l.outermost(side))
	if side == Left {
		return c.start().text(room)
	}
	return c.end().previous().text(room)
}

// Walk visits count elements, from index on toward one side. Each is valid
// until the next visit, and the list must not change meanwhile.
func (l List) Walk(index, count int, toward Side, visit func(text []byte)) {
	if count == 0 {
		return
	}
	// Room on the stack would escape through visit.
	room := l.Arena.Alloc(len(Digits{}))
	defer l.Arena.Free(room)
	at := l.cursorAt(index, toward)
	for range count {
		visit(at.step().text(arena.At[Digits](room)))
	}
}

// Search yields the index of each element that equals text, among the count
// elements nearest to one side, starting there.
func (l List) Search(text []byte, from Side, count int, yield func(index int) bool) {
	length := l.Len()
	if length == 0 {
		return
	}
	var it item
	it.set(text)
	index, stride := 0, 1
	if from == Right {
		index, stride = length-1, -1
	}
	at := l.cursorAt(index, from.opposite())
	for range min(count, length) {
		if it.isAt(at.step()) && !yield(index) {
			return
		}
		index += stride
	}
}

// A cursor stands between two elements, and moves toward one side.
type cursor struct {
	list     List
	i        int     // The current chunk.
	at, stop element // Where the cursor is, and where it leaves the chunk.
	toward   Side
}

// cursorAt returns a cursor whose first step is over the given element.
func (l List) cursorAt(index int, toward Side) cursor {
	i, within := l.locate(index)
	c := l.chunk(i)
	if toward == Left {
		return cursor{l, i, c.seek(within + 1), c.start(), toward}
	}
	return cursor{l, i, c.seek(within), c.end(), toward}
}

// step returns the next element, which must exist.
func (cur *cursor) step() element {
	if cur.toward == Left {
		if cur.at == cur.stop {
			cur.i--
			c := cur.list.chunk(cur.i)
			cur.at, cur.stop = c.end(), c.start()
		}
		cur.at = cur.at.previous()
		return cur.at
	}
	if cur.at == cur.stop {
		cur.i++
		c := cur.list.chunk(cur.i)
		cur.at, cur.stop = c.start(), c.end()
	}
	e := cur.at
	cur.at = e.next()
	return e
}

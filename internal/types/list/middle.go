package list

import (
	"slices"

	"github.com/riffledb/riffle/internal/arena"
)

// Set replaces an element of a list that exists, and reports whether index is
// in range. As in Redis, the form may change even if it is not.
func (l List) Set(index int, text []byte) bool {
	l.expect(1, len(text))
	if index < 0 || index >= l.Len() {
		return false
	}
	l.warn(index, index+1)
	l.MarkChanged()
	i, within := l.locate(index)
	if c := l.chunk(i); l.isPacked() || l.mayStretch(c, text) {
		l.overwrite(i, c.seek(within), text)
	} else {
		l.insert(index, Right, text)
		l.deleteAt(index)
	}
	l.settle()
	return true
}

func (l List) deleteAt(index int) {
	i, within := l.locate(index)
	e := l.chunk(i).seek(within)
	l.chunk(i).cut(e, e.next())
	l.shrunk(i, 1)
}

func (l List) overwrite(i int, e element, text []byte) {
	var it item
	it.set(text)
	if it.size() == int(e.next()-e) {
		it.writeAt(e)
		return
	}
	c := l.chunk(i)
	offset := e - c.start()
	c.cut(e, e.next())
	l.writeBefore(i, c.start()+offset, &it)
	l.tighten(i)
}

// mayStretch reports whether an edit may put text into c even if that takes it
// past the limit. The bound keeps later edits of the chunk cheap.
func (l List) mayStretch(c chunk, text []byte) bool {
	m := l.directory().limit
	return !m.isHuge(len(text)) && !m.holdsHuge(c) && c.size() < 16*m.bytes()
}

// Insert adds text beside the first element that equals pivot, in a list that
// exists, and reports whether there is one. As in Redis, the form may change
// even if there is none.
func (l List) Insert(pivot []byte, side Side, text []byte) bool {
	l.expect(1, len(text))
	index := -1
	l.Search(pivot, Left, l.Len(), func(i int) bool {
		index = i
		return false
	})
	if index >= 0 {
		l.warn(index+int(side), index+int(side))
		l.insert(index, side, text)
	}
	return index >= 0
}

// insert adds text at one side of the element at index.
func (l List) insert(index int, side Side, text []byte) {
	l.MarkChanged()
	i, within := l.locate(index)
	c, gap := l.chunk(i), within+int(side)
	if l.isPacked() || l.directory().limit.admits(c, len(text)) {
		l.add(i, c.seek(gap), text)
		return
	}
	atEdge := gap == 0 || gap == c.count()
	if !atEdge {
		l.split(i, gap)
		i += int(side.opposite())
	}
	// The element at index is now outermost in chunk i, next to this one.
	beyond := i - 1 + 2*int(side)
	switch {
	case !atEdge && l.mayStretch(l.chunk(beyond), text):
		l.addAtEdge(beyond, side.opposite(), text)
		l.mergeAround(i)
	case 0 <= beyond && beyond < l.chunks() && l.directory().limit.admits(l.chunk(beyond), len(text)):
		l.addAtEdge(beyond, side.opposite(), text)
	default:
		i += int(side)
		l.directory().insert(l.Arena, i, newChunk(l.Arena, nil, 0, [2]int{}))
		l.addAtEdge(i, Right, text)
	}
}

// add puts a new element before the address e in chunk i.
func (l List) add(i int, e element, text []byte) {
	var it item
	it.set(text)
	l.writeBefore(i, e, &it)
	l.recount(i, 1)
}

func (l List) addAtEdge(i int, side Side, text []byte) {
	c := l.chunk(i)
	l.add(i, c.seek(int(side)*c.count()), text)
}

// split leaves chunk i its first n elements, and moves the rest to a new one.
func (l List) split(i, n int) {
	c := l.chunk(i)
	middle := c.seek(n)
	rest := newChunk(l.Arena, middle.upTo(c.end()), c.count()-n, [2]int{})
	c.header().count, c.header().end = uint32(n), uint32(middle-element(c))
	l.directory().insert(l.Arena, i+1, rest)
	l.tighten(i)
}

// mergeAround joins what a split has left small within two chunks of chunk i.
func (l List) mergeAround(i int) {
	l.merge(i + 1)
	if l.merge(i - 2) {
		i--
	}
	if l.merge(i - 1) {
		i--
	}
	l.merge(i)
}

// merge joins chunk i with the next, if both exist and the limit allows it.
func (l List) merge(i int) bool {
	d := l.directory()
	if i < 0 || i+1 >= d.len() {
		return false
	}
	c, next := l.chunk(i), l.chunk(i+1)
	if !d.limit.allows(c.count()+next.count(), c.size()+next.size()) {
		return false
	}
	c = l.reserve(i, Right, next.size())
	copy(arena.Ref(c.end()).Tail(), next.elements())
	c.header().count += next.header().count
	c.header().end += uint32(next.size())
	l.Arena.Free(arena.Ref(next))
	d.remove(l.Arena, i+1, i+2)
	return true
}

// Delete removes up to most elements that equal text, starting at one side,
// and returns how many.
func (l List) Delete(text []byte, from Side, most int) (deleted int) {
	if l.Guard != nil {
		if n, done := l.deleteScattered(text, from, most); done {
			return n
		}
	}
	var it item
	it.set(text)
	visited, last := 0, l.chunks()-1
	for ; visited <= last && deleted < most; visited++ {
		i := visited
		if from == Right {
			i = last - visited
		}
		if n := l.chunk(i).delete(&it, from, most-deleted); n > 0 {
			deleted += n
			l.tighten(i)
		}
	}
	if deleted > 0 {
		l.MarkChanged()
		if !l.isPacked() {
			l.directory().repair(l.Arena, from, visited, deleted)
		}
		l.settle()
	}
	return deleted
}

func (c chunk) delete(it *item, from Side, most int) int {
	first, end, n := c.matches(it, from, most)
	if n == 0 {
		return 0
	}
	kept := first
	for e := first; e < end; {
		next := e.next()
		if !it.isAt(e) {
			kept += element(copy(arena.Ref(kept).Tail(), e.upTo(next)))
		}
		e = next
	}
	c.cut(kept, end)
	c.header().count -= uint32(n)
	return n
}

// matches counts up to most elements that equal it, starting at one side, and
// returns the stretch of the chunk that they span.
func (c chunk) matches(it *item, from Side, most int) (first, end element, n int) {
	at := cursor{at: c.start(), toward: from.opposite()}
	if from == Right {
		at.at = c.end()
	}
	first = c.end()
	for left := c.count(); left > 0 && n < most; left-- {
		if e := at.step(); it.isAt(e) {
			first, end, n = min(first, e), max(end, e.next()), n+1
		}
	}
	return first, end, n
}

// repair frees the empty ones among the n chunks at one side, which have lost
// elements, and numbers the rest anew. Doing so chunk by chunk would take
// quadratic time.
func (d *directory) repair(a *arena.Arena, side Side, n, lost int) {
	d.length -= lost
	start := int(side) * (d.len() - n)
	number := d.link(start).first
	if side == Left {
		number += lost
	}
	kept := slices.DeleteFunc(d.links()[start:start+n], func(l link) bool {
		empty := l.chunk.count() == 0
		if empty {
			a.Free(arena.Ref(l.chunk))
		}
		return empty
	})
	for i := range kept {
		kept[i].first = number
		number += kept[i].chunk.count()
	}
	d.remove(a, start+len(kept), start+n)
}

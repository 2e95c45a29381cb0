package list

import "github.com/riffledb/riffle/internal/arena"

// A chunk is the address of a header. The elements follow it end to end, with
// free room before and after them so that a push or pop moves nothing.
type chunk arena.Ref

type header struct {
	count      uint32
	start, end uint32 // Offsets of the elements from the header.
}

const headerSize = 12

// newChunk returns a chunk with a copy of count elements and at least the
// given room on each side.
func newChunk(a *arena.Arena, elements []byte, count int, room [2]int) chunk {
	need := headerSize + room[Left] + len(elements) + room[Right]
	if room[Left] > room[Right] {
		room[Left] += arena.Fit(need) - need
	}
	c := chunk(a.Alloc(need))
	c.fill(elements, count, room[Left])
	return c
}

// fill makes elements, which may lie in c, its contents.
func (c chunk) fill(elements []byte, count, leftRoom int) {
	start := headerSize + leftRoom
	copy(arena.Ref(c).Tail()[start:], elements)
	*c.header() = header{uint32(count), uint32(start), uint32(start + len(elements))}
}

func (c chunk) header() *header  { return arena.At[header](arena.Ref(c)) }
func (c chunk) count() int       { return int(c.header().count) }
func (c chunk) size() int        { return int(c.header().end - c.header().start) }
func (c chunk) start() element   { return element(c) + element(c.header().start) }
func (c chunk) end() element     { return element(c) + element(c.header().end) }
func (c chunk) elements() []byte { return c.start().upTo(c.end()) }

// seek returns element i, or the end if i is the count.
func (c chunk) seek(i int) element {
	if behind := c.count() - i; behind <= i {
		e := c.end()
		for range behind {
			e = e.previous()
		}
		return e
	}
	e := c.start()
	for range i {
		e = e.next()
	}
	return e
}

// cut closes the gap left by the bytes from..to, by moving the shorter side.
func (c chunk) cut(from, to element) {
	before, after, gap := c.start().upTo(from), to.upTo(c.end()), uint32(to-from)
	if len(before) < len(after) {
		c.header().start += gap
		copy(c.elements(), before)
	} else {
		c.header().end -= gap
		copy(arena.Ref(from).Tail(), after)
	}
}

func (l List) chunks() int {
	switch {
	case !l.isPacked():
		return l.directory().len()
	case l.Exists():
		return 1
	}
	return 0
}

func (l List) chunk(i int) chunk {
	if l.isPacked() {
		return chunk(arena.RefOf(l.Value()))
	}
	return l.directory().link(i).chunk
}

// outermost returns the index of the chunk at one side of the list.
func (l List) outermost(side Side) int { return int(side) * (l.chunks() - 1) }

func (l List) capacity(c chunk) int {
	if l.isPacked() {
		return len(l.Value())
	}
	return arena.Ref(c).Size()
}

func (l List) room(c chunk, side Side) int {
	if side == Left {
		return int(c.header().start) - headerSize
	}
	return l.capacity(c) - int(c.header().end)
}

// slack returns the room that each end of the list may keep for pushes: about
// 3% of the list. A short list thus wastes little, and in a long one
// a chunk is allocated once, at its final size.
func (l List) slack() int {
	n := l.chunks()
	if n == 0 {
		return 0
	}
	return min(l.chunk(n/2).size(), maxChunkLimit) * n / 32
}

// slackAfter returns the slack that an outermost chunk of the given size can use.
func (l List) slackAfter(size int) int {
	return min(l.slack(), max(l.directory().limit.bytes()-headerSize-size, 0))
}

// reserve makes room for size more bytes at one side of chunk i, and returns the chunk.
func (l List) reserve(i int, side Side, size int) chunk {
	c := l.chunk(i)
	if l.room(c, side) >= size {
		return c
	}
	var room [2]int
	if l.chunks() == 1 {
		room[side] = l.slack()
		room[side.opposite()] = min(l.room(c, side.opposite()), room[side])
	} else if i == l.outermost(side) {
		room[side] = l.slackAfter(c.size() + size)
	}
	room[side] += size
	return l.relay(i, room)
}

// tighten gives up the room that chunk i has no use for.
func (l List) tighten(i int) {
	c := l.chunk(i)
	allowed := headerSize + c.size()
	if i == 0 || i == l.outermost(Right) {
		allowed += 2 * l.slack()
	}
	if l.capacity(c) > arena.Fit(allowed) {
		l.relay(i, [2]int{})
	}
}

// relay lays chunk i out anew with the given room on each side, and returns it.
func (l List) relay(i int, room [2]int) chunk {
	c := l.chunk(i)
	if !l.isPacked() {
		moved := newChunk(l.Arena, c.elements(), c.count(), room)
		l.directory().link(i).chunk = moved
		l.Arena.Free(arena.Ref(c))
		return moved
	}
	size := headerSize + room[Left] + c.size() + room[Right]
	if size > len(l.Value()) {
		c = chunk(arena.RefOf(l.Resize(size)))
	}
	c.fill(c.elements(), c.count(), room[Left])
	if size < len(l.Value()) {
		l.Resize(size)
	}
	return l.chunk(0)
}

// write puts it into chunk i, offset bytes into the elements, by moving those
// on the given side. It leaves the counts alone.
func (l List) write(i, offset int, side Side, it *item) {
	size := it.size()
	c := l.reserve(i, side, size)
	elements := c.elements()
	if side == Left {
		c.header().start -= uint32(size)
		copy(c.elements(), elements[:offset])
	} else {
		c.header().end += uint32(size)
		copy(c.elements()[offset+size:], elements[offset:])
	}
	it.writeAt(c.start() + element(offset))
}

// writeBefore is write at the address e, moving the shorter side.
func (l List) writeBefore(i int, e element, it *item) {
	c, side := l.chunk(i), Right
	if e-c.start() < c.end()-e {
		side = Left
	}
	l.write(i, int(e-c.start()), side, it)
}

// recount notes that chunk i has gained delta elements.
func (l List) recount(i, delta int) {
	l.chunk(i).header().count += uint32(delta)
	if !l.isPacked() {
		l.directory().renumber(i, delta)
	}
}

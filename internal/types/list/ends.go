package list

import "github.com/riffledb/riffle/internal/arena"

// Push adds one or more elements at one side, one after the other.
func (l List) Push(side Side, texts ...[]byte) {
	l.warnEnd(side, 0)
	if l.isPacked() {
		size := 0
		for _, text := range texts {
			size += len(text)
		}
		l.expect(len(texts), size)
	}
	for _, text := range texts {
		l.push(side, text)
	}
}

// Receive is Push for an element that comes from a list.
func (l List) Receive(side Side, text []byte) {
	l.warnEnd(side, 0)
	size := len(text)
	if isInteger(text) {
		size = 0 // Redis has the number, not its digits, when it picks the encoding.
	}
	l.expect(1, size)
	l.push(side, text)
}

func (l List) push(side Side, text []byte) {
	var it item
	it.set(text)
	l.MarkChanged()
	if l.isPacked() {
		c := l.reserve(0, side, it.size())
		it.writeAt(c.extend(side, it.size()))
		return
	}
	d, size := l.directory(), it.size()
	i := int(side) * (d.len() - 1)
	if d.len() == 0 || !d.limit.admits(d.link(i).chunk, len(text)) {
		i = l.addOutermost(side, size)
	}
	c := d.link(i).chunk
	if l.room(c, side) < size {
		c = l.reserve(i, side, size)
	}
	d.length++
	if side == Left {
		d.link(0).first--
	}
	it.writeAt(c.extend(side, size))
}

// extend adds an unwritten element in the room at one side, and returns it.
func (c chunk) extend(side Side, size int) element {
	h := c.header()
	h.count++
	if side == Left {
		h.start -= uint32(size)
		return c.start()
	}
	h.end += uint32(size)
	return c.end() - element(size)
}

// addOutermost adds an empty chunk for an element of the given size, and returns its index.
func (l List) addOutermost(side Side, size int) int {
	var room [2]int
	room[side] = size + l.slackAfter(size)
	n := l.chunks()
	l.directory().insert(l.Arena, int(side)*n, newChunk(l.Arena, nil, 0, room))
	if n > 0 {
		l.tighten(1 + int(side)*(n-2)) // Pushes no longer reach its neighbour.
	}
	return int(side) * n
}

// Drop removes the count outermost elements at one side.
func (l List) Drop(side Side, count int) {
	l.drop(side, count)
	l.settle()
}

// Trim removes elements at both sides. It counts as a change even if it removes none.
func (l List) Trim(left, right int) {
	l.MarkChanged()
	l.drop(Left, left)
	l.Drop(Right, right)
}

// Rotate moves the outermost element at one side of a list that exists to a
// side of the same list.
func (l List) Rotate(from, to Side) {
	var room Digits
	text := l.Peek(from, &room)
	held := l.Arena.Alloc(len(text))
	copy(held.Tail(), text)
	l.drop(from, 1)
	l.Receive(to, held.Bytes(len(text)))
	l.Arena.Free(held)
	l.settle()
}

func (l List) drop(side Side, count int) {
	l.warnEnd(side, count)
	if count > 1 && !l.isPacked() {
		count -= l.dropChunks(side, count)
	}
	for count > 0 {
		i := l.outermost(side)
		c := l.chunk(i)
		n := min(count, c.count())
		if side == Left {
			c.header().start = uint32(c.seek(n) - element(c))
		} else {
			c.header().end = uint32(c.seek(c.count()-n) - element(c))
		}
		l.shrunk(i, n)
		count -= n
	}
}

// dropChunks frees the chunks that lie wholly among the count outermost elements
// at one side, and returns how many elements they held. It reads none of them.
func (l List) dropChunks(side Side, count int) (dropped int) {
	d := l.directory()
	from, to := 0, d.len()
	switch {
	case count == d.length:
		dropped = count
	case side == Left:
		var within int
		to, within = d.locate(count)
		dropped = count - within
	default:
		kept, _ := d.locate(d.length - count - 1)
		if from = kept + 1; from < to {
			dropped = d.link(0).first + d.length - d.link(from).first
		}
	}
	for _, link := range d.links()[from:to] {
		l.Arena.Free(arena.Ref(link.chunk))
	}
	d.length -= dropped
	d.remove(l.Arena, from, to)
	l.MarkChanged()
	return dropped
}

// shrunk tidies up after n elements have been cut from chunk i.
func (l List) shrunk(i, n int) {
	l.MarkChanged()
	l.recount(i, -n)
	if c := l.chunk(i); c.count() > 0 {
		l.tighten(i)
	} else if !l.isPacked() {
		l.Arena.Free(arena.Ref(c))
		l.directory().remove(l.Arena, i, i+1)
	}
}

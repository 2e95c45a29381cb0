package list

import "github.com/riffledb/riffle/internal/arena"

// Revert takes back a change to a Linked list, which left alone its first
// before elements and its last after. Those in between are replaced by was. The
// list is left Linked, even if it is empty, for the reverting of earlier changes.
func (l List) Revert(before, after int, was [][]byte) {
	if l.expect(0, 0); l.isPacked() {
		l.unpack()
	}
	l.MarkChanged()
	count := l.Len() - before - after
	switch {
	case after == 0:
		l.drop(Right, count)
		l.Push(Right, was...)
	case before == 0:
		l.drop(Left, count)
		l.warnEnd(Left, 0)
		for i := range was {
			l.push(Left, was[len(was)-1-i])
		}
	default:
		l.warn(before, before+count)
		l.replace(before, before+count, was)
	}
}

// replace puts texts in the place of the elements from..to, which have others on both sides.
func (l List) replace(from, to int, texts [][]byte) {
	if i, within := l.locate(from); to-from == 1 && len(texts) == 1 && l.mayStretch(l.chunk(i), texts[0]) {
		l.overwrite(i, l.chunk(i).seek(within), texts[0])
		return
	}
	d := l.directory()
	first := l.splitAt(from)
	end := l.splitAt(to)
	for i := first; i < end; i++ {
		l.Arena.Free(arena.Ref(l.chunk(i)))
	}
	d.remove(l.Arena, first, end)

	last := first - 1
	for _, text := range texts {
		if !d.limit.admits(l.chunk(last), len(text)) {
			l.tighten(last)
			last++
			d.insert(l.Arena, last, newChunk(l.Arena, nil, 0, [2]int{}))
		}
		var it item
		it.set(text)
		it.writeAt(l.reserve(last, Right, it.size()).extend(Right, it.size()))
	}
	d.renumber(last, len(texts)-(to-from))
	l.mergeAround(last)
}

// splitAt makes the element at index the first of a chunk, and returns which.
func (l List) splitAt(index int) int {
	i, within := l.locate(index)
	if within == 0 {
		return i
	}
	l.split(i, within)
	return i + 1
}

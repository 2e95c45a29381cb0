package list

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/number"
)

// Listpacks yields the list from the left, as runs of count entries of a listpack.
func (l List) Listpacks(yield func(entries []byte, count int) bool) {
	for i := range l.chunks() {
		if c := l.chunk(i); !yield(c.elements(), c.count()) {
			return
		}
	}
}

// Adopt adds count entries of a listpack on the right, as one chunk. They are
// not trusted. It does nothing unless they fit a chunk, and are byte for byte
// what pushing their texts would write.
func (l List) Adopt(entries []byte, count int) (adopted bool) {
	if count <= 0 || !l.setting().allows(count, len(entries)) {
		return false
	}
	c := newChunk(l.Arena, entries, count, [2]int{})
	if !c.isSound() {
		l.Arena.Free(arena.Ref(c))
		return false
	}
	if !l.Exists() {
		l.pack(c)
		return true
	}
	if l.warnEnd(Right, 0); l.isPacked() {
		l.unpack()
	}
	d := l.directory()
	d.insert(l.Arena, d.len(), c)
	d.length += count
	l.MarkChanged()
	return true
}

func (c chunk) isSound() bool {
	e, end, count := c.start(), c.end(), 0
	for ; e < end; count++ {
		tag := e.tag()
		size := element(fixedSizes[tag])
		switch {
		case size == 0 && tag <= longText && e.isSoundText(end):
			size = e.afterText() - e
		case size == 0 || e+size > end || element((e+size-1).tag()) != size-1:
			return false
		case shortText <= tag && tag < smallInt:
			if text := (e + 1).upTo(e + size - 1); len(text) > 0 && text[0] <= '9' && isInteger(text) {
				return false
			}
		default:
			var it item
			if it.setInt(e.integer()); it.tag != tag {
				return false
			}
		}
		e += size
	}
	return count == c.count()
}

// isSoundText checks an element tagged mediumText or longText, which must stop by end.
func (e element) isSoundText(end element) bool {
	start, length := e.longerText()
	next := e.afterText()
	if next > end {
		return false
	}
	var it item
	it.set((e + element(start)).upTo(e + element(start+length)))
	var room [maxTrailer]byte
	trailer := (e + element(start+length)).upTo(next)
	writeTrailer(room[:len(trailer)], start+length)
	return it.tag == e.tag() && string(trailer) == string(room[:len(trailer)])
}

func isInteger(text []byte) bool {
	_, ok := number.ParseInt(text)
	return ok
}

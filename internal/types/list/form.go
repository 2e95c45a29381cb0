package list

import (
	"math"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
)

// A limit is the setting list-max-listpack-size: a number of elements, or if
// negative, -1 for 4 KB up to -5 for 64 KB.
type limit int32

const (
	maxChunkLimit = 64 << 10
	// These are what Redis counts beyond the elements, for a listpack and for
	// an element that it has yet to encode.
	listpackOverhead = 7
	elementOverhead  = 8
)

func (m limit) bytes() int {
	if m >= 0 {
		return 8 << 10
	}
	return 2 << 10 << -max(m, -5)
}

func (m limit) count() int {
	if m < 0 {
		return math.MaxInt
	}
	return max(int(m), 1)
}

// allows reports whether count elements of the given total size may share a chunk.
func (m limit) allows(count, size int) bool {
	return size+listpackOverhead <= m.bytes() && count <= m.count()
}

// admits reports whether c may take one more element, of the given length.
func (m limit) admits(c chunk, length int) bool {
	return m.allows(c.count()+1, c.size()+length+elementOverhead)
}

// isHuge reports whether an element of the given length must be alone in its chunk.
func (m limit) isHuge(length int) bool { return length > m.bytes() }

func (m limit) holdsHuge(c chunk) bool {
	var room Digits
	return c.count() == 1 && m.isHuge(len(c.start().text(&room)))
}

// wantsPacked reports whether a Linked list whose only chunk is c has shrunk
// enough. Waiting for half the limit keeps a list from changing to and fro.
func (m limit) wantsPacked(c chunk) bool {
	if m < 0 {
		return c.size()+listpackOverhead <= m.bytes()/2
	}
	return c.count() <= m.count()/2 && !m.holdsHuge(c)
}

func (l List) isPacked() bool        { return l.Form() == object.Packed }
func (l List) directory() *directory { return directoryOf(l.Value()) }
func (l List) setting() limit        { return limit(l.Limits.ListSize) }

// Reserve creates a missing list with room for count elements that have size bytes
// of text, as far as a Packed list can hold them. The caller must go on to fill it.
func (l List) Reserve(count, size int) {
	// Most elements are two bytes longer than their text.
	l.Resize(headerSize + min(size+2*count, l.setting().bytes()))
	l.chunk(0).fill(nil, 0, 0)
}

// expect readies the list for count more elements with size bytes of text.
// A missing list is created, and the caller must go on to fill it.
func (l List) expect(count, size int) {
	if !l.isPacked() {
		return
	}
	if !l.Exists() {
		l.Reserve(count, size)
	}
	if c := l.chunk(0); !l.setting().allows(c.count()+count, c.size()+size) {
		l.unpack()
	}
}

func (l List) unpack() {
	d := directory{limit: l.setting(), length: l.Len()}
	if c := l.chunk(0); c.count() > 0 {
		d.insert(l.Arena, 0, newChunk(l.Arena, c.elements(), c.count(), [2]int{}))
	}
	*directoryOf(l.Reform(object.Linked, arena.SizeOf[directory]())) = d
}

// settle removes a list that has become empty, and packs one that has become small.
func (l List) settle() {
	switch {
	case l.Len() == 0:
		if !l.isPacked() {
			Free(l.Arena, l.Value())
		}
		l.Remove()
	case !l.isPacked() && l.chunks() == 1 && l.setting().wantsPacked(l.chunk(0)):
		c := l.chunk(0)
		l.Arena.Free(l.directory().block)
		l.pack(c)
	}
}

// pack makes the elements of c the whole of a Packed list, and frees c.
func (l List) pack(c chunk) {
	l.Reform(object.Packed, headerSize+c.size())
	l.chunk(0).fill(c.elements(), c.count(), 0)
	l.Arena.Free(arena.Ref(c))
}

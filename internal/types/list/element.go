package list

import (
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/number"
)

// An element is a tag, up to eight bytes of number, its text if it is not an
// integer, and the size of all that as a varint written backwards, so that it
// can be stepped over from either side. These are the entries of Redis's
// listpack, each in its shortest form, so equal elements have equal bytes.
const (
	tinyInt    = 0x00 // 0xxxxxxx: the integer.
	shortText  = 0x80 // 10xxxxxx: the length.
	smallInt   = 0xC0 // 110xxxxx: the integer's high bits; one byte has the rest.
	mediumText = 0xE0 // 1110xxxx: the length's high bits; one byte has the rest.
	longText   = 0xF0 // The length takes four bytes.
	wideInt    = 0xF0 // Plus an index into wideInts.
)

// wideInts are the numbers of bytes that an integer may take after its tag.
var wideInts = [...]uint8{1: 2, 3, 4, 8}

// Digits is room for the text of an element that is stored as an integer.
type Digits [20]byte

// An item is an element that is ready to be written or looked for.
type item struct {
	text   []byte
	number uint64
	width  int // Bytes of number.
	tag    byte
}

func (it *item) set(text []byte) {
	if len(text) <= len(Digits{}) {
		if n, ok := number.ParseInt(text); ok {
			it.setInt(n)
			return
		}
	}
	switch n := len(text); {
	case n < 1<<6:
		*it = item{text: text, tag: shortText | byte(n)}
	case n < 1<<12:
		*it = item{text: text, tag: mediumText | byte(n>>8), number: uint64(n), width: 1}
	default:
		*it = item{text: text, tag: longText, number: uint64(n), width: 4}
	}
}

func (it *item) setInt(n int64) {
	signedBits := bits.Len64(uint64(n^n>>63)) + 1
	switch {
	case 0 <= n && n < shortText:
		*it = item{tag: tinyInt | byte(n)}
	case signedBits <= 13:
		*it = item{tag: smallInt | byte(n>>8)&0x1F, number: uint64(n), width: 1}
	default:
		i := min((signedBits-1)/8, len(wideInts)-1)
		*it = item{tag: wideInt + byte(i), number: uint64(n), width: int(wideInts[i])}
	}
}

func (it *item) size() int { return withTrailer(1 + it.width + len(it.text)) }

func withTrailer(size int) int { return size + entry.VarintSize(uint64(size)) }

func (it *item) writeAt(e element) {
	out := arena.Ref(e).Tail()
	out[0] = it.tag
	for i := range it.width {
		out[1+i] = byte(it.number >> (8 * i))
	}
	size := 1 + it.width + copy(out[1+it.width:], it.text)
	writeTrailer(out[size:withTrailer(size)], size)
}

const maxTrailer = binary.MaxVarintLen32

func writeTrailer(out []byte, size int) {
	last := len(out) - 1
	for ; size >= 0x80; size, last = size>>7, last-1 {
		out[last] = byte(size) | 0x80
	}
	out[last] = byte(size)
}

func (it *item) isAt(e element) bool { return e.tag() == it.tag && it.followsTag(e) }

func (it *item) followsTag(e element) bool {
	in := arena.Ref(e).Tail()
	for i := range it.width {
		if in[1+i] != byte(it.number>>(8*i)) {
			return false
		}
	}
	return string(in[1+it.width:][:len(it.text)]) == string(it.text)
}

// An element is the address of a stored element, or of the end of the last.
type element arena.Ref

func (e element) tag() byte { return *arena.At[byte](arena.Ref(e)) }

// upTo returns the bytes between e and a later element of the same chunk.
func (e element) upTo(end element) []byte { return arena.Ref(e).Bytes(int(end - e)) }

// fixedSizes holds the size of the elements whose tag settles it.
var fixedSizes = func() (sizes [256]uint8) {
	for tag := range sizes {
		switch {
		case tag < shortText:
			sizes[tag] = 2
		case tag < smallInt:
			sizes[tag] = uint8(2 + tag - shortText)
		case tag < mediumText:
			sizes[tag] = 3
		case wideInt < tag && tag < wideInt+len(wideInts):
			sizes[tag] = 2 + wideInts[tag-wideInt]
		}
	}
	return sizes
}()

func (e element) next() element {
	if size := fixedSizes[e.tag()]; size != 0 {
		return e + element(size)
	}
	return e.afterText()
}

func (e element) afterText() element {
	start, length := e.longerText()
	return e + element(withTrailer(start+length))
}

// longerText locates the text of an element tagged mediumText or longText.
func (e element) longerText() (start, length int) {
	in := arena.Ref(e).Tail()
	if in[0] == longText {
		return 5, int(binary.LittleEndian.Uint32(in[1:]))
	}
	return 2, int(in[0]&0xF)<<8 | int(in[1])
}

func (e element) previous() element {
	var size element
	for shift := 0; ; shift += 7 {
		e--
		b := e.tag()
		size |= element(b&0x7F) << (shift & 63)
		if b < 0x80 {
			return e - size
		}
	}
}

// text returns the element as it was given, which lies in its chunk or in room.
func (e element) text(room *Digits) []byte {
	switch tag := e.tag(); {
	case shortText <= tag && tag < smallInt:
		return arena.Ref(e + 1).Bytes(int(tag - shortText))
	case mediumText <= tag && tag <= longText:
		start, length := e.longerText()
		return (arena.Ref(e) + arena.Ref(start)).Bytes(length)
	}
	return strconv.AppendInt(room[:0], e.integer(), 10)
}

func (e element) integer() int64 {
	in := arena.Ref(e).Tail()
	switch tag := in[0]; {
	case tag < shortText:
		return int64(tag)
	case tag < mediumText:
		return int64(int8(tag<<3))<<5 | int64(in[1])
	}
	// The arena lets us read past a block; the shifts drop what is not ours.
	unused := 64 - 8*wideInts[in[0]-wideInt]
	return int64(binary.LittleEndian.Uint64(in[1:])) << unused >> unused
}

package dict

import (
	"bytes"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/table"
)

// A packed dict is laid out as
//
//	word   8 bytes
//	count  4 bytes
//	index  an item for each entry
//	body   the entries, end to end
//
// A search reads the index, and only the entries whose tag matches.
const (
	countOffset = 8
	indexOffset = 12
	itemSize    = 4
	maxBody     = 1<<24 - 1
)

// An item is an entry's offset in the body, above a byte of its position.
type item uint32

func makeItem(offset int, pos table.Position) item { return item(offset)<<8 | item(byte(pos)) }
func (it item) offset() int                        { return int(it >> 8) }
func (it item) entry(body arena.Ref) entry.Entry   { return entry.Entry(body + arena.Ref(it>>8)) }

func (d Dict) count() *uint32 { return arena.At[uint32](arena.RefOf(d.Value()) + countOffset) }

func (d Dict) index() []item {
	if !d.Exists() {
		return nil
	}
	return arena.SliceAt[item](arena.RefOf(d.Value())+indexOffset, int(*d.count()))
}

func (d Dict) bodyOffset() int { return indexOffset + itemSize*len(d.index()) }
func (d Dict) body() arena.Ref { return arena.RefOf(d.Value()) + arena.Ref(d.bodyOffset()) }

// offsetOf returns where entry i starts in the body, or would start.
func (d Dict) offsetOf(i int) int {
	if index := d.index(); i < len(index) {
		return index[i].offset()
	}
	return len(d.Value()) - d.bodyOffset()
}

func (d Dict) bytesAt(i int) []byte {
	return d.Value()[d.bodyOffset():][d.offsetOf(i):d.offsetOf(i+1)]
}

// At returns entry i of a packed dict.
func (d Dict) At(i int) entry.Entry { return d.index()[i].entry(d.body()) }

// Room reports whether the packed layout can hold an entry with size more
// bytes of text. It can always hold 16 MB, far above any sensible limit.
func (d Dict) Room(size int) bool {
	const lengthsAndNumbers = 32
	return len(d.Value())+size+lengthsAndNumbers <= maxBody
}

func (d Dict) findPacked(pos table.Position, name []byte) Spot {
	if !d.Exists() {
		return Spot{0, 0, pos}
	}
	count, start := int(*d.count()), arena.RefOf(d.Value())+indexOffset
	index, body := arena.SliceAt[item](start, count), start+arena.Ref(count*itemSize)
	for i := 0; ; i++ {
		// Searching every byte at once beats a loop over the tags, though some that match are not tags.
		at := bytes.IndexByte(start.Bytes(count * itemSize)[i*itemSize:], byte(pos))
		if at < 0 {
			return Spot{0, count, pos}
		}
		if i += at / itemSize; byte(index[i]) != byte(pos) {
			continue
		}
		if e := index[i].entry(body); string(e.Name()) == string(name) {
			return Spot{e, i, pos}
		}
	}
}

func (d Dict) insertPacked(at Spot, size int) entry.Entry {
	if !d.Exists() {
		clear(d.Resize(indexOffset))
	}
	oldSize, offset := len(d.Value()), d.offsetOf(at.Index)
	itemAt, entryAt := indexOffset+itemSize*at.Index, d.bodyOffset()+offset
	value := d.Resize(oldSize + itemSize + size)
	copy(value[entryAt+itemSize+size:], value[entryAt:oldSize])
	copy(value[itemAt+itemSize:], value[itemAt:entryAt])
	*d.count()++
	d.index()[at.Index] = makeItem(offset, at.pos)
	d.shiftFrom(at.Index+1, size)
	return d.At(at.Index)
}

// A Packer fills a packed dict whose size was known beforehand.
type Packer struct {
	index      []item
	body, next arena.Ref
}

// Pack makes a missing dict hold count entries of size bytes in all, if they have
// Room. Until the Packer has been given them, the dict is good only for freeing.
func (d Dict) Pack(count, size int) (p Packer, ok bool) {
	if size += indexOffset + itemSize*count; !d.Room(size) {
		return p, false
	}
	clear(d.Resize(size)[:indexOffset])
	*d.count() = uint32(count)
	body := d.body()
	return Packer{d.index()[:0], body, body}, true
}

// Add is like [Dict.Insert] for a name at the given position. It returns zero if
// that name has been added already.
func (p *Packer) Add(pos table.Position, name []byte, payloadSize int) (payload arena.Ref) {
	for _, it := range p.index {
		if byte(it) == byte(pos) && string(it.entry(p.body).Name()) == string(name) {
			return 0
		}
	}
	p.index = append(p.index, makeItem(int(p.next-p.body), pos))
	payload = entry.PutText(p.next, name)
	p.next = payload + arena.Ref(payloadSize)
	return payload
}

func (d Dict) resizePacked(i, size int) entry.Entry {
	if from, to := d.offsetOf(i), d.offsetOf(i+1); to-from != size {
		d.Splice(d.bodyOffset()+from, d.bodyOffset()+to, size)
		d.shiftFrom(i+1, size-(to-from))
	}
	return d.At(i)
}

// DeleteRange removes the entries from..to of a packed dict.
func (d Dict) DeleteRange(from, to int) {
	if to-from == d.Len() {
		d.Remove()
		return
	}
	value, body := d.Value(), d.bodyOffset()
	start, end := body+d.offsetOf(from), body+d.offsetOf(to)
	size := indexOffset + itemSize*from
	size += copy(value[size:], value[indexOffset+itemSize*to:start])
	size += copy(value[size:], value[end:])
	*d.count() -= uint32(to - from)
	d.Resize(size)
	d.shiftFrom(from, start-end)
}

// shiftFrom notes that the entries from i on have moved by delta bytes.
func (d Dict) shiftFrom(i, delta int) {
	index := d.index()[i:]
	for j := range index {
		index[j] += item(delta << 8)
	}
}

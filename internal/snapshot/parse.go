package snapshot

import (
	"encoding/binary"
	"math"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/types/element"
)

// A parser takes apart a payload. After the first fault it yields zeros, so
// that its user need check only once.
type parser struct {
	payload []byte
	at      int
	faulty  bool
	// elements backs the Elements of what has been parsed since reset.
	elements []element.Element
}

func (p *parser) reset(payload []byte) { *p = parser{payload: payload, elements: p.elements[:0]} }
func (p *parser) left() int            { return len(p.payload) - p.at }
func (p *parser) fail()                { p.faulty, p.at = true, len(p.payload) }

func (p *parser) bytes(n int) []byte {
	if n > p.left() {
		p.fail()
		return nil
	}
	p.at += n
	return p.payload[p.at-n : p.at : p.at]
}

// fixed reads a little-endian integer of the given width.
func (p *parser) fixed(width int) uint64 {
	var b [8]byte
	copy(b[:], p.bytes(width))
	return binary.LittleEndian.Uint64(b[:])
}

func (p *parser) number() uint64 {
	if p.at < len(p.payload) && p.payload[p.at] < 0x80 {
		p.at++
		return uint64(p.payload[p.at-1])
	}
	n, size := binary.Uvarint(p.payload[p.at:])
	if size <= 0 {
		p.fail()
		return 0
	}
	p.at += size
	return n
}

func (p *parser) upTo(most int) int {
	n := p.number()
	if n > uint64(most) {
		p.fail()
		return 0
	}
	return int(n)
}

func (p *parser) count() int { return p.upTo(math.MaxInt) }

func (p *parser) text() []byte {
	if rest := p.payload[p.at:]; len(rest) > 0 && int(rest[0]) < min(0x80, len(rest)) {
		end := 1 + int(rest[0])
		p.at += end
		return rest[1:end:end]
	}
	return p.bytes(p.count())
}

func (p *parser) dated() (n uint64, d object.Deadline) {
	if n = p.number(); n&1 != 0 {
		d = object.Deadline(p.count())
	}
	return n >> 1, d
}

func (p *parser) header() (h Header) {
	h.Secret, h.Record = p.fixed(8), p.fixed(8)
	for n := p.count(); n > 0 && !p.faulty; n-- {
		h.Keys = append(h.Keys, p.count())
	}
	for n := p.count(); n > 0 && !p.faulty; n-- {
		var command [][]byte
		for args := p.count(); args > 0 && !p.faulty; args-- {
			command = append(command, p.text())
		}
		if command == nil {
			p.fail()
		}
		h.Preamble = append(h.Preamble, command)
	}
	if p.left() > 0 {
		p.order(&h)
	}
	return h
}

func (p *parser) order(h *Header) {
	h.BySlot = p.count() == orderBySlot
	slots := p.count()
	if !h.BySlot || slots > 0 && (slots != slot.Count || len(h.Keys) == 0) {
		p.fail()
	}
	for sum := 0; len(h.Slots) < slots && !p.faulty; {
		keys := p.upTo(h.Keys[0] - sum)
		h.Slots, sum = append(h.Slots, keys), sum+keys
	}
}

// item fills in a zero item. Of a piece's head it knows only the type.
func (p *parser) item(it *Item) {
	tag := p.payload[p.at]
	p.at++
	it.Type, it.Shape = object.Type(tag&typeMask), Shape(tag>>shapeShift)
	switch {
	case it.Type < object.String || it.Type > object.Stream || it.Shape > Piece:
		p.fail()
	case it.Shape == Whole:
		p.head(tag, &it.Head)
		p.contents(it, it.Count)
	case it.Shape == Opening:
		p.head(tag, &it.Head)
		it.ID = p.number()
	default:
		it.ID, it.Index = p.number(), p.count()
		p.contents(it, int(p.fixed(4)))
	}
}

func (p *parser) head(tag byte, h *Head) {
	if tag&databaseFlag != 0 {
		h.DB = p.count()
	}
	if tag&deadlineFlag != 0 {
		h.Deadline = object.Deadline(p.fixed(8))
	}
	h.Key, h.Count = p.text(), p.upTo(math.MaxUint32)
	if h.Type == object.Hash {
		h.Counter, h.Due = p.dated()
	}
}

func (p *parser) contents(it *Item, count int) {
	if it.Type == object.String {
		it.Text = p.bytes(count)
		return
	}
	if count == 0 {
		p.fail()
	}
	first := len(p.elements)
	for ; count > 0 && !p.faulty; count-- {
		p.elements = append(p.elements, element.Element{})
		e := &p.elements[len(p.elements)-1]
		switch e.Name = p.text(); it.Type {
		case object.Hash:
			e.Value = p.text()
			e.Number, e.Deadline = p.dated()
		case object.Stream:
			e.Value = p.text()
		case object.ZSet:
			e.Number = p.fixed(8)
		}
	}
	it.Elements = p.elements[first:len(p.elements):len(p.elements)]
}

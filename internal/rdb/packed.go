package rdb

import "github.com/riffledb/riffle/internal/types/listpack"

// A packing is one of the ways in which Redis stores many strings in one.
type packing struct {
	// open reads the header, and returns the number of strings that it claims,
	// or unknownCount.
	open func(p *packed) int
	// next reads a string, unless the end has come.
	next func(p *packed) (text []byte, ok bool)
}

var (
	asListpack = &packing{(*packed).openListpack, (*packed).nextInListpack}
	asZiplist  = &packing{(*packed).openZiplist, (*packed).nextInZiplist}
	asZipmap   = &packing{(*packed).openZipmap, (*packed).nextInZipmap}
	asIntset   = &packing{(*packed).openIntset, (*packed).nextInIntset}
)

const (
	unknownCount = listpack.UnknownCount
	packedEnd    = listpack.End
	// longMark precedes a length that needs four bytes, in a ziplist or zipmap.
	longMark = 0xfe
)

// packed is a position within a packing.
type packed struct {
	input
	seen   int // Strings so far.
	width  int // Of an intset's members.
	digits listpack.Digits
}

func (p *packed) reset(blob []byte) {
	*p = packed{input: input{window: blob, expanded: p.expanded}}
}

func (p *packed) unsigned(width int) int { return int(p.signed(width)) & (1<<(8*width) - 1) }

func (p *packed) shortCount() int {
	if n := p.unsigned(2); n != 0xffff {
		return n
	}
	return unknownCount
}

func (p *packed) openListpack() int {
	p.expect(p.unsigned(4) == len(p.window), "a listpack has the wrong size")
	return p.shortCount()
}

func (p *packed) nextInListpack() (text []byte, ok bool) {
	if p.left() <= 1 {
		p.expect(p.byte() == packedEnd, badEntry)
		return nil, false
	}
	text, rest := listpack.CutText(p.window[p.at:], &p.digits)
	p.at = len(p.window) - len(rest)
	p.expect(len(rest) > 0, badEntry)
	return text, true
}

const badEntry = "bad listpack entry"

func (p *packed) openZiplist() int {
	p.expect(p.unsigned(4) == len(p.window), "a ziplist has the wrong size")
	p.take(4) // Where the last entry lies.
	return p.shortCount()
}

var ziplistIntWidths = [256]uint8{0xfe: 1, 0xc0: 2, 0xf0: 3, 0xd0: 4, 0xe0: 8}

func (p *packed) nextInZiplist() (text []byte, ok bool) {
	if _, ok := p.zipLength(); !ok { // That of the entry before.
		return nil, false
	}
	switch tag := p.byte(); {
	case tag <= length32:
		return p.take(int(p.lengthFrom(tag))), true
	case ziplistIntWidths[tag] > 0:
		return p.decimal(p.signed(int(ziplistIntWidths[tag]))), true
	default:
		p.expect(0xf1 <= tag && tag <= 0xfd, "bad ziplist entry")
		return p.decimal(int64(tag - 0xf1)), true
	}
}

func (p *packed) zipLength() (n int, ok bool) {
	first := p.byte()
	if first == longMark {
		return p.unsigned(4), true
	}
	return int(first), first != packedEnd
}

func (p *packed) openZipmap() int {
	if pairs := int(p.byte()); pairs < longMark {
		return 2 * pairs
	}
	return unknownCount
}

func (p *packed) nextInZipmap() (text []byte, ok bool) {
	n, ok := p.zipLength()
	if !ok {
		return nil, false
	}
	if p.seen%2 == 0 {
		return p.take(n), true
	}
	spare := int(p.byte())
	text = p.take(n)
	p.take(spare)
	return text, true
}

func (p *packed) openIntset() int {
	p.width = p.unsigned(4)
	p.expect(p.width == 2 || p.width == 4 || p.width == 8, "bad intset width")
	return p.unsigned(4)
}

func (p *packed) nextInIntset() (text []byte, ok bool) {
	if p.left() == 0 {
		return nil, false
	}
	return p.decimal(p.signed(p.width)), true
}

package rdb

import (
	"encoding/binary"
	"math/bits"

	"github.com/riffledb/riffle/internal/number"
)

// A packer builds a listpack, which only streams are written with.
type packer struct {
	bytes []byte
	count int
}

func (p *packer) start() { p.bytes, p.count = append(p.bytes[:0], 0, 0, 0, 0, 0, 0), 0 }

func (p *packer) finish() []byte {
	p.bytes = append(p.bytes, packedEnd)
	binary.LittleEndian.PutUint32(p.bytes, uint32(len(p.bytes)))
	binary.LittleEndian.PutUint16(p.bytes[4:], uint16(min(p.count, 0xffff)))
	return p.bytes
}

func (p *packer) int(n int64) {
	b := p.bytes
	switch magnitude := bits.Len64(uint64(n ^ n>>63)); {
	case uint64(n) < 1<<7:
		b = append(b, byte(n))
	case magnitude <= 12:
		b = append(b, 0xc0|byte(n>>8)&0x1f, byte(n))
	case magnitude < 32:
		width := magnitude/8 + 1
		b = binary.LittleEndian.AppendUint32(append(b, 0xf1+byte(width-2)), uint32(n))[:len(b)+1+width]
	default:
		b = binary.LittleEndian.AppendUint64(append(b, 0xf4), uint64(n))
	}
	p.end(b)
}

func (p *packer) text(text []byte) {
	if n, ok := number.ParseInt(text); ok {
		p.int(n)
		return
	}
	b := p.bytes
	switch n := len(text); {
	case n < 1<<6:
		b = append(b, 0x80|byte(n))
	case n < 1<<12:
		b = append(b, 0xe0|byte(n>>8), byte(n))
	default:
		b = binary.LittleEndian.AppendUint32(append(b, 0xf0), uint32(n))
	}
	p.end(append(b, text...))
}

// end completes the entry that b has beyond p.bytes with its size, which is
// read backwards, seven bits a byte.
func (p *packer) end(b []byte) {
	size := len(b) - len(p.bytes)
	shift := (bits.Len(uint(size)) - 1) / 7 * 7
	for b = append(b, byte(size>>shift)); shift > 0; {
		shift -= 7
		b = append(b, 0x80|byte(size>>shift))
	}
	p.bytes, p.count = b, p.count+1
}

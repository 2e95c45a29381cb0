// Package entry defines the layout shared by everything that is found by name:
// a key of the database, a field of a hash, a member of a set.
//
// An entry is its name, preceded by the name's length as a varint, and then a
// payload that only its owner understands. Because packed collections and
// tables hold the same entries, one becomes the other by copying bytes.
package entry

import (
	"encoding/binary"
	"math/bits"

	"github.com/riffledb/riffle/internal/arena"
)

// An Entry is the address of an entry. Zero means none.
type Entry arena.Ref

// Name returns the name that the entry is found by.
func (e Entry) Name() []byte {
	name, _ := Text(arena.Ref(e))
	return name
}

// Split returns the entry's name and the address of its payload.
func (e Entry) Split() (name []byte, payload arena.Ref) { return Text(arena.Ref(e)) }

// Text reads a length and that many bytes at r, and returns the address after them.
func Text(r arena.Ref) (text []byte, after arena.Ref) {
	// A loop rather than binary.Uvarint, so that the whole function inlines.
	n := 0
	for shift := 0; ; shift += 7 {
		b := *arena.At[byte](r)
		r++
		n |= int(b&0x7F) << (shift & 63)
		if b < 0x80 {
			return r.Bytes(n), r + arena.Ref(n)
		}
	}
}

// PutText writes what [Text] reads, and returns the address after it.
func PutText(r arena.Ref, text []byte) arena.Ref {
	r += arena.Ref(binary.PutUvarint(r.Tail(), uint64(len(text))))
	return r + arena.Ref(copy(r.Tail(), text))
}

// TextSize returns the number of bytes that [PutText] writes.
func TextSize(text []byte) int { return VarintSize(uint64(len(text))) + len(text) }

// VarintSize returns the length of n as a varint.
func VarintSize(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }

// New allocates an entry, and returns the address of its unwritten payload.
func New(a *arena.Arena, name []byte, payloadSize int) (e Entry, payload arena.Ref) {
	r := a.Alloc(TextSize(name) + payloadSize)
	return Entry(r), PutText(r, name)
}

package dict

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/riffledb/riffle/internal/ordered"
)

const (
	maxStem = 47
	keySize = 8
)

// A stem is how most of a dict's names start, such as "order:". An index takes
// its keys from the bytes after it, since the first eight would nearly all tie,
// and every tie costs a cache miss. Any stem gives the right order.
type stem struct {
	text   [maxStem]byte
	length uint8
}

// stemOf returns what a sample of the names in a linked dict have in common.
func stemOf(d Dict, order ordered.Order) (s stem) {
	const sampleSize = 64
	var room collation
	for i := range sampleSize {
		spelt := room.spell(order, d.Random().Name())
		if i == 0 {
			s.length = uint8(copy(s.text[:], spelt))
		}
		for !bytes.HasPrefix(spelt, s.text[:s.length]) {
			s.length--
		}
	}
	// Names that count up would soon outgrow a stem that took in their digits.
	const spareDigits = 2
	for range spareDigits {
		if s.length > 0 && isDigit(s.text[s.length-1]) {
			s.length--
		}
	}
	return s
}

// keyOf returns a key that is never less for a name that comes later.
func (s *stem) keyOf(order ordered.Order, name []byte) uint64 {
	var room collation
	spelt, text := room.spell(order, name), s.text[:s.length]
	rest, stemmed := bytes.CutPrefix(spelt, text)
	switch {
	case stemmed:
		var key [keySize]byte
		copy(key[:], rest)
		return binary.BigEndian.Uint64(key[:])
	case bytes.Compare(spelt, text) < 0:
		return 0
	}
	return math.MaxUint64
}

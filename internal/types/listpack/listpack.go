// Package listpack reads and writes Redis's packed sequence of strings and integers.
//
// A listpack is its size in four bytes, its count in two, its entries and [End].
// An entry ends in its own size, which is read backwards.
package listpack

import (
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/riffledb/riffle/internal/number"
)

const (
	// HeaderSize is that of the size and the count.
	HeaderSize = 6
	// End follows the last entry.
	End = 0xff
	// UnknownCount stands for a count that is too large for the header.
	UnknownCount = -1
)

// Seal completes b, which is room for a header and then count entries.
func Seal(b []byte, count int) []byte {
	b = append(b, End)
	binary.LittleEndian.PutUint32(b, uint32(len(b)))
	binary.LittleEndian.PutUint16(b[4:], uint16(min(count, 0xffff)))
	return b
}

// AppendInt appends an entry.
func AppendInt(b []byte, n int64) []byte {
	if uint64(n) < SmallLimit {
		return append(b, byte(n), 1)
	}
	return appendWideInt(b, n)
}

func appendWideInt(b []byte, n int64) []byte {
	switch magnitude := bits.Len64(uint64(n ^ n>>63)); {
	case magnitude <= 12:
		return append(b, 0xc0|byte(n>>8)&0x1f, byte(n), 2)
	case magnitude < 32:
		width := magnitude/8 + 1
		b = binary.LittleEndian.AppendUint32(append(b, 0xf1+byte(width-2)), uint32(n))[:len(b)+1+width]
		return append(b, byte(1+width))
	}
	return append(binary.LittleEndian.AppendUint64(append(b, 0xf4), uint64(n)), 9)
}

// AppendText appends an entry, which is an integer if text spells one.
func AppendText(b, text []byte) []byte {
	if len(text) > 0 && MayStartInt(text[0]) {
		if n, ok := number.ParseInt(text); ok {
			return AppendInt(b, n)
		}
	}
	start := len(b)
	switch n := len(text); {
	case n < ShortLimit:
		return append(append(append(b, ShortTag|byte(n)), text...), byte(1+n))
	case n < 1<<12:
		b = append(b, 0xe0|byte(n>>8), byte(n))
	default:
		b = binary.LittleEndian.AppendUint32(append(b, 0xf0), uint32(n))
	}
	b = append(b, text...)
	size := len(b) - start
	shift := (bits.Len(uint(size)) - 1) / 7 * 7
	for b = append(b, byte(size>>shift)); shift > 0; {
		shift -= 7
		b = append(b, 0x80|byte(size>>shift))
	}
	return b
}

// The functions below take an entry off the front of b, which is not trusted.
// If there is no sound one of the kind, rest is empty. Otherwise it is not,
// since an entry has at least End after it.

// cutEntry returns a text, or else nil and an integer.
func cutEntry(b []byte) (text []byte, n int64, rest []byte) {
	if len(b) < 3 {
		return nil, 0, nil
	}
	var start, size int
	switch tag := b[0]; {
	case tag < 0x80:
		return nil, int64(tag), afterEntry(b, 1)
	case tag < 0xc0:
		start, size = 1, 1+int(tag&0x3f)
	case tag < 0xe0:
		return nil, int64(int8(tag<<3))<<5 | int64(b[1]), afterEntry(b, 2)
	case tag < 0xf0:
		start, size = 2, 2+(int(tag&0x0f)<<8|int(b[1]))
	case tag == 0xf0 && len(b) > 5:
		start, size = 5, 5+int(binary.LittleEndian.Uint32(b[1:]))
	case 0xf0 < tag && tag <= 0xf4:
		size = 1 + [...]int{2, 3, 4, 8}[tag-0xf1]
		return nil, Signed(b[1:min(size, len(b))]), afterEntry(b, size)
	default:
		return nil, 0, nil
	}
	return b[start:min(size, len(b))], 0, afterEntry(b, size)
}

// Signed returns an integer of up to eight bytes.
func Signed(littleEndian []byte) (n int64) {
	if len(littleEndian) == 8 {
		return int64(binary.LittleEndian.Uint64(littleEndian))
	}
	for _, b := range littleEndian {
		n = int64(uint64(n)>>8) | int64(b)<<56
	}
	return n >> (64 - 8*len(littleEndian))
}

// afterEntry passes size bytes and the copy of that number which ends them:
// seven bits a byte, which some versions pad with a leading zero.
func afterEntry(b []byte, size int) (rest []byte) {
	if size >= len(b) {
		return nil
	}
	n, end := int(b[size]), size+(bits.Len(uint(size))+6)/7
	if n == 0 {
		end++
	}
	if end >= len(b) {
		return nil
	}
	for _, c := range b[size+1 : end] {
		n = n<<7 | int(c&0x7f)
	}
	if n != size {
		return nil
	}
	return b[end:]
}

// CutInt returns an integer, even one that is spelled out.
func CutInt(b []byte) (n int64, rest []byte) {
	if len(b) > 2 && b[0] < 0x80 && b[1] == 1 {
		return int64(b[0]), b[2:]
	}
	text, n, rest := cutEntry(b)
	if text == nil {
		return n, rest
	}
	if n, ok := number.ParseInt(text); ok {
		return n, rest
	}
	return 0, nil
}

// Digits is room for the text of an integer.
type Digits [20]byte

// CutText returns a text that lies in b or in room.
func CutText(b []byte, room *Digits) (text, rest []byte) {
	if len(b) > 0 && b[0]&0xc0 == 0x80 {
		if size := 1 + int(b[0]&0x3f); size+1 < len(b) && int(b[size]) == size {
			return b[1:size], b[size+1:]
		}
	}
	text, n, rest := cutEntry(b)
	if text == nil {
		text = strconv.AppendInt(room[:0], n, 10)
	}
	return text, rest
}

package listpack

// Most entries are small integers or short texts. This file has what a loop needs
// to pass over those without making a call.
const (
	// An integer below SmallLimit is an entry of two bytes: itself, and 1.
	SmallLimit = 1 << 7
	// A text shorter than ShortLimit lies between ShortTag plus its length, and 1 plus its length.
	ShortLimit, ShortTag = 1 << 6, 0x80
)

// NarrowInt returns the integer of up to 16 bits whose entry starts the
// little-endian word, and the size of that entry. Without one, size is zero.
func NarrowInt(word uint32) (n int16, size int) {
	switch {
	case word&0xff80 == 0x0100:
		return int16(word & 0x7f), 2
	case word&0xff00e0 == 0x0200c0:
		return int16(word<<11)>>3 | int16(word>>8&0xff), 3
	case word&0xff0000ff == 0x030000f1:
		return int16(word >> 8), 4
	}
	return 0, 0
}

// SkipShortTexts returns where n short texts end that start at b[at], or else len(b).
func SkipShortTexts(b []byte, at, n int) (end int) {
	for ; n > 0 && at < len(b); n-- {
		size := int(b[at]-ShortTag) + 1
		if at += size; size > ShortLimit || at >= len(b) || int(b[at]) != size {
			return len(b)
		}
		at++
	}
	return at
}

// NarrowEntry is the inverse of [NarrowInt].
func NarrowEntry(n int64) (word uint32, size int) {
	switch {
	case uint64(n) < SmallLimit:
		return 0x0100 | uint32(n), 2
	case uint64(n+1<<12) < 1<<13:
		return 0x0200c0 | uint32(n>>8&0x1f|n&0xff<<8), 3
	case n == int64(int16(n)):
		return 0x030000f1 | uint32(uint16(n))<<8, 4
	}
	return 0, 0
}

// MayStartInt reports whether a text that starts with c could spell an integer.
func MayStartInt(c byte) bool { return '-' <= c && c <= '9' }

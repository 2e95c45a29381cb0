package rdb

import (
	"errors"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/types/listpack"
)

const (
	windowSize = 256 << 10
	// longestString is the most that one string may hold.
	longestString = math.MaxInt32
)

// An input reads the format's numbers and strings. After the first error it
// yields zeros, so that its user need check only in loops and at the end.
//
// Bytes that it returns are valid until the next read.
type input struct {
	source io.Reader
	unread int64 // What the source still holds.
	window []byte
	at     int
	// passed and sum are the length and checksum of what came before the window.
	passed int64
	sum    uint64
	// verified says that the checksum is known to be right, and need not be kept.
	verified bool
	// copy, if set, is given the bytes from copyFrom on before they leave the window.
	copy     func([]byte)
	copyFrom int

	expanded []byte // The last string that was not stored as it is.
	err      error
}

func (in *input) offset() int64 { return in.passed + int64(in.at) }
func (in *input) left() int64   { return in.unread + int64(len(in.window)-in.at) }

func (in *input) fail(err error) {
	if in.err == nil {
		in.err, in.unread, in.window = err, 0, in.window[:in.at]
	}
}

func (in *input) take(n int) []byte {
	if n > len(in.window)-in.at && !in.slide(n) {
		return nil
	}
	in.at += n
	return in.window[in.at-n : in.at]
}

// slide moves the window on, so that it starts with the next n bytes.
func (in *input) slide(n int) bool {
	if int64(n) > in.left() {
		in.fail(ErrTruncated)
		return false
	}
	if in.passed = in.offset(); !in.verified {
		in.sum = checksum(in.sum, in.window[:in.at])
	}
	if in.copy != nil {
		in.copy(in.window[in.copyFrom:in.at])
		in.copyFrom = 0
	}
	kept, size := in.window[in.at:], int(min(int64(max(n, windowSize)), in.left()))
	in.window, in.at = append(slices.Grow(in.window[:0], size), kept...)[:size], 0
	got, err := io.ReadAtLeast(in.source, in.window[len(kept):], n-len(kept))
	in.window, in.unread = in.window[:len(kept)+got], in.unread-int64(got)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = ErrTruncated
	}
	if err != nil {
		in.fail(err)
	}
	return err == nil
}

func (in *input) byte() byte {
	if in.at == len(in.window) && !in.slide(1) {
		return 0
	}
	in.at++
	return in.window[in.at-1]
}

// signed reads a little-endian integer of the given width.
func (in *input) signed(width int) int64 { return listpack.Signed(in.take(width)) }

func (in *input) bigEndian(width int) (n uint64) {
	for _, b := range in.take(width) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (in *input) length() uint64 { return in.lengthFrom(in.byte()) }

func (in *input) lengthFrom(first byte) uint64 {
	switch {
	case first < length14:
		return uint64(first)
	case first < length32:
		return uint64(first-length14)<<8 | uint64(in.byte())
	case first == length32:
		return in.bigEndian(4)
	case first == length64:
		return in.bigEndian(8)
	}
	in.fail(malformed("bad length"))
	return 0
}

// count reads the number of things that follow, each a byte or more.
func (in *input) count() int { return in.present(in.length()) }

func (in *input) present(n uint64) int {
	switch {
	case n > uint64(in.left()):
		in.fail(ErrTruncated)
	case n > longestString:
		in.fail(errTooLong)
	default:
		return int(n)
	}
	return 0
}

var errTooLong = unsupported("lengths of 2 GiB or more")

// short reads a string of under 64 bytes that lies in the window, as most do.
func (in *input) short() (text []byte, ok bool) {
	rest := in.window[in.at:]
	if len(rest) == 0 || rest[0] >= length14 || int(rest[0]) >= len(rest) {
		return nil, false
	}
	end := 1 + int(rest[0])
	in.at += end
	return rest[1:end], true
}

func (in *input) string() []byte {
	if text, ok := in.short(); ok {
		return text
	}
	switch first := in.byte(); first {
	case stringInt8, stringInt16, stringInt32:
		return in.decimal(in.signed(1 << (first - stringInt8)))
	case stringLZF:
		return in.compressed()
	default:
		return in.take(in.present(in.lengthFrom(first)))
	}
}

func (in *input) decimal(n int64) []byte {
	in.expanded = strconv.AppendInt(in.expanded[:0], n, 10)
	return in.expanded
}

func (in *input) compressed() []byte {
	stored, size := in.count(), in.length()
	text := in.take(stored)
	switch {
	case size > windowSize && size != expandedSize(text): // Before much is allocated.
	case size > longestString:
		in.fail(errTooLong)
	default:
		if in.expanded = slices.Grow(in.expanded[:0], int(size))[:size]; decompress(in.expanded, text) {
			return in.expanded
		}
	}
	in.fail(malformed("bad LZF data"))
	return nil
}

// expect fails unless the given part of a structure is sound.
func (in *input) expect(sound bool, problem string) {
	if !sound {
		in.fail(malformed(problem))
	}
}

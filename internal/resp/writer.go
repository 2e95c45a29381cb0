package resp

import (
	"encoding/binary"
	"strconv"

	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/process"
)

// A Writer collects replies in memory, in the shapes of the client's protocol.
// The zero value writes RESP2.
type Writer struct {
	// Buf holds the replies written so far.
	Buf   []byte
	RESP3 bool
	// Starved means that something has been left out for want of memory, so
	// that the reply must be taken back. Buf does not grow while it is set.
	Starved bool
	// Assured is the length up to which nothing is left out. Zero is any length.
	Assured int
	// Lender is nil unless the replies are sent by [Writer.Pieces].
	Lender   Lender
	loans    []loan
	borrowed int // Their bytes.
}

// Len returns the number of bytes written. It serves as a mark for [Writer.Truncate]
// and [Writer.Insert].
func (w *Writer) Len() int { return len(w.Buf) }

// Truncate takes back what was written after mark.
func (w *Writer) Truncate(mark int) {
	if w.Buf = w.Buf[:mark]; w.Borrowing() {
		w.cancelLoans(mark)
	}
}

// Insert puts what header writes at mark. It is for a length that is known
// only once the elements have been written.
func (w *Writer) Insert(mark int, header func()) {
	end := len(w.Buf)
	header()
	var room [64]byte
	inserted := append(room[:0], w.Buf[end:]...)
	copy(w.Buf[mark+len(inserted):], w.Buf[mark:end])
	copy(w.Buf[mark:], inserted)
	w.shiftLoans(mark, len(inserted))
}

// OK writes the status OK.
func (w *Writer) OK() { w.Buf = append(w.Buf, "+OK\r\n"...) }

// Status writes a line of text.
func (w *Writer) Status(text string) { w.line('+', text) }

// Error writes an error, whose text starts with its code. One for which there
// is no memory is cut short, since nothing would be left to take its place.
func (w *Writer) Error(text string) {
	const longestCut = 1 << 10
	if !w.Starved && !w.Grow(len(text)+3) {
		text, w.Starved = text[:min(len(text), longestCut)], false
	}
	w.line('-', text)
}

func (w *Writer) line(kind byte, text string) {
	if w.Grow(len(text) + 3) {
		w.Buf = append(w.Buf, kind)
		w.endLine(text)
	}
}

// endLine writes text without its line breaks, which would end the reply early.
func (w *Writer) endLine(text string) {
	start := len(w.Buf)
	w.Buf = append(w.Buf, text...)
	for i, b := range w.Buf[start:] {
		if b == '\r' || b == '\n' {
			w.Buf[start+i] = ' '
		}
	}
	w.Buf = append(w.Buf, "\r\n"...)
}

// Int writes an integer.
func (w *Writer) Int(n int) { w.header(':', int64(n)) }

// Int64 writes an integer.
func (w *Writer) Int64(n int64) { w.header(':', n) }

// Flag writes 1 for true and 0 for false.
func (w *Writer) Flag(b bool) {
	if b {
		w.put(":1\r\n")
	} else {
		w.put(":0\r\n")
	}
}

func (w *Writer) put(reply string) {
	if w.Grow(len(reply)) {
		w.Buf = append(w.Buf, reply...)
	}
}

// Null writes the absence of a value.
func (w *Writer) Null() {
	if w.RESP3 {
		w.put("_\r\n")
	} else {
		w.put("$-1\r\n")
	}
}

// NullArray writes the absence of an array.
func (w *Writer) NullArray() {
	if w.RESP3 {
		w.Null()
	} else {
		w.put("*-1\r\n")
	}
}

// Array starts an array of n elements.
func (w *Writer) Array(n int) { w.header('*', int64(n)) }

// Map starts a map of n pairs, which in RESP2 is a flat array.
func (w *Writer) Map(n int) {
	if w.RESP3 {
		w.header('%', int64(n))
	} else {
		w.Array(2 * n)
	}
}

// Set starts a set of n elements, which in RESP2 is an array.
func (w *Writer) Set(n int) {
	if w.RESP3 {
		w.header('~', int64(n))
	} else {
		w.Array(n)
	}
}

// Push starts a message of n elements that answers no request. In RESP2 it is an array.
func (w *Writer) Push(n int) {
	if w.RESP3 {
		w.header('>', int64(n))
	} else {
		w.Array(n)
	}
}

// Pairs starts an array of n pairs, each of which starts with [Writer.Pair].
// RESP3 nests the pairs, and RESP2 flattens them.
func (w *Writer) Pairs(n int) {
	if w.RESP3 {
		w.Array(n)
	} else {
		w.Array(2 * n)
	}
}

// Pair starts one element of [Writer.Pairs].
func (w *Writer) Pair() {
	if w.RESP3 {
		w.put("*2\r\n")
	}
}

// Bulk writes a string of bytes.
func (w *Writer) Bulk(b []byte) {
	size, at := len(b), len(w.Buf)
	if size >= len(shortHeaders) || cap(w.Buf)-at < size+16 {
		w.longBulk(b)
		return
	}
	// The header and the line end are single stores into spare capacity.
	header := shortHeaders[size]
	out := w.Buf[at : at+size+16]
	binary.LittleEndian.PutUint64(out, header|'$')
	start := int(header >> 56)
	binary.LittleEndian.PutUint16(out[start+size:], '\r'|'\n'<<8)
	w.Buf = w.Buf[:at+start+size+2]
	copy(out[start:], b)
}

func (w *Writer) longBulk(b []byte) {
	if w.Grow(len(b) + numberRoom) {
		w.header('$', int64(len(b)))
		w.Buf = append(process.Append(w.Buf, b), "\r\n"...)
	}
}

// BulkOrNull writes b if it was found, and otherwise null.
func (w *Writer) BulkOrNull(b []byte, found bool) {
	if found {
		w.Bulk(b)
	} else {
		w.Null()
	}
}

// BulkString writes a string.
func (w *Writer) BulkString(s string) { w.Bulk([]byte(s)) }

// BulkInt writes an integer as a string.
func (w *Writer) BulkInt(n int64) {
	var room [20]byte
	w.Bulk(strconv.AppendInt(room[:0], n, 10))
}

// BulkFloat writes a number as a string, in either protocol.
func (w *Writer) BulkFloat(f float64) {
	var room [32]byte
	w.Bulk(number.AppendFloat(room[:0], f))
}

// Double writes a number, which in RESP2 is a string.
func (w *Writer) Double(f float64) {
	if !w.RESP3 {
		w.BulkFloat(f)
	} else if w.Grow(numberRoom) {
		w.Buf = append(number.AppendFloat(append(w.Buf, ','), f), "\r\n"...)
	}
}

// Extended is like [Writer.Double], for the numbers of INCRBYFLOAT.
func (w *Writer) Extended(x number.Extended) {
	if w.RESP3 {
		w.Buf = append(x.Append(append(w.Buf, ',')), "\r\n"...)
	} else {
		var room [64]byte
		w.Bulk(x.Append(room[:0]))
	}
}

// Verbatim writes text that is meant for people to read as it is.
func (w *Writer) Verbatim(text string) { w.VerbatimIn("txt", text) }

// VerbatimIn is [Writer.Verbatim] for a format, whose name is cut or padded to three bytes.
func (w *Writer) VerbatimIn(format, text string) {
	if !w.RESP3 {
		w.BulkString(text)
		return
	}
	prefix := [...]byte{' ', ' ', ' ', ':'}
	copy(prefix[:3], format)
	if w.Grow(len(text) + numberRoom) {
		w.header('=', int64(len(prefix)+len(text)))
		w.Buf = append(append(append(w.Buf, prefix[:]...), text...), "\r\n"...)
	}
}

// Bool writes a boolean, which in RESP2 is 1 or 0.
func (w *Writer) Bool(b bool) {
	switch {
	case !w.RESP3:
		w.Flag(b)
	case b:
		w.line('#', "t")
	default:
		w.line('#', "f")
	}
}

// BigNumber writes the digits of an integer of any size, which in RESP2 is a string.
func (w *Writer) BigNumber(digits string) {
	if w.RESP3 {
		w.line('(', digits)
	} else if w.Grow(len(digits) + numberRoom) {
		w.header('$', int64(len(digits)))
		w.endLine(digits)
	}
}

func (w *Writer) header(kind byte, n int64) {
	at := len(w.Buf)
	if uint64(n) >= uint64(len(shortHeaders)) || cap(w.Buf)-at < 8 {
		if w.Grow(numberRoom) {
			w.Buf = append(strconv.AppendInt(append(w.Buf, kind), n, 10), "\r\n"...)
		}
		return
	}
	header := shortHeaders[n]
	binary.LittleEndian.PutUint64(w.Buf[at:at+8], header|uint64(kind))
	w.Buf = w.Buf[:at+int(header>>56)]
}

// numberRoom holds any line that is a number.
const numberRoom = 32

// Grow makes room for n more bytes, or else starves the writer and reports false.
func (w *Writer) Grow(n int) bool { return cap(w.Buf)-len(w.Buf) >= n || w.grow(n) }

// grow doubles the buffer. Append would grow a large one by a quarter, and copy
// a long reply five times over; slices.Grow would touch all of the new room.
func (w *Writer) grow(n int) bool {
	size := len(w.Buf) + max(n, len(w.Buf), 256)
	if w.Starved || w.Assured > 0 && len(w.Buf)+n > w.Assured && !process.Affords(size) {
		w.Starved = true
		return false
	}
	w.Buf = process.Move(w.Buf, size)
	return true
}

// shortHeaders[n] is the line that announces n, as a little-endian word. Its
// first byte is left for the kind of reply, and its last holds its length.
var shortHeaders = func() (headers [256]uint64) {
	for n := range headers {
		var line [8]byte
		line[7] = byte(1 + copy(line[1:], strconv.Itoa(n)+"\r\n"))
		headers[n] = binary.LittleEndian.Uint64(line[:])
	}
	return headers
}()

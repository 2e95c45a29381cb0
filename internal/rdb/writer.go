package rdb

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
)

// A Writer writes an RDB file. After a failure it discards what it is given,
// and Err and Finish report the cause.
type Writer struct {
	Encoder
	w   io.Writer
	buf []byte
	sum uint64
	db  int
	err error
}

// NewWriter starts a file on w, which needs no buffer. keys counts the keys of
// each database, so that whoever loads the file can size its tables. No
// value may need a later version than the given one: see [VersionFor].
func NewWriter(w io.Writer, version int, keys []int, style Style) *Writer {
	b := fmt.Appendf(nil, "%s%04d", redisMagic, version)
	// Nothing that needs a still later version has a place in Valkey's.
	if style.ForValkey = style.ForValkey && version == datedVersion; style.ForValkey {
		b = fmt.Appendf(nil, "%s%03d", valkeyMagic, valkeyVersion)
	}
	if plain := new(Encoder); style.StreamDB > 0 {
		b = plain.AppendString(plain.AppendString(append(b, opAux), []byte(streamDBField)), fmt.Append(nil, style.StreamDB))
	}
	for db, n := range keys {
		if n > 0 {
			b = appendLength(append(b, opSelect), db)
			b = appendLength(appendLength(append(b, opResize), n), 0)
		}
	}
	return &Writer{Encoder: Encoder{Style: style}, w: w, buf: b, db: -1}
}

// Library writes the code of a library of functions.
func (w *Writer) Library(code []byte) { w.hold(w.AppendString(append(w.buf, opFunction), code)) }

// Key starts a key. Its value follows as one String, or as a Count and then
// that many elements or, for a string, Raw bytes.
func (w *Writer) Key(db int, key []byte, kind object.Type, d object.Deadline) {
	w.key(db, key, plainCodes[kind], d)
}

func (w *Writer) key(db int, key []byte, code byte, d object.Deadline) {
	b := w.buf
	if db != w.db {
		b, w.db = appendLength(append(b, opSelect), db), db
	}
	if d != object.Never {
		b = binary.LittleEndian.AppendUint64(append(b, opDeadlineMS), uint64(d))
	}
	w.hold(w.AppendString(append(b, code), key))
}

// String writes the whole value of a string.
func (w *Writer) String(text []byte) { w.hold(w.AppendString(w.buf, text)) }

// Count writes the number of elements or bytes in a value.
func (w *Writer) Count(n int) { w.hold(appendLength(w.buf, n)) }

// Elements writes elements of a collection of the given type.
func (w *Writer) Elements(kind object.Type, elements []element.Element) {
	for _, e := range elements {
		w.hold(w.AppendElement(w.buf, kind, e))
	}
}

// Raw writes bytes of a string, or elements that have been encoded already.
func (w *Writer) Raw(b []byte) { w.hold(append(w.buf, b...)) }

// Err returns the first failure so far.
func (w *Writer) Err() error { return w.err }

// Finish writes the end mark and the checksum.
func (w *Writer) Finish() error {
	w.flush(append(w.buf, opEnd))
	w.flush(binary.LittleEndian.AppendUint64(w.buf, w.sum))
	return w.err
}

// hold makes b the buffer, and empties it if it is full.
func (w *Writer) hold(b []byte) {
	if w.buf = b; len(b) >= windowSize {
		w.flush(b)
	}
}

func (w *Writer) flush(b []byte) {
	if w.buf = b[:0]; w.err == nil {
		if !w.NoChecksum {
			w.sum = checksum(w.sum, b)
		}
		_, w.err = w.w.Write(b)
	}
}

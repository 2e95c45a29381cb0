package rdb

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/stream"
)

// A Style is the choices that are open to a writer.
type Style struct {
	Compress bool
	// NoChecksum ends a file with zeros, which readers do not check.
	NoChecksum bool
	// ForValkey writes field deadlines as Valkey 9 does. Neither it nor Redis
	// reads the other's.
	ForValkey bool
	// StreamDB is the database in which the replication stream goes on after a file.
	StreamDB int
}

// An Encoder appends strings and elements. The zero value does not compress.
type Encoder struct {
	Style
	compressor compressor
	compressed []byte
	listpack   []byte
	nodes      stream.Packer
	outline    Outline
	// version is the least that can hold the payload being encoded.
	version int
}

const (
	longestInteger = len("-2147483648")
	// Only strings of at least this length are worth compressing.
	shortestCompressed = 21
)

// AppendString appends text in its shortest form.
func (e *Encoder) AppendString(b, text []byte) []byte {
	if len(text) <= longestInteger {
		if n, ok := number.ParseInt(text); ok && n == int64(int32(n)) {
			return appendInteger(b, n)
		}
	}
	if e.Compress && len(text) >= shortestCompressed {
		const overhead = 4
		if e.compressed = e.compressor.compress(e.compressed[:0], text); len(e.compressed)+overhead < len(text) {
			b = appendLength(append(b, stringLZF), len(e.compressed))
			return append(appendLength(b, len(text)), e.compressed...)
		}
	}
	return appendVerbatim(b, text)
}

func appendVerbatim(b, text []byte) []byte { return append(appendLength(b, len(text)), text...) }

// AppendElement appends an element of a collection of the given type.
func (e *Encoder) AppendElement(b []byte, kind object.Type, el element.Element) []byte {
	b = e.AppendString(b, el.Name)
	switch kind {
	case object.Hash:
		return e.AppendString(b, el.Value)
	case object.ZSet:
		return binary.LittleEndian.AppendUint64(b, el.Number)
	}
	return b
}

// SortFields puts the fields of a hash in added order. The format has no other
// way to keep that order than to list them in it.
func SortFields(fields []element.Element) {
	for i := 1; i < len(fields); i++ {
		if fields[i].Number < fields[i-1].Number { // Never so in a packed hash.
			slices.SortFunc(fields, func(a, b element.Element) int { return cmp.Compare(a.Number, b.Number) })
			return
		}
	}
}

func appendInteger(b []byte, n int64) []byte {
	switch n {
	case int64(int8(n)):
		return append(b, stringInt8, byte(n))
	case int64(int16(n)):
		return binary.LittleEndian.AppendUint16(append(b, stringInt16), uint16(n))
	}
	return binary.LittleEndian.AppendUint32(append(b, stringInt32), uint32(n))
}

func appendLength(b []byte, n int) []byte {
	switch {
	case n < 1<<6:
		return append(b, length6|byte(n))
	case n < 1<<14:
		return append(b, length14|byte(n>>8), byte(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(b, length32), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(b, length64), uint64(n))
}

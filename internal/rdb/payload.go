package rdb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/object"
)

// A payload is a body, a version of two bytes, and the checksum of both.
const footerSize = 2 + checksumSize

var (
	// ErrFooter means that a payload has an unknown version or a wrong checksum.
	ErrFooter = errors.New("wrong version or checksum")
	// ErrNotLibrary means that a payload holds something other than libraries.
	ErrNotLibrary = errors.New("not a library of functions")
	// ErrOldLibrary means that a release candidate of Redis 7.0 wrote a payload.
	ErrOldLibrary = errors.New("a library in an abandoned format")
)

var encoders = sync.Pool{New: func() any { return new(Encoder) }}

// appendPayload appends the body that encode appends, and its footer.
func appendPayload(b []byte, style Style, encode func(*Encoder, []byte) []byte) []byte {
	e, start := encoders.Get().(*Encoder), len(b)
	defer encoders.Put(e)
	e.Style, e.version = style, writtenVersion
	b = encode(e, b)
	b = binary.LittleEndian.AppendUint16(b, uint16(e.version))
	return binary.LittleEndian.AppendUint64(b, checksum(0, b[start:]))
}

// AppendLibraries appends what FUNCTION DUMP returns for libraries with the given code.
func AppendLibraries(b []byte, libraries [][]byte, compress bool) []byte {
	return appendPayload(b, Style{Compress: compress}, func(e *Encoder, b []byte) []byte {
		for _, code := range libraries {
			b = e.AppendString(append(b, opFunction), code)
		}
		return b
	})
}

// open checks the footer of a payload, and readies the decoder for its body.
func (d *decoder) open(payload []byte) error {
	end := len(payload) - footerSize
	if end < 0 {
		return ErrFooter
	}
	d.input = input{window: payload[:end], expanded: d.expanded}
	d.version = int(binary.LittleEndian.Uint16(payload[end:]))
	stored := binary.LittleEndian.Uint64(payload[end+2:])
	if d.version > newestRedis && d.version != valkeyVersion || stored != 0 && stored != checksum(0, payload[:end+2]) {
		return ErrFooter
	}
	return nil
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// ParseDump builds the value in a DUMP payload, in the missing object that
// create returns. After an error, that object is good only for freeing.
func ParseDump(payload []byte, create func(object.Type) *object.Object) (*object.Object, error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	if err := d.open(payload); err != nil {
		return nil, err
	}
	if d.begin(d.byte()); d.err != nil {
		return nil, d.err
	}
	o := create(d.encoding.kind)
	if d.encoding.kind == object.String {
		text := d.string()
		if !arena.Fits(len(text)) {
			return o, arena.ErrNoMemory
		}
		copy(o.Reform(object.Packed, len(text)), text)
	} else {
		d.build(o)
	}
	d.expect(o.Exists(), "an empty collection")
	return o, d.err
}

// ParseLibraries returns the code of each library in a FUNCTION DUMP payload.
func ParseLibraries(payload []byte) (libraries [][]byte, err error) {
	var d decoder
	if err := d.open(payload); err != nil {
		return nil, err
	}
	for d.left() > 0 {
		switch d.byte() {
		case opFunction:
			libraries = append(libraries, bytes.Clone(d.string()))
		case opOldFunction:
			return nil, ErrOldLibrary
		default:
			return nil, ErrNotLibrary
		}
	}
	return libraries, d.err
}

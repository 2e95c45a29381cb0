package rdb

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/riffledb/riffle/internal/object"
)

// A Reader reads an RDB file from start to end. The checksum comes last, so
// nothing that it has handed out is known to be right until Next returns io.EOF.
type Reader struct {
	decoder
	item     Item
	streamDB int
	// lazy leaves even a string's value unread by Next.
	lazy bool
}

// An ItemKind says what an [Item] is.
type ItemKind uint8

const (
	// Key is a key. If it holds a collection, [Reader.Build] must be called next.
	Key ItemKind = iota
	// Library is a library of functions, with its code in Text.
	Library
	// ModuleState is what a module saved apart from any key. It has been
	// skipped, and Text is the name that the module gave it.
	ModuleState
)

// An Item is one thing in a file.
type Item struct {
	Kind     ItemKind
	Offset   int64
	DB       int
	Key      []byte
	Type     object.Type
	Deadline object.Deadline
	// Text is the value of a string.
	Text []byte
}

// An Error says what is wrong with a file, and where.
type Error struct {
	Offset int64
	// Key is nil unless the fault lies with a key.
	Key []byte
	Err error
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) Error() string {
	if e.Key == nil {
		return fmt.Sprintf("offset %d: %v", e.Offset, e.Err)
	}
	return fmt.Sprintf("offset %d: key %.200q: %v", e.Offset, e.Key, e.Err)
}

// HasMagic reports whether a file that starts with the given bytes is an RDB file.
func HasMagic(start []byte) bool {
	return bytes.HasPrefix(start, []byte(redisMagic)) || bytes.HasPrefix(start, []byte(valkeyMagic))
}

// NewReader reads the header of the file in source, which holds size bytes. It
// reads ahead, so source needs no buffer.
func NewReader(source io.Reader, size int64) (*Reader, error) {
	r := &Reader{decoder: decoder{input: input{source: source, unread: size}}}
	header := r.take(HeaderSize)
	digits, valkey := bytes.CutPrefix(header, []byte(valkeyMagic))
	r.version, _ = strconv.Atoi(string(bytes.TrimPrefix(digits, []byte(redisMagic)))) // Zero is no version.
	switch {
	case !HasMagic(header):
		r.fail(ErrNotRDB)
	case !knownVersion(r.version) || valkey != (r.version == valkeyVersion):
		r.fail(fmt.Errorf("%w %q (the newest known are REDIS%04d and VALKEY%03d)", ErrVersion, header, newestRedis, valkeyVersion))
	}
	if r.err != nil {
		return nil, &Error{Err: r.err}
	}
	return r, nil
}

func knownVersion(v int) bool { return 1 <= v && v <= newestRedis || v == valkeyVersion }

// Offset returns the number of bytes read so far.
func (r *Reader) Offset() int64 { return r.offset() }

// Next returns the next item, which is valid until the next call. It returns
// io.EOF at the end mark, if the checksum is right.
func (r *Reader) Next() (*Item, error) {
	it, annotated := &r.item, false
	it.Deadline = object.Never
	for r.err == nil {
		it.Offset = r.offset()
		switch op := r.byte(); op {
		default:
			return r.key(op, annotated)
		case opEnd:
			if r.verify(); r.err == nil {
				return nil, io.EOF
			}
		case opSelect:
			it.DB = int(min(r.length(), math.MaxInt32))
		case opDeadline:
			it.Deadline = deadline(r.signed(4) * 1000)
		case opDeadlineMS:
			it.Deadline = deadline(r.signed(8))
		case opFunction:
			return r.keyless(Library, r.string())
		case opModuleAux:
			name := moduleName(r.length())
			r.skipModuleData()
			return r.keyless(ModuleState, name)
		case opKeyMetadata:
			r.skipKeyMetadata()
			annotated = true
		case opOldFunction:
			r.fail(unsupported("functions saved by a release candidate of Redis 7.0"))
		case opAux, opResize, opSlotInfo, opIdle, opFrequency:
			r.skipHint(op)
		}
	}
	return nil, &Error{Offset: it.Offset, Err: r.err}
}

// deadline keeps a time before 1970 from being taken for Never.
func deadline(millis int64) object.Deadline { return object.Deadline(max(millis, 1)) }

func (r *Reader) key(code byte, annotated bool) (*Item, error) {
	it := &r.item
	name := r.string()
	if r.err != nil {
		return nil, &Error{Offset: it.Offset, Err: r.err}
	}
	it.Kind, it.Key, it.Text = Key, append(it.Key[:0], name...), nil
	if annotated {
		r.fail(unsupported("metadata that modules attach to keys"))
	}
	r.begin(code)
	if it.Type = r.encoding.kind; it.Type == object.String && !r.lazy {
		it.Text = r.string()
	}
	return it, r.keyError()
}

// Build reads the collection of the last item into o, a missing value of its
// type. If it has no elements, o stays missing.
func (r *Reader) Build(o *object.Object) error {
	r.build(o)
	return r.keyError()
}

func (r *Reader) keyError() error {
	if r.err == nil {
		return nil
	}
	return &Error{r.item.Offset, append([]byte{}, r.item.Key...), r.err}
}

func (r *Reader) keyless(kind ItemKind, text []byte) (*Item, error) {
	if r.err != nil {
		return nil, &Error{Offset: r.item.Offset, Err: r.err}
	}
	r.item.Kind, r.item.Text = kind, text
	return &r.item, nil
}

func (r *Reader) verify() {
	if r.version < firstChecksummed {
		// Otherwise one flipped bit in the version would turn the checksum off.
		r.expect(r.left() == 0, "the version is too old for what follows the end mark")
		return
	}
	sum := checksum(r.sum, r.window[:r.at])
	// With rdbchecksum off, Redis writes zero.
	if stored := uint64(r.signed(checksumSize)); stored != sum && stored != 0 && !r.verified {
		r.fail(ErrChecksum)
	}
}

// skipHint passes what describes the server that wrote the file, not its data.
func (r *Reader) skipHint(op byte) {
	switch op {
	case opAux:
		if isStreamDB, value := string(r.string()) == streamDBField, r.string(); isStreamDB {
			r.streamDB, _ = strconv.Atoi(string(value)) // Zero is what a file without it means.
		}
	case opFrequency:
		r.byte()
	case opIdle:
		r.length()
	case opResize:
		r.length()
		r.length()
	case opSlotInfo:
		r.length()
		r.length()
		r.length()
	}
}

func (r *Reader) skipKeyMetadata() {
	if r.version == valkeyVersion {
		r.fail(unsupported("a file saved during a slot import, when it holds only some of the slot's keys"))
	}
	for n := r.count(); n > 0 && r.err == nil; n-- {
		r.take(4) // The class.
		r.skipModuleData()
	}
}

func (r *Reader) skipModuleData() {
	const end, signed, unsigned, float, double, text = 0, 1, 2, 3, 4, 5
	for tag := r.length(); tag != end; tag = r.length() {
		switch tag {
		case signed, unsigned:
			r.length()
		case float:
			r.take(4)
		case double:
			r.take(8)
		case text:
			r.string()
		default:
			r.fail(malformed("bad module data"))
		}
	}
}

// moduleName returns the nine characters in the upper bits of a module's id.
func moduleName(id uint64) []byte {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
	name := make([]byte, 9)
	for i := range name {
		name[i] = alphabet[id>>(58-6*i)&63]
	}
	return name
}

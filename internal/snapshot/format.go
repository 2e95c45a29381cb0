package snapshot

import (
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
)

// Magic is what every snapshot starts with.
const Magic = "RIFFLESN"

// Version is the version of the format that this package reads and writes.
const Version = 1

const (
	prefixSize = len(Magic) + 4

	sequenceOffset = 4
	kindOffset     = 8
	lengthOffset   = 9
	frameSize      = 17

	headerBlock = 'H'
	itemBlock   = 'I'
	endBlock    = 'E'

	orderBySlot = 1

	typeMask     = 0b111
	databaseFlag = 1 << 3
	deadlineFlag = 1 << 4
	shapeShift   = 5
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksumOf(frame *[frameSize]byte, payload []byte) uint32 {
	return crc32.Update(crc32.Update(Version-1, castagnoli, frame[sequenceOffset:]), castagnoli, payload)
}

// A Header is what a snapshot holds besides its keys.
type Header struct {
	// Secret is that of the hash which orders keys and scan cursors.
	Secret uint64
	// Record is the number of the last journal record that the snapshot includes.
	Record uint64
	// Keys counts the keys of each database, up to the last that has any.
	Keys []int
	// Preamble is commands that restore what is not a key: scripts and functions.
	Preamble [][][]byte
	// BySlot means that the keys were in the order of a cluster's slots. Scan
	// cursors hold only where they are restored in the same order.
	BySlot bool
	// Slots, unless it is empty, counts the keys of database 0 in each of those slots.
	Slots []int
}

// Served is Keys without the database in which a member of a cluster keeps the keys
// that are moving in.
func (h Header) Served() []int {
	if h.BySlot {
		return h.Keys[:min(len(h.Keys), 1)]
	}
	return h.Keys
}

// A Shape says how much of a key an item holds.
type Shape uint8

const (
	// Whole is a key with all its value.
	Whole Shape = iota
	// Opening is the head of a large value, without contents.
	Opening
	// Piece is some of the contents of a value that was opened earlier.
	Piece
)

// A Head describes a key.
type Head struct {
	DB       int
	Key      []byte
	Type     object.Type
	Deadline object.Deadline
	// Count is the number of elements in the whole value, or of bytes in a string.
	Count int
	// Counter is the added number for a hash's next field.
	Counter uint64
	// Due is the earliest deadline of a hash's fields, if any has one.
	Due object.Deadline
}

// Contents are a value, or a piece of one.
type Contents struct {
	// Index is where a piece of a string or list starts within it.
	Index int
	// Text is the bytes of a string, and Elements those of any other type.
	Text     []byte
	Elements []element.Element
}

// Len returns the number of bytes or elements.
func (c *Contents) Len() int { return len(c.Text) + len(c.Elements) }

// An Item is a key or a part of one. Items of every shape have a Head.
type Item struct {
	Head
	Contents
	Shape Shape
	// Last is set if the value is complete with this item.
	Last bool
	// ID ties a large value's pieces to its opening. No two incomplete values share one.
	ID uint64
	// Offset is where the item lies in the file.
	Offset int64
}

// The causes of an [Error].
var (
	ErrNotSnapshot = errors.New("not a Riffle snapshot")
	ErrVersion     = errors.New("unknown format version")
	ErrTruncated   = errors.New("the snapshot is cut short")
	ErrChecksum    = errors.New("checksum mismatch")
	ErrMalformed   = errors.New("malformed snapshot")
)

// An Error says what is wrong with a snapshot, and where. Failures of the
// underlying reader are returned as they are.
type Error struct {
	// Offset is the start of the block or item at fault.
	Offset int64
	Err    error
}

func (e *Error) Error() string { return fmt.Sprintf("%v, at offset %d", e.Err, e.Offset) }
func (e *Error) Unwrap() error { return e.Err }

func malformed(offset int64, problem string) error {
	return &Error{offset, fmt.Errorf("%w: %s", ErrMalformed, problem)}
}

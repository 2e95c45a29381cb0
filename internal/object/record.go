// Package object stores one key together with its value and deadline, in a
// single block. A [Record] reads such a block; an [Object] also changes it.
//
// A record is an entry whose name is the key. Its payload is
//
//	tag      1 byte    type, form, epoch, and which layout follows
//	usage    3 bytes   when it was last used, or how often
//	length   1 byte, or 4 in the long layout
//	deadline 8 bytes, only in the long layout
//	due      8 bytes, only in the longest layout, for a hash with field deadlines
//	value
//
// Values over 255 bytes always have the long layout, so giving a large value
// a deadline never moves it.
package object

import (
	"encoding/binary"
	"math"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// A Type is what the TYPE command reports.
type Type uint8

// The types of value.
const (
	None Type = iota
	String
	List
	Set
	ZSet
	Hash
	Stream
)

func (t Type) String() string {
	return [...]string{"none", "string", "list", "set", "zset", "hash", "stream"}[t]
}

// A Form is one of the ways in which a type can be laid out.
type Form uint8

const (
	// Packed values lie wholly within the record.
	Packed Form = iota
	// Linked values own further blocks, which the record points to.
	Linked
	// Integers is a packed set that holds only numbers.
	Integers
	// Patched is a packed string that has been changed in place.
	Patched
)

// A Deadline is the Unix time, in milliseconds, after which a key is gone.
type Deadline int64

// Never is the deadline of a key that does not expire.
const Never Deadline = 0

// NotDue is later than any deadline.
const NotDue Deadline = math.MaxInt64

// Pending reports whether d is a time that will come.
func (d Deadline) Pending() bool { return d != Never && d != NotDue }

// Passed reports whether d is a time before now.
func (d Deadline) Passed(now Deadline) bool { return d != Never && d < now }

// A Clock is a time in seconds, which wraps around after 194 days.
type Clock uint32

// ClockPeriod is the number of distinct Clock values.
const ClockPeriod = 1 << 24

const (
	typeMask  = 0b111
	formShift = 3
	formMask  = 0b11
	dueFlag   = 1 << 5
	longFlag  = 1 << 7

	lengthOffset   = 4
	deadlineOffset = 8
	shortHeader    = 5
	longHeader     = 16
	dueOffset      = 16
	longestHeader  = 24
	shortMax       = 255
)

// A Record is a view of a stored key, valid until that key is changed. The
// zero Record stands for a missing key, and answers only Exists.
type Record struct {
	Entry   entry.Entry
	payload arena.Ref
}

// RecordAt returns the record that is e, which must not be zero.
func RecordAt(e entry.Entry) Record {
	_, payload := e.Split()
	return Record{e, payload}
}

func (r Record) header() *[longestHeader]byte { return arena.At[[longestHeader]byte](r.payload) }
func (r Record) long() bool                   { return r.header()[0]&longFlag != 0 }

// Exists reports whether the record stands for a key.
func (r Record) Exists() bool { return r.Entry != 0 }

// Type returns the type of the value.
func (r Record) Type() Type { return Type(r.header()[0] & typeMask) }

// Form returns the layout of the value.
func (r Record) Form() Form { return Form(r.header()[0] >> formShift & formMask) }

// Value returns the stored bytes, not a copy.
func (r Record) Value() []byte {
	h := r.header()
	if h[0]&longFlag == 0 {
		return (r.payload + shortHeader).Bytes(int(h[lengthOffset]))
	}
	const dueSizeShift = 2 // Turns dueFlag into the size of the field, without a jump.
	return (r.payload + longHeader + arena.Ref(h[0]&dueFlag>>dueSizeShift)).Bytes(int(binary.LittleEndian.Uint32(h[lengthOffset:])))
}

// Deadline returns when the key expires.
func (r Record) Deadline() Deadline {
	if !r.long() {
		return Never
	}
	return Deadline(binary.LittleEndian.Uint64(r.header()[deadlineOffset:]))
}

// Expired reports whether the deadline is before now.
func (r Record) Expired(now Deadline) bool { return r.Deadline().Passed(now) }

// Due returns when the first field of a hash expires. It is Never for a value
// that has had no field deadline, and NotDue for one that has none left.
func (r Record) Due() Deadline {
	if r.header()[0]&dueFlag == 0 {
		return Never
	}
	return Deadline(binary.LittleEndian.Uint64(r.header()[dueOffset:]))
}

// HasDue reports whether the record exists, and Due is not Never.
func (r Record) HasDue() bool { return r.Entry != 0 && *arena.At[byte](r.payload)&dueFlag != 0 }

// MayExpire is a quick test that is true whenever Deadline or Due is not Never.
func (r Record) MayExpire() bool { return r.long() }

// Usage returns what was given to the last Touch.
func (r Record) Usage() Usage { return Usage(binary.LittleEndian.Uint32(r.header()[:]) >> 8) }

// Touch notes that the key was used.
func (r Record) Touch(u Usage) {
	// A store would dirty the cache line, and take it from the other cores.
	if h := r.header(); r.Usage() != u {
		binary.LittleEndian.PutUint32(h[:], uint32(u)<<8|uint32(h[0]))
	}
}

// Guess returns the record at e, which was found without a lock and may be
// rubbish. If it exists, its header and the start of its value can be read.
func Guess(e arena.Ref) Record {
	if e == 0 || !e.Mapped() {
		return Record{}
	}
	keyLength := *arena.At[byte](e)
	if keyLength >= 0x80 {
		return Record{}
	}
	return Record{entry.Entry(e), e + 1 + arena.Ref(keyLength)}
}

package stream

import (
	"cmp"
	"encoding/binary"
	"math"
	"strconv"
)

// An ID names an entry: usually by the Unix millisecond in which it was added,
// and its place among the entries of that millisecond.
type ID struct{ Ms, Seq uint64 }

// MaxID is the greatest ID. The zero ID is the least, and no entry has it.
var MaxID = ID{math.MaxUint64, math.MaxUint64}

// IDSize is the length of an ID's bytes.
const IDSize = 16

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool { return id.Ms < other.Ms || id.Ms == other.Ms && id.Seq < other.Seq }

// Compare returns -1, 0 or 1 as id is before, equal to or after other.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Ms, other.Ms), cmp.Compare(id.Seq, other.Seq))
}

// IsZero reports whether id is 0-0.
func (id ID) IsZero() bool { return id == ID{} }

// Next returns the ID after id, if there is one.
func (id ID) Next() (next ID, ok bool) {
	if id.Seq++; id.Seq == 0 {
		id.Ms++
	}
	return id, !id.IsZero()
}

// Previous returns the ID before id, if there is one.
func (id ID) Previous() (previous ID, ok bool) {
	if id.Seq--; id.Seq == math.MaxUint64 {
		id.Ms--
	}
	return id, id != MaxID
}

// Append appends id as text.
func (id ID) Append(b []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(b, id.Ms, 10), '-'), id.Seq, 10)
}

// Bytes returns a form of id that sorts as IDs do.
func (id ID) Bytes() (b [IDSize]byte) {
	binary.BigEndian.PutUint64(b[:], id.Ms)
	binary.BigEndian.PutUint64(b[8:], id.Seq)
	return b
}

// IDFrom is the inverse of [ID.Bytes].
func IDFrom(b []byte) ID { return ID{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])} }

// Key squeezes id into a number that never sorts against it. Two IDs from the
// clock have different keys, so a tree orders those without reading them.
func (id ID) Key() uint64 {
	const seqBits = 20
	if id.Ms >= 1<<(64-seqBits) {
		return math.MaxUint64
	}
	return id.Ms<<seqBits | min(id.Seq, 1<<seqBits-1)
}

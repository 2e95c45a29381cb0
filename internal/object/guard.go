package object

import "github.com/riffledb/riffle/internal/table"

// An Epoch is one bit in every record, by which a snapshot tells the records
// that it has yet to save from those that it has saved or that are newer.
type Epoch uint8

const epochFlag = 1 << 6

// Next returns the other epoch.
func (e Epoch) Next() Epoch { return e ^ epochFlag }

// Epoch returns the epoch of the last write or SetEpoch.
func (r Record) Epoch() Epoch { return Epoch(r.header()[0] & epochFlag) }

// SetEpoch changes the record's epoch.
func (r Record) SetEpoch(e Epoch) { r.header()[0] = r.header()[0]&^epochFlag | byte(e) }

// A Guard stands over a large value that a snapshot has saved only in part, or
// whose changes may have to be undone. The value's type warns it before every
// change, at a moment when the value can be read, and the guard saves what is
// about to be lost.
type Guard interface {
	// BeforeEntry precedes the adding, changing or removing of a dict's entry.
	BeforeEntry(pos table.Position, name []byte)
	// BeforeRange precedes the replacing of a list's elements from..to by any
	// number of others, and the overwriting of those bytes of a string.
	BeforeRange(from, to int)
	// BeforePart precedes the adding, changing or removing of a part of a stream.
	BeforePart(name []byte)
	// BeforeAll precedes any other change to the elements.
	BeforeAll()
	// Moved follows a move of the record.
	Moved(to Record)
}

package rdb

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/types/element"
	"github.com/riffledb/riffle/internal/types/hash"
)

// A dating is how an encoding of hashes gives the deadlines of fields.
type dating uint8

const (
	undated dating = iota
	// absolute is a Unix time for each field, or zero. Only the release
	// candidates of Redis 7.4 wrote it alone.
	absolute
	// headed is the earliest deadline and then, in a packed hash, absolute. Otherwise
	// each field has its distance from that deadline plus one, or zero.
	headed
	// trailing is Valkey's: eight bytes after each value, or -1.
	trailing
)

const (
	// datedHash is the type byte that is written for a hash with field deadlines,
	// and datedVersion the first version that has it: that of Redis 7.4.
	datedHash    = 24
	datedVersion = 12

	valkeyDatedHash = 22
)

func (d *decoder) datedFields() {
	var before uint64
	if d.encoding.dating == headed {
		before = uint64(d.signed(8)) - 1
	}
	for range d.counted {
		var e element.Element
		if d.encoding.dating != trailing {
			if n := d.length(); n != 0 {
				d.expect(n <= latestDeadline && before+n <= latestDeadline, badFieldDeadline)
				e.Deadline = deadline(int64(before + n))
			}
		}
		e.Name = d.keep(d.string())
		e.Value = d.keep(d.string())
		if d.encoding.dating == trailing {
			if n := d.signed(8); n != -1 {
				e.Deadline = deadline(n)
			}
		}
		d.add(e)
	}
}

const (
	// latestDeadline is what Redis 7.4 allowed. The builder brings it within [hash.LastDeadline].
	latestDeadline   = 4*uint64(hash.LastDeadline) + 3
	badFieldDeadline = "a field's deadline is out of range"
)

func (d *decoder) datedPacked() {
	if d.encoding.dating == headed {
		d.take(8)
	}
	d.unpack(d.openPacked())
}

func (d *decoder) packedDeadline() object.Deadline {
	n, ok := number.ParseInt(d.restOfElement())
	if ok = ok && uint64(n) <= latestDeadline; !ok {
		d.packed.expect(ok, badFieldDeadline)
		return object.Never
	}
	return object.Deadline(n)
}

func hasDeadlines(fields []element.Element) bool {
	return slices.ContainsFunc(fields, func(e element.Element) bool { return e.Deadline != object.Never })
}

// AppendField appends a field of a hash whose earliest field deadline is due.
func (e *Encoder) AppendField(b []byte, field element.Element, due object.Deadline) []byte {
	switch {
	case due == object.Never:
	case e.ForValkey:
		return binary.LittleEndian.AppendUint64(e.AppendElement(b, object.Hash, field), uint64(cmp.Or(field.Deadline, -1)))
	case field.Deadline == object.Never:
		b = appendLength(b, 0)
	default:
		b = appendLength(b, int(field.Deadline-due)+1)
	}
	return e.AppendElement(b, object.Hash, field)
}

// datedForm returns the type byte and the version for a hash with field deadlines.
func (e *Encoder) datedForm() (code byte, version int) {
	if e.ForValkey {
		return valkeyDatedHash, valkeyVersion
	}
	return datedHash, datedVersion
}

func (e *Encoder) appendDatedHead(b []byte, due object.Deadline, count int) []byte {
	if !e.ForValkey {
		b = binary.LittleEndian.AppendUint64(b, uint64(due))
	}
	return appendLength(b, count)
}

func (e *Encoder) appendDatedHash(b []byte, h hash.Hash) []byte {
	var code byte
	code, e.version = e.datedForm()
	b = e.appendDatedHead(append(b, code), h.Due(), h.Len())
	for field := range h.InAddedOrder {
		b = e.AppendField(b, element.At(object.Hash, field), h.Due())
	}
	return b
}

// HashKey is [Writer.Key] and [Writer.Count] for a hash whose earliest field
// deadline is due. Its fields follow as Fields, or as Raw bytes from AppendField.
func (w *Writer) HashKey(db int, key []byte, d, due object.Deadline, count int) {
	if due == object.Never {
		w.Key(db, key, object.Hash, d)
		w.Count(count)
		return
	}
	code, _ := w.datedForm()
	w.key(db, key, code, d)
	w.hold(w.appendDatedHead(w.buf, due, count))
}

// Fields writes fields of a hash whose earliest field deadline is due.
func (w *Writer) Fields(fields []element.Element, due object.Deadline) {
	for i := range fields {
		if field := &fields[i]; due == object.Never {
			w.hold(w.AppendString(w.AppendString(w.buf, field.Name), field.Value))
		} else {
			w.hold(w.AppendField(w.buf, *field, due))
		}
	}
}

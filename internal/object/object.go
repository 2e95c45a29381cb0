package object

import (
	"encoding/binary"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/catalog"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/table"
)

// Limits are the sizes up to which collections stay packed. They have the
// meanings of Redis's *-max-listpack-* and set-max-intset-entries settings.
type Limits struct {
	HashEntries, HashValue            int
	SetIntegers, SetEntries, SetValue int
	ZSetEntries, ZSetValue            int
	ListSize                          int
	// These are the stream-node-max-* and stream-idmp-* settings.
	StreamNodeBytes, StreamNodeEntries   int
	StreamReceiptSeconds, StreamReceipts int
	// StringSize is the length that a string may be extended to.
	StringSize int
	// SparseSketchSize is the length that a sparse HyperLogLog may grow to.
	SparseSketchSize int
}

// An Env is what changing a value takes. It belongs to one worker.
type Env struct {
	Arena  *arena.Arena
	Hasher table.Hasher
	// BySlot means that keys, unlike elements, are in the order of cluster slots.
	BySlot bool
	Limits Limits
	Now    Clock
	// Usage is what a new record starts with.
	Usage Usage
	// Batch is scratch space for prefetching.
	Batch table.Batch
}

// Order returns the order of keys.
func (e *Env) Order() table.Order { return table.Order{Secret: e.Hasher.Secret, BySlot: e.BySlot} }

// An Object is a key opened for the length of one command. The key need not
// exist: it then has an empty value, and the first write creates it.
//
// Every method that changes the value may move it, which voids the slices and
// addresses taken from it before. Bytes passed in must not lie in the value.
type Object struct {
	*Env
	// Guard is nil unless a snapshot or a savepoint must hear of changes.
	Guard  Guard
	record Record
	value  []byte
	key    []byte
	// home is the catalog that has, or will have, the record at pos. It is nil
	// for a value that is being built apart from the database.
	home    *catalog.Catalog
	pos     table.Position
	due     Deadline
	kind    Type
	form    Form
	changed bool
	// Epoch is what its record gets when it is written.
	Epoch Epoch
}

// Open makes o the object for key, whose record in home is r. If the key is
// missing, it will be created with the given type.
func (o *Object) Open(env *Env, home *catalog.Catalog, pos table.Position, key []byte, r Record, kind Type) {
	o.Env, o.Guard, o.record, o.key, o.home, o.pos, o.changed = env, nil, r, key, home, pos, false
	if r.Exists() {
		o.value, o.kind, o.form, o.due = r.Value(), r.Type(), r.Form(), r.Due()
	} else {
		o.value, o.kind, o.form, o.due = nil, kind, Packed, Never
	}
}

// New returns an empty object that belongs to no table.
func New(env *Env, kind Type) *Object { return &Object{Env: env, kind: kind} }

// Exists reports whether the object has a record.
func (o *Object) Exists() bool { return o.record.Exists() }

// Record returns the object's record as it is now.
func (o *Object) Record() Record { return o.record }

// Key returns the key that the object was opened for.
func (o *Object) Key() []byte { return o.key }

// Type returns the type of the value.
func (o *Object) Type() Type { return o.kind }

// Form returns the layout of the value.
func (o *Object) Form() Form { return o.form }

// Value returns the stored bytes. Whoever writes to them, or to blocks that
// they point to, must call MarkChanged.
func (o *Object) Value() []byte { return o.value }

// MarkChanged notes a change that was made in place.
func (o *Object) MarkChanged() { o.changed = true }

// MarkSettled notes that the changes so far have been accounted for.
func (o *Object) MarkSettled() { o.changed = false }

// Changed reports whether the key has been written since it was opened.
func (o *Object) Changed() bool { return o.changed }

// Deadline returns when the key expires.
func (o *Object) Deadline() Deadline {
	if !o.Exists() {
		return Never
	}
	return o.record.Deadline()
}

// SetDeadline changes the deadline of a key that exists.
func (o *Object) SetDeadline(d Deadline) {
	if len(o.value) > shortMax {
		o.stamp(d) // Which need not move a value that is lent.
	} else {
		o.reshape(len(o.value), len(o.value), d)
	}
}

// Due is [Record.Due], and Never for a missing key.
func (o *Object) Due() Deadline { return o.due }

// SetDue changes what Due returns, for a key that exists.
func (o *Object) SetDue(due Deadline) {
	if o.due != Never && due != Never {
		o.due, o.changed = due, true
		binary.LittleEndian.PutUint64(o.record.header()[dueOffset:], uint64(due))
		return
	}
	o.due = due
	o.Resize(len(o.value))
}

// SetForm changes the form of a value that exists, but not its bytes.
func (o *Object) SetForm(f Form) {
	o.form = f
	o.Resize(len(o.value))
}

// Resize cuts or extends the value at its end, and returns it. New bytes are undefined.
func (o *Object) Resize(size int) []byte {
	o.reshape(size, min(size, len(o.value)), o.Deadline())
	return o.value
}

// Splice replaces the bytes from..to of the value by size undefined ones, and
// returns those.
func (o *Object) Splice(from, to, size int) []byte {
	oldSize := len(o.value)
	newSize := oldSize - (to - from) + size
	if newSize > oldSize || o.lent() {
		o.Resize(max(newSize, oldSize))
	}
	copy(o.value[from+size:], o.value[to:oldSize])
	if newSize <= oldSize {
		o.Resize(newSize)
	}
	return o.value[from : from+size]
}

// Reform replaces the value by size undefined bytes in the given form, and
// returns them. Blocks that the old value owned are the caller's to free.
func (o *Object) Reform(f Form, size int) []byte {
	o.form = f
	o.reshape(size, 0, o.Deadline())
	return o.value
}

// Reset is like Reform, but also replaces the type and deadline, and leaves nothing due.
func (o *Object) Reset(kind Type, f Form, size int, d Deadline) []byte {
	o.kind, o.form, o.due = kind, f, Never
	o.reshape(size, 0, d)
	return o.value
}

// Remove deletes the key, as a collection does when its last element goes.
// Blocks that the value owned are the caller's to free.
func (o *Object) Remove() {
	if o.Exists() {
		o.Arena.Free(arena.Ref(o.Detach().Entry))
	}
}

// Detach deletes a key that exists, and hands its record to the caller.
func (o *Object) Detach() Record {
	r := o.record
	if o.home != nil {
		o.home.Remove(o.Arena, o.Order(), o.pos, r.Entry)
	}
	o.record, o.value, o.form, o.due, o.changed = Record{}, nil, Packed, Never, true
	return r
}

// Attach gives a missing key a record of that key: the reverse of Detach.
func (o *Object) Attach(r Record) {
	o.hold(r)
	o.relink(Record{})
}

func (o *Object) hold(r Record) {
	o.record, o.value, o.kind, o.form, o.due, o.changed = r, r.Value(), r.Type(), r.Form(), r.Due(), true
}

// Expect sets the type with which a missing key will be created.
func (o *Object) Expect(kind Type) {
	if !o.Exists() {
		o.kind = kind
	}
}

// reshape gives the object a record with a value of size bytes, of which the
// first keep are the present ones.
func (o *Object) reshape(size, keep int, d Deadline) {
	old, kept, usage := o.record, o.value[:keep], o.Usage
	if old.Exists() {
		usage = old.Usage()
	}
	tag, header := byte(o.kind)|byte(o.form)<<formShift|byte(o.Epoch), shortHeader
	if size > shortMax || d|o.due != Never {
		if tag, header = tag|longFlag, longHeader; o.due != Never {
			tag, header = tag|dueFlag, longestHeader
		}
	}
	switch {
	case old.Exists() && o.fits(tag, header, size) && !o.lent():
	case size > arena.LargeBlock:
		o.record = o.newLargeRecord(header, size)
	default:
		o.record.Entry, o.record.payload = entry.New(o.Arena, o.key, header+size)
	}
	o.value, o.changed = (o.record.payload + arena.Ref(header)).Bytes(size), true
	if keep > 0 && &kept[0] != &o.value[0] {
		copy(o.value, kept)
	}

	h := o.record.header()
	binary.LittleEndian.PutUint32(h[:], uint32(usage)<<8|uint32(tag))
	if header == shortHeader {
		h[lengthOffset] = byte(size)
	} else {
		binary.LittleEndian.PutUint32(h[lengthOffset:], uint32(size))
		binary.LittleEndian.PutUint64(h[deadlineOffset:], uint64(d))
		if header == longestHeader {
			binary.LittleEndian.PutUint64(h[dueOffset:], uint64(o.due))
		}
	}
	if o.record != old {
		o.relink(old)
	}
}

// fits reports whether the record's block suits a payload of the given shape.
func (o *Object) fits(tag byte, header, size int) bool {
	if size == len(o.value) && (o.record.header()[0]^tag)&(longFlag|dueFlag) == 0 {
		return true
	}
	block := arena.Ref(o.record.Entry)
	need, have := int(o.record.payload-block)+header+size, block.Size()
	// Some slack keeps a value that swings in size from moving every time.
	return need <= have && need >= have-have/4
}

func (o *Object) relink(old Record) {
	switch {
	case o.home == nil:
	case old.Exists():
		o.home.Replace(o.pos, old.Entry, o.record.Entry)
	default:
		o.home.Insert(o.Arena, o.Order(), o.pos, o.record.Entry)
	}
	if o.Guard != nil {
		o.Guard.Moved(o.record)
	}
	if old.Exists() {
		o.Arena.Free(arena.Ref(old.Entry))
	}
}

// Patch returns the bytes from..to of a string, for writing. If the string is
// shorter than that, it is first extended with zeros.
func (o *Object) Patch(from, to int) []byte {
	size := len(o.value)
	if o.Guard != nil && from < size {
		o.Guard.BeforeRange(from, min(to, size))
	}
	o.form = Patched
	value := o.Resize(max(size, to))
	clear(value[size:])
	return value[from:to]
}

// Relocate moves a record out of a condemned slab. That is no change to the key.
func (o *Object) Relocate() {
	old := o.record
	o.record = RecordAt(entry.Entry(o.Arena.Refuge(arena.Ref(old.Entry))))
	o.value = o.record.Value()
	o.relink(old)
}

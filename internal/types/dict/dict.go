// Package dict is a value made of entries that are found by name. Hashes, sets
// and sorted sets are dicts that give the entries different payloads.
//
// A small dict is packed into its key's record, in an order that its owner
// chooses. A large one keeps each entry in a block of its own, in a table.
// Either way the value starts with one word for the owner's use.
package dict

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/table"
)

// linked is the value of a dict in the Linked form.
type linked struct {
	word  uint64
	table table.Table
	// indexes is the first of a list of [index] blocks, or zero.
	indexes arena.Ref
}

// A Dict views an object in the Packed or Linked form. A missing object is an
// empty dict, and a dict that becomes empty removes its object.
type Dict struct{ *object.Object }

// A Spot is the outcome of a search. It is valid until the dict changes.
type Spot struct {
	// Entry is the entry that was found, or zero.
	Entry entry.Entry
	// Index is the entry's place in a packed dict. For a missing entry it is
	// where Insert will put it: the end, unless the caller says otherwise.
	Index int
	pos   table.Position
}

// IsPacked reports whether the dict is packed, or missing.
func (d Dict) IsPacked() bool { return d.Form() == object.Packed }

// Table returns the table of a dict that is not packed.
func (d Dict) Table() *table.Table { return tableOf(d.Value()) }

func linkedOf(value []byte) *linked     { return arena.At[linked](arena.RefOf(value)) }
func tableOf(value []byte) *table.Table { return &linkedOf(value).table }

// Word returns the owner's word, which starts as zero. The dict must exist,
// and the pointer is valid until it changes.
func (d Dict) Word() *uint64 { return WordOf(d.Value()) }

// WordOf returns the owner's word in a dict's value.
func WordOf(value []byte) *uint64 { return arena.At[uint64](arena.RefOf(value)) }

// Len returns the number of entries.
func (d Dict) Len() int {
	if d.IsPacked() {
		return len(d.index())
	}
	return d.Table().Len()
}

// Find looks for the entry with the given name.
func (d Dict) Find(name []byte) Spot { return d.findAt(d.Hasher.Position(name), name, 0) }

func (d Dict) findAt(pos table.Position, name []byte, hint table.Hint) Spot {
	if d.IsPacked() {
		return d.findPacked(pos, name)
	}
	if d.Guard != nil {
		d.Guard.BeforeEntry(pos, name) // Every change to an entry starts with a search.
	}
	return Spot{Entry: d.Table().FindHinted(pos, name, hint), pos: pos}
}

// FindEach looks for names[0], names[step], names[2*step] and so on, and
// overlaps their cache misses. It calls found with the index of each name in
// turn; found may change the dict.
func (d Dict) FindEach(names [][]byte, step int, found func(i int, at Spot)) {
	for i := 0; i < len(names); {
		if d.IsPacked() || len(names)-i <= step {
			found(i, d.Find(names[i]))
			i += step
		} else {
			i = d.findBatch(names, i, step, found)
		}
	}
}

// FindNew is FindEach for the names that are missing, and reports whether all were.
func (d Dict) FindNew(names [][]byte, missing func(i int, at Spot)) (all bool) {
	all = true
	d.FindEach(names, 1, func(i int, at Spot) {
		if all = all && at.Entry == 0; all {
			missing(i, at)
		}
	})
	return all
}

func (d Dict) findBatch(names [][]byte, i, step int, found func(int, Spot)) (next int) {
	var room [table.BatchSize]table.Position
	positions := room[:0]
	for j := i; j < len(names) && len(positions) < len(room); j += step {
		pos := d.Hasher.Position(names[j])
		d.Batch.Add(d.Table(), pos)
		positions = append(positions, pos)
	}
	d.Batch.Load()
	for j, pos := range positions {
		found(i, d.findAt(pos, names[i], d.Batch.Hint(j)))
		i += step
	}
	return i
}

// Insert adds an entry for a name that a search did not find, and returns it
// with the address of its unwritten payload. A packed dict must have Room.
func (d Dict) Insert(at Spot, name []byte, payloadSize int) (e entry.Entry, payload arena.Ref) {
	if d.IsPacked() {
		e = d.insertPacked(at, entry.TextSize(name)+payloadSize)
		return e, entry.PutText(arena.Ref(e), name)
	}
	e, payload = entry.New(d.Arena, name, payloadSize)
	d.Table().Insert(d.Arena, d.Hasher, at.pos, e)
	if Indexed(d.Value()) {
		d.reindex(at.pos, 0, e)
	}
	d.MarkChanged()
	return e, payload
}

// Rewrite gives the entry that a search for name found a new, unwritten
// payload, and returns its address. A packed dict must have Room. If an order
// takes its key from the payload, that key must stay the same.
func (d Dict) Rewrite(at Spot, name []byte, payloadSize int) (payload arena.Ref) {
	d.MarkChanged()
	size := entry.TextSize(name) + payloadSize
	if d.IsPacked() {
		return entry.PutText(arena.Ref(d.resizePacked(at.Index, size)), name)
	}
	old := arena.Ref(at.Entry)
	if arena.Fit(size) == old.Size() {
		return old + arena.Ref(entry.TextSize(name))
	}
	e, payload := entry.New(d.Arena, name, payloadSize)
	d.replace(at.pos, at.Entry, e)
	return payload
}

// replace puts e in the place of old, which has the same name, and frees that.
func (d Dict) replace(pos table.Position, old, e entry.Entry) {
	d.Table().Replace(pos, old, e)
	if Indexed(d.Value()) {
		d.reindex(pos, old, e)
	}
	d.Arena.Free(arena.Ref(old))
}

// Delete removes the entry that a search found.
func (d Dict) Delete(at Spot) {
	if d.IsPacked() {
		d.DeleteRange(at.Index, at.Index+1)
		return
	}
	if Indexed(d.Value()) {
		d.reindex(at.pos, at.Entry, 0)
	}
	t := d.Table()
	t.Remove(d.Arena, d.Hasher, at.pos, at.Entry)
	d.Arena.Free(arena.Ref(at.Entry))
	d.MarkChanged()
	if t.Len() == 0 {
		Free(d.Arena, d.Value())
		d.Remove()
	}
}

// DeleteEach removes distinct entries of a linked dict, and overlaps their cache misses.
func (d Dict) DeleteEach(entries []entry.Entry) {
	const batchSize = 16
	var refs [batchSize]arena.Ref
	var names [batchSize][]byte
	for batch := range slices.Chunk(entries, batchSize) {
		for i, e := range batch {
			refs[i] = arena.Ref(e)
		}
		arena.Prefetch(refs[:len(batch)], 0)
		for i, e := range batch {
			names[i] = e.Name()
		}
		d.FindEach(names[:len(batch)], 1, func(_ int, at Spot) { d.Delete(at) })
	}
}

// Unpack moves a packed or missing dict's entries into a table. If there are
// none, the caller must go on to insert one.
func (d Dict) Unpack() {
	var value linked
	if d.Exists() {
		value.word = *d.Word()
	}
	for i := range d.Len() {
		packed := d.bytesAt(i)
		e := entry.Entry(d.Arena.Alloc(len(packed)))
		copy(arena.Ref(e).Tail(), packed)
		value.table.Insert(d.Arena, d.Hasher, d.Hasher.Position(e.Name()), e)
	}
	*linkedOf(d.Reform(object.Linked, arena.SizeOf[linked]())) = value
}

// All yields every entry: in order if the dict is packed, and otherwise by
// position. The dict must not change meanwhile.
func (d Dict) All(yield func(entry.Entry) bool) {
	if !d.IsPacked() {
		d.Table().All(yield)
		return
	}
	index, body := d.index(), d.body()
	for _, item := range index {
		if !yield(item.entry(body)) {
			return
		}
	}
}

// Random returns an entry, each with the same chance. The dict must exist.
func (d Dict) Random() entry.Entry {
	if d.IsPacked() {
		return d.At(rand.IntN(d.Len()))
	}
	return d.Table().Random()
}

// Free frees the blocks that a value in the Linked form owns.
func Free(a *arena.Arena, value []byte) {
	linkedOf(value).freeIndexes(a)
	tableOf(value).FreeAll(a)
}

// Unshare gives a bytewise copy of a value in the Linked form blocks of its own.
func Unshare(env *object.Env, value []byte) {
	l := linkedOf(value)
	l.table, l.indexes = l.table.Clone(env.Arena), 0
}

// Count returns the number of entries of a value in the Linked form.
func Count(value []byte) int { return tableOf(value).Len() }

// Entries yields the entries of a value in the Linked form.
func Entries(value []byte) iter.Seq[entry.Entry] { return tableOf(value).All }

// Annex returns the bytes that the owner has appended to a value in the Linked
// form. The dict leaves them alone.
func Annex(value []byte) []byte { return value[arena.SizeOf[linked]():] }

// Anticipate adds to env.Batch the search for name in r, a dict in the Linked
// form. Like the batch, it needs no lock and r may be a guess.
func Anticipate(env *object.Env, r object.Record, name []byte) {
	env.Batch.Add(tableOf(r.Value()), env.Hasher.Position(name))
}

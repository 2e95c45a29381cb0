// Package table is an off-heap hash table that keeps its entries in the order
// of their hashes.
//
// The top bits of a position index a directory of segments. A segment is a
// sorted array with gaps, in which every entry sits at, or shortly
// after, the slot that its position points to. That one order gives:
//
//   - scans that meet each entry once, however the table changes between pages;
//   - no pause to rehash, since segments grow, split and merge one at a time;
//   - little waste, since a segment can have any length and so grows in small steps.
//
// The table holds addresses. Its user allocates and frees the entries.
package table

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// A Table holds no Go pointers, and may be moved by copying its bytes. The
// zero value is empty.
type Table struct {
	// directory is an array of 1<<depth segments. A segment of smaller depth
	// is repeated in consecutive elements. At depth 0 it is only instead.
	directory arena.Ref
	only      segment
	count     int
	deepest   uint32 // Segments whose depth is the directory's.
	longest   uint16 // The most slots that a segment has had at this depth.
	depth     uint8
}

// Len returns the number of entries.
func (t *Table) Len() int { return t.count }

// Find returns the entry with the given name and position, or zero.
func (t *Table) Find(pos Position, name []byte) entry.Entry { return t.FindHinted(pos, name, 0) }

// FindHinted is Find, without the search if the hint is still good.
func (t *Table) FindHinted(pos Position, name []byte, hint Hint) entry.Entry {
	if t.count == 0 {
		return 0
	}
	seg := t.segmentAt(t.indexOf(pos))
	if at := arena.Ref(hint); seg.contains(at) && slotAt(at) != vacant {
		if e := slotAt(at).entry(); string(e.Name()) == string(name) {
			return e
		}
	}
	f := seg.fragmentOf(pos)
	for at := seg.seek(f); slotAt(at).holds(f); at += slotSize {
		if e := slotAt(at).entry(); string(e.Name()) == string(name) {
			return e
		}
	}
	return 0
}

// Insert adds e, whose name has position pos and is not in the table.
func (t *Table) Insert(a *arena.Arena, h Hasher, pos Position, e entry.Entry) {
	distance, ok := t.owner(pos).insert(h, pos, e)
	for ; !ok; distance, ok = t.owner(pos).insert(h, pos, e) {
		t.makeRoom(a, h, pos)
	}
	if t.count++; distance > crowdedAt && t.maySplit(pos) {
		t.split(a, h, pos)
	}
}

// Replace puts e in the place of old, which has the same name.
func (t *Table) Replace(pos Position, old, e entry.Entry) {
	seg := t.segmentAt(t.indexOf(pos))
	*arena.At[slot](seg.locate(pos, old)) = makeSlot(seg.fragmentOf(pos), e)
}

// Remove takes out e, which has position pos.
func (t *Table) Remove(a *arena.Arena, h Hasher, pos Position, e entry.Entry) {
	seg := t.owner(pos)
	seg.remove(pos, e)
	if t.count--; t.count == 0 {
		t.Free(a)
	} else if seg.sparse() && !seg.lopsided() {
		t.tighten(a, h, pos)
	}
}

// Free empties the table. It does not free the entries.
func (t *Table) Free(a *arena.Arena) {
	for seg := range t.segments {
		a.Free(seg.block())
	}
	if t.depth > 0 {
		a.Free(t.directory)
	}
	*t = Table{}
}

// FreeAll empties the table and frees the entries.
func (t *Table) FreeAll(a *arena.Arena) {
	for e := range t.All {
		a.Free(arena.Ref(e))
	}
	t.Free(a)
}

// Clone returns a table of the same shape, with copies of the entries.
func (t *Table) Clone(a *arena.Arena) Table {
	clone := *t
	if t.depth > 0 {
		clone.directory = a.Clone(t.directory)
	}
	for i := 0; i < 1<<t.depth && t.count > 0; {
		seg := *t.segmentAt(i)
		seg.setBlock(a.Clone(seg.block()))
		slots := seg.slots()
		for j, s := range slots {
			if s != vacant {
				slots[j] = makeSlot(s.fragment(), entry.Entry(a.Clone(arena.Ref(s.entry()))))
			}
		}
		i = clone.install(i, seg)
	}
	return clone
}

// Overhead returns the bytes that the table uses beyond its entries.
func (t *Table) Overhead() (size int) {
	for seg := range t.segments {
		size += seg.block().Size()
	}
	if t.depth > 0 {
		size += t.directory.Size()
	}
	return size
}

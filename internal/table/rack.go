package table

import (
	"math/rand/v2"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

const (
	shelfBits = PositionBits - SlotShift
	// Shelves is the number of cluster slots that a rack covers.
	Shelves   = 1 << shelfBits
	groupSize = 16
)

// A Rack is a table whose positions may start with a cluster slot.
//
// A table relies on positions being spread evenly, and slots are not: one may
// have millions of names, and the next none. So in an [Order] by slot each has
// a table of its own, a shelf, in which only the hash counts. In any other
// order a rack is one table.
//
// A Rack holds no Go pointers, and may be moved by copying its bytes. The zero
// value is empty.
type Rack struct {
	block arena.Ref // The shelves, from the first Insert by slot until Free.
	whole Table
	// shelved counts the entries on the shelves.
	shelved int
}

type shelves struct {
	// groups sums the lengths of the tables, to find one by its share of the entries.
	groups [Shelves / groupSize]int
	tables [Shelves]Table
}

// Shelf returns the shelf that p lies on.
func (p Position) Shelf() int { return int(p>>SlotShift) % Shelves }

// Within returns p as a position in the table of its shelf.
func (p Position) Within() Position { return p << shelfBits % End }

// OnShelf is the reverse of Within. End becomes the start of the next shelf.
func (p Position) OnShelf(shelf int) Position { return Position(shelf)<<SlotShift + p>>shelfBits }

func (r *Rack) shelves() *shelves { return arena.At[shelves](r.block) }

// Shelved reports whether the rack has a table for each slot.
func (r *Rack) Shelved() bool { return r.block != 0 }

// Len returns the number of entries.
func (r *Rack) Len() int { return r.whole.count + r.shelved }

// ShelfLen returns the number of entries on a shelf.
func (r *Rack) ShelfLen(shelf int) int {
	if r.block == 0 {
		return 0
	}
	return r.shelves().tables[shelf].count
}

// Locate returns the table for pos, and the position there. Like a [Batch], it
// is safe without a lock.
func (r *Rack) Locate(pos Position) (*Table, Position) {
	if block := r.block; block != 0 {
		return &arena.At[shelves](block).tables[pos.Shelf()], pos.Within()
	}
	return &r.whole, pos
}

// Find returns the entry with the given name and position, or zero.
func (r *Rack) Find(pos Position, name []byte) entry.Entry {
	t, at := r.Locate(pos)
	return t.Find(at, name)
}

// Insert adds e, whose name has position pos and is not in the rack.
func (r *Rack) Insert(a *arena.Arena, o Order, pos Position, e entry.Entry) {
	if o.BySlot {
		r.shelve(a)
		r.count(pos.Shelf(), 1)
	}
	t, at := r.Locate(pos)
	t.Insert(a, o.hasher(), at, e)
}

// Replace puts e in the place of old, which has the same name.
func (r *Rack) Replace(pos Position, old, e entry.Entry) {
	t, at := r.Locate(pos)
	t.Replace(at, old, e)
}

// Remove takes out e, which has position pos.
func (r *Rack) Remove(a *arena.Arena, o Order, pos Position, e entry.Entry) {
	if o.BySlot {
		r.count(pos.Shelf(), -1)
	}
	t, at := r.Locate(pos)
	t.Remove(a, o.hasher(), at, e)
}

func (r *Rack) shelve(a *arena.Arena) {
	if r.block == 0 {
		block := a.Alloc(arena.SizeOf[shelves]())
		*arena.At[shelves](block) = shelves{}
		r.block = block
	}
}

func (r *Rack) count(shelf, added int) {
	r.shelved += added
	r.shelves().groups[shelf/groupSize] += added
}

// Reserve is [Table.Reserve], for a rack that will not be by slot.
func (r *Rack) Reserve(a *arena.Arena, n int) { r.whole.Reserve(a, n) }

// ReserveShelf is [Table.Reserve], for one shelf.
func (r *Rack) ReserveShelf(a *arena.Arena, shelf, n int) {
	r.shelve(a)
	r.shelves().tables[shelf].Reserve(a, n)
}

// MoveShelf hands a shelf, with all its entries, to a rack in which it is empty.
func (r *Rack) MoveShelf(a *arena.Arena, shelf int, to *Rack) {
	n := r.ShelfLen(shelf)
	if n == 0 {
		return
	}
	to.shelve(a)
	here, there := &r.shelves().tables[shelf], &to.shelves().tables[shelf]
	there.Free(a)
	*there, *here = *here, Table{}
	r.count(shelf, -n)
	to.count(shelf, n)
}

// Free empties the rack. It does not free the entries.
func (r *Rack) Free(a *arena.Arena) {
	if r.whole.Free(a); r.block != 0 {
		for i := range Shelves {
			r.shelves().tables[i].Free(a)
		}
		a.Free(r.block)
	}
	r.block, r.shelved = 0, 0
}

// nextShelf returns the first shelf from i on that has entries, or Shelves.
func (r *Rack) nextShelf(i int) int {
	for s := r.shelves(); i < Shelves && s.tables[i].count == 0; i++ {
		if s.groups[i/groupSize] == 0 {
			i |= groupSize - 1
		}
	}
	return i
}

// All yields every entry in order. The rack must not change meanwhile.
func (r *Rack) All(yield func(entry.Entry) bool) {
	if r.block == 0 {
		r.whole.All(yield)
		return
	}
	for i := r.nextShelf(0); i < Shelves; i = r.nextShelf(i + 1) {
		for e := range r.shelves().tables[i].All {
			if !yield(e) {
				return
			}
		}
	}
}

// Scan is like [Table.Scan], but what it returns may be short of the next entry.
func (r *Rack) Scan(o Order, from Position, expect int, visit func(entry.Entry) bool) (next Position) {
	if r.block == 0 {
		return r.whole.Scan(o.hasher(), from, expect, visit)
	}
	wanted := true
	visitShelved := func(e entry.Entry) bool {
		expect--
		wanted = visit(e) && wanted
		return wanted
	}
	return r.across(from, func(t *Table, from Position) (Position, bool) {
		next := t.Scan(o.hasher(), from, max(expect, 0), visitShelved)
		return next, wanted
	})
}

// Compact is like [Table.Compact].
func (r *Rack) Compact(a *arena.Arena, o Order, from Position, n int, visit func(entry.Entry)) (next Position) {
	if r.block == 0 {
		return r.whole.Compact(a, o.hasher(), from, n, visit)
	}
	r.block = a.Rescue(r.block)
	return r.across(from, func(t *Table, from Position) (Position, bool) {
		next := t.Compact(a, o.hasher(), from, n, func(e entry.Entry) {
			n--
			visit(e)
		})
		return next, n > 0
	})
}

// across walks one shelf after another, and returns the position to go on from.
func (r *Rack) across(from Position, walk func(t *Table, from Position) (next Position, more bool)) Position {
	for more := true; from < End; {
		i := r.nextShelf(from.Shelf())
		if i > from.Shelf() {
			from = Position(0).OnShelf(i)
		}
		if !more || from == End {
			return from
		}
		from, more = walk(&r.shelves().tables[i], from.Within())
		from = from.OnShelf(i)
	}
	return End
}

// Random returns an entry, each with the same chance. The rack must not be empty.
func (r *Rack) Random() entry.Entry { return r.randomTable().Random() }

// randomTable returns a table, with a chance in proportion to its length.
func (r *Rack) randomTable() *Table {
	if r.block == 0 {
		return &r.whole
	}
	s, n, i := r.shelves(), rand.IntN(r.shelved), 0
	for ; n >= s.groups[i/groupSize]; i += groupSize {
		n -= s.groups[i/groupSize]
	}
	for ; n >= s.tables[i].count; i++ {
		n -= s.tables[i].count
	}
	return &s.tables[i]
}

// Sample is like [Table.Sample].
func (r *Rack) Sample(n int, visit func(entry.Entry)) {
	switch {
	case r.block == 0:
		r.whole.Sample(n, visit)
	case n >= r.shelved:
		for e := range r.All {
			visit(e)
		}
	default:
		for ; n > 0; n -= lookahead {
			r.sampleShelves(min(n, lookahead), visit)
		}
	}
}

// sampleShelves draws entries one by one, since runs of slots would favour the fuller tables.
func (r *Rack) sampleShelves(n int, visit func(entry.Entry)) {
	var tables [lookahead]*Table
	var found [lookahead]arena.Ref
	for i := range n {
		tables[i] = r.randomTable()
		seg, index := tables[i].randomSlot()
		found[i] = seg.block() + arena.Ref(index*slotSize)
	}
	arena.Prefetch(found[:n], slotSize-1)
	for i, at := range found[:n] {
		if found[i] = arena.Ref(slotAt(at).entry()); slotAt(at) == vacant {
			found[i] = arena.Ref(tables[i].Random())
		}
	}
	arena.Prefetch(found[:n], nameReach)
	for _, e := range found[:n] {
		visit(entry.Entry(e))
	}
}

package keyspace

import (
	"slices"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/catalog"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/table"
)

// A timetable says where in a table to look for expired keys. It divides the
// positions into equal ranges and keeps one deadline for each, which costs a
// key a fraction of a byte; an index of deadlines would cost it twenty.
//
// Invariant: no key in a range expires before the range is due, and no range
// is due before earliest. Deadlines that are removed or put back leave both
// too early, until a sweep finds nothing and corrects them.
//
// Keys do not spread evenly over slots, so where a catalog has a table for each,
// its timetable only sums up one for each.
type timetable struct {
	block    arena.Ref // The 1<<bits times at which ranges are due, if count > 0.
	earliest object.Deadline
	// count and sumSeconds describe the keys that have a deadline.
	sumSeconds int64
	count      uint32
	bits       uint8
	// shelved means that block holds a timetable for each shelf instead.
	shelved bool
}

const (
	keysPerRange = 64
	notDue       = object.NotDue
)

func (t *timetable) due() []object.Deadline {
	return arena.SliceAt[object.Deadline](t.block, 1<<t.bits)
}

func (t *timetable) rangeOf(pos table.Position) int {
	return int(pos >> (table.PositionBits - t.bits))
}

func (t *timetable) startOf(i int) table.Position {
	return table.Position(i) << (table.PositionBits - t.bits)
}

func (t *timetable) shelves() []timetable {
	if !t.shelved {
		return nil
	}
	return arena.SliceAt[timetable](t.block, table.Shelves)
}

func (t *timetable) shelf(a *arena.Arena, i int) *timetable {
	if !t.shelved {
		t.block, t.earliest, t.shelved = a.Alloc(table.Shelves*arena.SizeOf[timetable]()), notDue, true
		clear(t.shelves())
	}
	return &t.shelves()[i]
}

// change notes a new deadline for the key at pos in keys.
func (t *timetable) change(a *arena.Arena, keys *catalog.Catalog, pos table.Position, from, to object.Deadline) {
	home, at := keys.Locate(pos)
	if !keys.Shelved() {
		t.changeRange(a, at, from, to, home.Len())
		return
	}
	shelf := t.shelf(a, pos.Shelf())
	t.subtract(shelf)
	shelf.changeRange(a, at, from, to, home.Len())
	t.add(shelf)
}

func (t *timetable) subtract(shelf *timetable) {
	t.count, t.sumSeconds = t.count-shelf.count, t.sumSeconds-shelf.sumSeconds
}

func (t *timetable) add(shelf *timetable) {
	if t.count, t.sumSeconds = t.count+shelf.count, t.sumSeconds+shelf.sumSeconds; shelf.count > 0 {
		t.earliest = min(t.earliest, shelf.earliest)
	}
}

// moveShelf hands the deadlines of a shelf to a timetable that has none there.
func (t *timetable) moveShelf(a *arena.Arena, i int, to *timetable) {
	if t.count > 0 && t.shelves()[i].count > 0 {
		here, there := t.shelf(a, i), to.shelf(a, i)
		*there, *here = *here, timetable{}
		t.subtract(there)
		to.add(there)
	}
}

// changeRange is change for a table of size keys.
func (t *timetable) changeRange(a *arena.Arena, pos table.Position, from, to object.Deadline, size int) {
	if to != object.Never {
		if t.count == 0 {
			t.block, t.earliest = a.Alloc(arena.SizeOf[object.Deadline]()), notDue
			t.due()[0] = notDue
		}
		t.count++
		t.sumSeconds += secondsOf(to)
		t.fit(a, size)
		due := &t.due()[t.rangeOf(pos)]
		*due, t.earliest = min(*due, to), min(t.earliest, to)
	}
	if from != object.Never {
		t.sumSeconds -= secondsOf(from)
		if t.count--; t.count == 0 {
			t.free(a)
		}
	}
}

// A stretch is one of the ranges of a timetable. It is void once a deadline changes.
type stretch struct {
	from, to table.Position
	due      *object.Deadline
}

// dueBefore reports whether any key may expire before a time.
func (t *timetable) dueBefore(time object.Deadline) bool { return t.count > 0 && t.earliest < time }

// next returns the first range that ends after from and is due before a time.
func (t *timetable) next(a *arena.Arena, keys *catalog.Catalog, from table.Position, time object.Deadline) (s stretch, found bool) {
	if from >= table.End || !t.dueBefore(time) {
		return s, false
	}
	if !t.shelved {
		return t.nextRange(a, keys.Len(), from, time)
	}
	for i, at := from.Shelf(), from.Within(); i < table.Shelves; i, at = i+1, 0 {
		if shelf := &t.shelves()[i]; shelf.dueBefore(time) {
			if s, found = shelf.nextRange(a, keys.ShelfLen(i), at, time); found {
				return stretch{s.from.OnShelf(i), s.to.OnShelf(i), s.due}, true
			}
		}
	}
	return s, false
}

func (t *timetable) nextRange(a *arena.Arena, size int, from table.Position, time object.Deadline) (s stretch, found bool) {
	t.fit(a, size)
	for i, due := t.rangeOf(from), t.due(); i < len(due); i++ {
		if due[i] < time {
			return stretch{t.startOf(i), t.startOf(i + 1), &due[i]}, true
		}
	}
	return s, false
}

// tighten corrects earliest, after a sweep at the given time.
func (t *timetable) tighten(now object.Deadline) {
	if !t.dueBefore(now) {
		return
	}
	if !t.shelved {
		t.earliest = slices.Min(t.due())
		return
	}
	t.earliest = notDue
	for i := range t.shelves() {
		if shelf := &t.shelves()[i]; shelf.count > 0 {
			shelf.tighten(now)
			t.earliest = min(t.earliest, shelf.earliest)
		}
	}
}

// secondsOf caps a deadline at two centuries from now, so that sums cannot overflow.
func secondsOf(d object.Deadline) int64 { return min(int64(d)/1000, 1<<33) }

// fit keeps the number of ranges in step with the size of the table.
func (t *timetable) fit(a *arena.Arena, size int) {
	for size>>t.bits > 2*keysPerRange {
		t.resize(a, t.bits+1, func(old []object.Deadline, i int) object.Deadline { return old[i/2] })
	}
	for t.bits > 0 && size>>t.bits < keysPerRange/4 {
		t.resize(a, t.bits-1, func(old []object.Deadline, i int) object.Deadline { return min(old[2*i], old[2*i+1]) })
	}
}

func (t *timetable) resize(a *arena.Arena, bits uint8, dueOf func(old []object.Deadline, i int) object.Deadline) {
	oldBlock, old := t.block, t.due()
	t.block, t.bits = a.Alloc(arena.SizeOf[object.Deadline]()<<bits), bits
	for i := range t.due() {
		t.due()[i] = dueOf(old, i)
	}
	a.Free(oldBlock)
}

func (t *timetable) free(a *arena.Arena) {
	for i := range t.shelves() {
		t.shelves()[i].free(a)
	}
	if t.block != 0 {
		a.Free(t.block)
	}
	*t = timetable{}
}

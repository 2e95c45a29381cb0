package keyspace

import (
	"slices"

	"github.com/riffledb/riffle/internal/arena"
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
type timetable struct {
	block    arena.Ref // The 1<<bits times at which ranges are due, if count > 0.
	earliest object.Deadline
	// count and sumSeconds describe the keys that have a deadline.
	sumSeconds int64
	count      uint32
	bits       uint8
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

// change notes a new deadline for the key at pos, in a table of size keys.
func (t *timetable) change(a *arena.Arena, pos table.Position, from, to object.Deadline, size int) {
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

// tighten corrects earliest, after a sweep.
func (t *timetable) tighten() {
	if t.count > 0 {
		t.earliest = slices.Min(t.due())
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
	if t.block != 0 {
		a.Free(t.block)
	}
	*t = timetable{}
}

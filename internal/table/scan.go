package table

import (
	"math"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

const (
	// nameReach is how much of an entry is prefetched. It covers a typical
	// name with a short payload, and never more than two cache lines.
	nameReach = 55
	// lookahead is the number of entries prefetched at once during a walk.
	lookahead = 32
)

// All yields every entry in order. The table must not change meanwhile.
func (t *Table) All(yield func(entry.Entry) bool) {
	if t.count > 0 {
		w := walker{table: t, slots: t.segmentAt(0).slots()}
		w.run(t.count, yield)
	}
}

// Scan visits the entries from position from on, until visit returns false
// and every entry at that same position has been visited too. It returns the
// position of the next entry, or End. The table must not change meanwhile.
//
// expect is a guess at the number of visits, and limits only prefetching.
func (t *Table) Scan(h Hasher, from Position, expect int, visit func(entry.Entry) bool) (next Position) {
	next = End
	if t.count == 0 || from >= End {
		return next
	}
	w := walker{table: t, index: t.indexOf(from)}
	seg := t.segmentAt(w.index)
	w.slots = seg.slots()[seg.seekPosition(h, from):]
	last := End
	w.run(expect, func(e entry.Entry) bool {
		if last == End {
			if !visit(e) {
				last = h.Position(e.Name())
			}
		} else if pos := h.Position(e.Name()); pos == last {
			visit(e)
		} else {
			next = pos
		}
		return next == End
	})
	return next
}

// Between visits the entries whose positions are from..to, and reads no other
// unless it is very near. The table must not change meanwhile.
func (t *Table) Between(h Hasher, from, to Position, visit func(entry.Entry)) {
	for t.count > 0 && from < to {
		i := t.indexOf(from)
		_, end := t.spanOf(i)
		seg, next := t.segmentAt(i), Position(end)<<(PositionBits-t.depth)
		w := walker{slots: seg.slots()}
		if to < next {
			w.slots = w.slots[:seg.seekPosition(h, to)]
		}
		w.slots, from = w.slots[seg.seekPosition(h, from):], next
		w.run(len(w.slots), func(e entry.Entry) bool {
			visit(e)
			return true
		})
	}
}

// First returns the position of the first entry, or End.
func (t *Table) First(h Hasher) Position {
	first := End
	t.Scan(h, 0, 0, func(e entry.Entry) bool {
		first = h.Position(e.Name())
		return false
	})
	return first
}

// A walker goes through a table, loading each batch of entries while the
// batch before it is being visited.
type walker struct {
	table *Table // Nil if it is to stop at the end of slots.
	index int    // A directory element of the current segment.
	slots []slot // What is left of that segment.
}

func (w *walker) run(expect int, visit func(entry.Entry) bool) {
	var buffers [2][lookahead]arena.Ref
	batch := w.fetch(buffers[0][:min(expect, lookahead-1)+1])
	for turn := 1; len(batch) > 0; turn ^= 1 {
		var coming []arena.Ref
		if expect -= len(batch); expect >= 0 {
			coming = w.fetch(buffers[turn][:])
		}
		for _, r := range batch {
			if !visit(entry.Entry(r)) {
				return
			}
		}
		if batch = coming; expect < 0 {
			batch, expect = w.fetch(buffers[turn][:]), math.MaxInt
		}
	}
}

// fetch fills batch with the next entries, and starts loading them.
func (w *walker) fetch(batch []arena.Ref) []arena.Ref {
	n := 0
	for {
		i := 0
		for ; i < len(w.slots) && n < len(batch); i++ {
			batch[n] = arena.Ref(w.slots[i].entry())
			if w.slots[i] != vacant {
				n++
			}
		}
		w.slots = w.slots[i:]
		if n == len(batch) || !w.nextSegment() {
			arena.Prefetch(batch[:n], nameReach)
			return batch[:n]
		}
	}
}

func (w *walker) nextSegment() bool {
	if w.table == nil {
		return false
	}
	_, end := w.table.spanOf(w.index)
	if end == 1<<w.table.depth {
		return false
	}
	w.index, w.slots = end, w.table.segmentAt(end).slots()
	return true
}

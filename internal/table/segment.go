package table

import (
	"math/bits"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

// A slot holds a fragment of an entry's position above the entry's address.
// Slots thus compare as their positions do, and a vacant one is the greatest.
type slot uint64

// A fragment is fragmentBits of a position; [windowOf] says which.
type fragment uint64

const (
	slotSize     = 8
	addressBits  = arena.RefBits
	fragmentBits = 64 - addressBits
	fragmentMask = 1<<fragmentBits - 1
	vacant       = ^slot(0)
)

func makeSlot(f fragment, e entry.Entry) slot { return slot(f)<<addressBits | slot(e) }

func slotAt(at arena.Ref) slot       { return *arena.At[slot](at) }
func (s slot) fragment() fragment    { return fragment(s >> addressBits) }
func (s slot) holds(f fragment) bool { return s.fragment() == f && s != vacant }
func (s slot) entry() entry.Entry    { return entry.Entry(s << fragmentBits >> fragmentBits) }

// windowOf returns how many leading bits of a position the fragments skip in
// a segment of the given depth. All its entries share the first depth bits,
// so the window follows the depth; but it moves only every fourth level,
// because moving it means reading and hashing every name.
func windowOf(depth uint8) uint8 { return depth &^ 3 }

// maxDepth is the last depth whose window lies within a position.
const maxDepth = PositionBits - fragmentBits + 3

// A segment holds the entries whose positions begin with the same depth bits.
//
// Invariant: slots in use are sorted by position, no slot between an entry and
// its home is vacant, and the last slot is vacant. A search therefore starts
// at the home and stops at the first slot that is not smaller.
type segment struct {
	blockLow  uint32
	blockHigh uint16
	spill     uint8 // Slots after the last home.
	depth     uint8
	homes     uint32
	// count is kept only in the first directory element of the segment.
	count uint32
}

const (
	segmentSize = 16
	// probeWidth slots can be read from any home.
	probeWidth = 8
	maxSpill   = 24
)

// buildSegment returns a segment with the given sorted slots and room for
// about a tenth more.
func buildSegment(a *arena.Arena, depth uint8, sorted []slot, atLeast int) segment {
	homes := max(len(sorted)*5/4+2, atLeast)
	for ; ; homes += homes/8 + 1 {
		seg := segment{depth: depth, spill: uint8(min(probeWidth+homes/16, maxSpill)), count: uint32(len(sorted))}
		size := arena.Fit((homes + int(seg.spill)) * slotSize)
		seg.homes = uint32(size/slotSize) - uint32(seg.spill)
		seg.setBlock(a.Alloc(size))
		if seg.spread(sorted) {
			return seg
		}
		a.Free(seg.block())
	}
}

// spread fills the segment from sorted, unless they would spill past its end.
func (seg *segment) spread(sorted []slot) bool {
	slots := seg.slots()
	slots[0] = vacant
	for done := 1; done < len(slots); done *= 2 {
		copy(slots[done:], slots[:done])
	}
	next := 0
	for _, s := range sorted {
		next = max(next, seg.homeOf(s.fragment()))
		if next >= len(slots)-1 {
			return false
		}
		slots[next] = s
		next++
	}
	return true
}

// squeeze moves the slots in use to the front and returns them. The segment
// is then good only for freeing.
func (seg *segment) squeeze() []slot {
	slots, n := seg.slots(), 0
	for _, s := range slots {
		slots[n] = s
		if s != vacant {
			n++
		}
	}
	return slots[:n]
}

func (seg *segment) block() arena.Ref {
	return arena.Ref(seg.blockHigh)<<32 | arena.Ref(seg.blockLow)
}

func (seg *segment) setBlock(r arena.Ref) { seg.blockLow, seg.blockHigh = uint32(r), uint16(r>>32) }

func (seg *segment) slots() []slot {
	return arena.SliceAt[slot](seg.block(), int(seg.homes)+int(seg.spill))
}

func (seg *segment) contains(at arena.Ref) bool {
	return at-seg.block() < (arena.Ref(seg.homes)+arena.Ref(seg.spill))*slotSize
}

func (seg *segment) full() bool   { return seg.count >= seg.homes-seg.homes/8 }
func (seg *segment) sparse() bool { return seg.count < seg.homes/4 }

// lopsided reports whether the entries crowd the end of the segment, as they do
// while it is being emptied in scan order. No smaller segment would hold them.
func (seg *segment) lopsided() bool {
	const window = 48
	if seg.homes < 2*window {
		return false
	}
	used := 0
	for _, s := range seg.slots()[seg.homes-window : seg.homes] {
		used += int(below(s, vacant))
	}
	return used > window/3
}

func (seg *segment) fragmentOf(pos Position) fragment { return fragmentAt(seg.depth, pos) }

func fragmentAt(depth uint8, pos Position) fragment {
	return fragment(pos>>((PositionBits-fragmentBits-windowOf(depth))&63)) & fragmentMask
}

// homeOf returns the first slot that may hold f.
func (seg *segment) homeOf(f fragment) int {
	unshared := f << (seg.depth & 3) & fragmentMask
	return int(uint64(unshared) * uint64(seg.homes) >> fragmentBits)
}

func (seg *segment) homeAddress(f fragment) arena.Ref {
	return seg.block() + arena.Ref(seg.homeOf(f))*slotSize
}

// seek returns the address of the first slot, from f's home on, that is not below f.
func (seg *segment) seek(f fragment) arena.Ref {
	target := slot(f) << addressBits
	at := probe(seg.homeAddress(f), target)
	for slotAt(at) < target {
		at += slotSize
	}
	return at
}

// probe returns the first of the probeWidth slots at home that is not below
// target, or else the last. Those that are below come first, so it can halve
// without branching; a loop would mispredict its exit every other time.
func probe(home arena.Ref, target slot) arena.Ref {
	slots := arena.At[[probeWidth]slot](home)
	i := 4 * below(slots[3], target)
	i += 2 * below(slots[(i+1)%probeWidth], target)
	i += below(slots[i%probeWidth], target)
	return home + arena.Ref(i)*slotSize
}

// below returns 1 if a < b, and otherwise 0.
func below(a, b slot) uint64 {
	_, borrow := bits.Sub64(uint64(a), uint64(b), 0)
	return borrow
}

// seekPosition returns the index of the first slot that is not below pos.
func (seg *segment) seekPosition(h Hasher, pos Position) int {
	f := seg.fragmentOf(pos)
	at := seg.seek(f)
	for slotAt(at).holds(f) && h.Position(slotAt(at).entry().Name()) < pos {
		at += slotSize
	}
	return seg.indexAt(at)
}

func (seg *segment) indexAt(at arena.Ref) int { return int(at-seg.block()) / slotSize }

// locate returns the address of the slot that holds e.
func (seg *segment) locate(pos Position, e entry.Entry) arena.Ref {
	at := seg.seek(seg.fragmentOf(pos))
	for ; slotAt(at).entry() != e; at += slotSize {
		if slotAt(at) == vacant {
			panic("table: entry is not at its position")
		}
	}
	return at
}

// insert adds e, unless the segment has no room, and says how far from its home.
func (seg *segment) insert(h Hasher, pos Position, e entry.Entry) (distance int, ok bool) {
	if seg.full() {
		return 0, false
	}
	f, at := seg.fragmentOf(pos), seg.seekPosition(h, pos)
	slots := seg.slots()[at:]
	gap := 0
	for slots[gap] != vacant {
		gap++
	}
	if gap == len(slots)-1 {
		return 0, false
	}
	copy(slots[1:], slots[:gap])
	slots[0] = makeSlot(f, e)
	seg.count++
	return at - seg.homeOf(f), true
}

// remove takes out e, and moves the entries it displaced back towards their homes.
func (seg *segment) remove(pos Position, e entry.Entry) {
	slots, i := seg.slots(), seg.indexAt(seg.locate(pos, e))
	for ; slots[i+1] != vacant && seg.homeOf(slots[i+1].fragment()) <= i; i++ {
		slots[i] = slots[i+1]
	}
	slots[i] = vacant
	seg.count--
}

package stream

import (
	"math"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

const (
	// MaxEntrySize is the most that an entry's fields and values may add up to.
	MaxEntrySize = 1 << 30
	maxNodeSize  = math.MaxInt32
)

// A node is a block: a nodeHeader, and then the node's bytes.
//
// Invariant: a node has a live entry.
type node arena.Ref

type nodeHeader struct {
	label
	used, room    uint32
	live, deleted uint32
	// weight is zero in a node that was loaded, until an entry asks to join it.
	weight uint32
	// last is the ID of the last entry, deleted or not.
	last ID
}

func (n node) header() *nodeHeader { return arena.At[nodeHeader](arena.Ref(n)) }
func (n node) id() ID              { return n.header().id() }
func (n node) open() Node          { return openNode(n.id(), n.bytes()) }

// bytes returns the node's bytes, with its room as their capacity.
func (n node) bytes() []byte {
	h := n.header()
	return (arena.Ref(n) + arena.Ref(arena.SizeOf[nodeHeader]())).Bytes(int(h.room))[:h.used]
}

// prefetch starts loading the node, or as much of it as a usual one has.
func (n node) prefetch() {
	const usualSize = 4 << 10
	arena.PrefetchRange(arena.Ref(n), min(arena.Ref(n).Size(), usualSize))
}

func allocNode(a *arena.Arena, h nodeHeader, room int) node {
	size := arena.Fit(arena.SizeOf[nodeHeader]() + room)
	n := node(a.Alloc(size))
	h.room = uint32(size - arena.SizeOf[nodeHeader]())
	*n.header() = h
	return n
}

func (s Stream) warnNode(n node) { s.warn(NodePart, nil, n.header().name[:]) }

func (s Stream) nodeAt(rank int) node { return node(s.nodes.At(rank)) }

// rankFor returns the rank of the last node that starts at or before id, or else 0.
func (s Stream) rankFor(id ID) int {
	if !id.Less(s.tail.id()) {
		return s.nodes.Len() - 1
	}
	after, _ := id.Next()
	return max(rankOf(&s.nodes, after)-1, 0)
}

func (s Stream) linkNode(n node) {
	s.nodes.Insert(s.Arena, n.id().Key(), entry.Entry(n))
	s.length += int(n.header().live)
	s.parts++
	s.findEnds()
}

func (s Stream) dropNode(n node) {
	s.warnNode(n)
	s.nodes.Remove(s.Arena, n.id().Key(), entry.Entry(n))
	s.length -= int(n.header().live)
	s.parts--
	s.Arena.Free(arena.Ref(n))
	s.findEnds()
}

func (s Stream) findEnds() {
	if s.head, s.tail = 0, 0; s.nodes.Len() > 0 {
		s.head, s.tail = s.nodeAt(0), node(newest(&s.nodes))
	}
}

// resizeTail moves the last node to a block with the given room.
func (s Stream) resizeTail(room int) {
	old := s.tail
	moved := allocNode(s.Arena, *old.header(), room)
	copy(moved.bytes(), old.bytes())
	s.replaceNode(old, moved)
}

// Add adds an entry, whose ID must be greater than LastID. Pairs are its fields
// and their values, and size is their total length.
func (s Stream) Add(id ID, pairs [][]byte, size int) {
	state := s.editState()
	if s.clearWayFor(id, s.tail); s.tail != 0 && s.admits(s.tail, size) {
		s.warnNode(s.tail)
	} else {
		s.startNode(id, pairs)
	}
	first, d := s.tail.id(), draftOf(s.tail.bytes(), pairs)
	h := s.tail.header()
	if need := int(h.used) + d.size(first, id); need > int(h.room) {
		s.resizeTail(need + int(h.used)/2)
		h = s.tail.header()
	}
	b := d.append(s.tail.bytes(), first, id)
	h.weight += uint32(entryWeight(first, id, b[len(b)-int(d.tag>>flagBits):], d.tag&ownNamesFlag == 0))
	h.used, h.last = uint32(len(b)), id
	h.live++
	s.length++
	state.Last = id
	state.Added++
	s.MarkChanged()
}

// admits reports whether a node takes another entry, of the given size.
func (s Stream) admits(n node, size int) bool {
	h := n.header()
	if h.weight == 0 {
		h.weight = uint32(nodeWeight(n.open()))
	}
	most, entries := s.Limits.StreamNodeBytes, s.Limits.StreamNodeEntries
	if most == 0 || most > MaxEntrySize {
		most = MaxEntrySize
	}
	weight := int(h.weight) + intWeight(int64(h.live)) + intWeight(int64(h.deleted))
	return weight+size < most && (entries == 0 || int(h.live+h.deleted) < entries)
}

// startNode adds a node, which the caller must give an entry at once.
func (s Stream) startNode(id ID, pairs [][]byte) {
	const mostGuessed = 16 << 10
	h, room := nodeHeader{label: labelOf(id)}, textsSize(pairs, 1)+maxEntryHead
	if s.Guard != nil {
		name := id.Bytes()
		s.warn(NodePart, nil, name[:])
	}
	if s.tail != 0 {
		// The new node is likely to grow as long as the last did.
		full := s.tail.header()
		used := int(full.used)
		if room = max(room, min(used+used/32, mostGuessed)); int(full.room) > used+used/8+maxEntryHead {
			s.resizeTail(used)
		}
	}
	n := allocNode(s.Arena, h, room)
	b := AppendNames(n.bytes(), pairs)
	names, _ := cutText(b)
	n.header().used, n.header().weight = uint32(len(b)), uint32(namesWeight(names))
	s.linkNode(n)
}

// erase deletes a live entry of n, and reports whether n is gone with it. The
// guard must have been warned of n.
func (s Stream) erase(n node, e *Entry) (gone bool) {
	s.MarkChanged()
	h := n.header()
	if h.live == 1 {
		s.dropNode(n)
		return true
	}
	*e.tag |= deletedFlag
	h.live--
	h.deleted++
	s.length--
	return false
}

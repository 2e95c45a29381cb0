package stream

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/ordered"
)

// Footprint returns the bytes in the blocks that a value owns.
func Footprint(value []byte, _ int) int {
	h := headerOf(value)
	size := weigh(&h.nodes, nil) + weigh(&h.groups, func(e entry.Entry) int { return payload[group](e).footprint() })
	if h.receipts != 0 {
		b := arena.At[receiptBook](h.receipts)
		size += h.receipts.Size() + b.byID.Footprint() + weigh(&b.byName, nil) +
			weigh(&b.producers, func(e entry.Entry) int { return payload[ordered.Tree](e).Footprint() })
	}
	return size
}

func (g *group) footprint() int {
	return g.queue.Footprint() + weigh(&g.pending, nil) +
		weigh(&g.consumers, func(e entry.Entry) int { return payload[consumer](e).pending.Footprint() })
}

// weigh returns the bytes in a tree, its entries, and whatever each of those owns.
func weigh(t *ordered.Tree, owned func(entry.Entry) int) int {
	size := t.Footprint()
	t.Walk(0, t.Len(), false, func(e entry.Entry) bool {
		if size += arena.Ref(e).Size(); owned != nil {
			size += owned(e)
		}
		return true
	})
	return size
}

// Compact moves a stream's nodes out of condemned slabs, with about the work of
// moving n small blocks. It starts at a cursor, which is zero at first, and
// returns the next, or zero at the end. The stream may change between calls.
func Compact(o *object.Object, cursor uint64, n int) uint64 {
	s := Of(o, nil)
	from, to := int(cursor), min(int(cursor)+n/8+1, s.nodes.Len())
	for rank := from; rank < to; rank++ {
		if old := s.nodeAt(rank); arena.Ref(old).Condemned() {
			s.replaceNode(old, node(s.Arena.Refuge(arena.Ref(old))))
		}
	}
	if s.nodes.Compact(s.Arena, from, to); to == s.nodes.Len() {
		return 0
	}
	return uint64(to)
}

// replaceNode puts moved in the place of old, and frees that.
func (s Stream) replaceNode(old, moved node) {
	s.nodes.Replace(old.id().Key(), entry.Entry(old), entry.Entry(moved))
	s.Arena.Free(arena.Ref(old))
	s.findEnds()
}

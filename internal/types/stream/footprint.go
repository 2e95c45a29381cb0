package stream

import (
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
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

package dict

import (
	"slices"
	"sort"

	"github.com/riffledb/riffle/internal/entry"
	"github.com/riffledb/riffle/internal/ordered"
)

// A Ranking reads entries by their ranks in an order, until they next change.
type Ranking struct {
	order ordered.Order
	// The entries are in index if there is one, else in sorted if that is not
	// nil, and else in packed.
	index  *index
	sorted []entry.Entry
	packed Dict
}

// Ranking returns the entries in an order for which [Dict.Prepare] has just
// reported that it is ready. If the order has stored keys, it must be the one
// that the owner packs entries in.
func (d Dict) Ranking(order ordered.Order) Ranking {
	if !d.IsPacked() {
		if x := linkedOf(d.Value()).indexBy(order); x != nil {
			return Ranking{order: order, index: x}
		}
	} else if order.KeysAreStored() {
		return Ranking{order: order, packed: d}
	}
	return Sort(slices.AppendSeq(make([]entry.Entry, 0, d.Len()), d.All), order)
}

// Sort returns a ranking of entries, which must not be nil, and which it reorders.
func Sort(entries []entry.Entry, order ordered.Order) Ranking {
	slices.SortFunc(entries, func(a, b entry.Entry) int { return order.Compare(a, order.StoredKey(b), b.Name()) })
	return Ranking{order: order, sorted: entries}
}

// Len returns the number of entries.
func (r *Ranking) Len() int {
	switch {
	case r.index != nil:
		return r.index.tree.Len()
	case r.sorted != nil:
		return len(r.sorted)
	}
	return r.packed.Len()
}

// At returns the entry with the given rank, which must be below Len.
func (r *Ranking) At(rank int) entry.Entry {
	switch {
	case r.index != nil:
		return r.index.tree.At(rank)
	case r.sorted != nil:
		return r.sorted[rank]
	}
	return r.packed.At(rank)
}

// Rank returns the number of entries before the place of one with the given
// stored key and name. If through is set, it counts an entry at that place too.
func (r *Ranking) Rank(storedKey uint64, name []byte, through bool) (rank int) {
	if x := r.index; x != nil {
		rank = x.tree.Rank(x.keyFor(storedKey, name), name)
	} else {
		rank = sort.Search(r.Len(), func(i int) bool { return r.order.Compare(r.At(i), storedKey, name) >= 0 })
	}
	if through && rank < r.Len() && r.order.Compare(r.At(rank), storedKey, name) == 0 {
		rank++
	}
	return rank
}

// Fetch fills batch with the entries from a rank on, and starts loading them.
func (r *Ranking) Fetch(rank int, batch []entry.Entry) {
	if r.index == nil {
		for i := range batch {
			batch[i] = r.At(rank + i)
		}
		return
	}
	batch = batch[:0:len(batch)]
	r.index.tree.Walk(rank, rank+cap(batch), false, func(e entry.Entry) bool {
		batch = append(batch, e)
		return true
	})
}

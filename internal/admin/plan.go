package admin

import (
	"fmt"
	"slices"

	"github.com/riffledb/riffle/internal/slot"
)

// A holding is a shard's slots.
type holding struct {
	shard string
	slots *slot.Set
	// leaving means that it is to end with none.
	leaving bool
}

type move struct {
	slot.Range
	from, to string
}

func (m move) String() string {
	return fmt.Sprintf("slots %d-%d from shard %s to %s", m.First, m.Last, short(m.from), short(m.to))
}

// plan returns moves that leave the shards that stay within one slot of each
// other. No plan moves fewer: a shard only gives or only takes, and the odd
// slots stay with those that have the most.
func plan(holdings []holding) (moves []move) {
	holdings = slices.Clone(holdings)
	slices.SortStableFunc(holdings, func(a, b holding) int { return b.slots.Len() - a.slots.Len() })
	total, staying := 0, 0
	for _, h := range holdings {
		total += h.slots.Len()
		if !h.leaving {
			staying++
		}
	}
	var spare []move
	need := make([]int, len(holdings))
	for i, h := range holdings {
		due := 0
		if !h.leaving {
			due = (total + staying - 1) / staying
			total, staying = total-due, staying-1
		}
		need[i] = due - h.slots.Len()
		for _, r := range highest(h.slots, -need[i]) {
			spare = append(spare, move{Range: r, from: h.shard})
		}
	}
	for i, h := range holdings {
		for need[i] > 0 {
			m := spare[0]
			if m.Len() > need[i] {
				m.Last = m.First + slot.Slot(need[i]) - 1
				spare[0].First = m.Last + 1
			} else {
				spare = spare[1:]
			}
			m.to = h.shard
			moves, need[i] = append(moves, m), need[i]-m.Len()
		}
	}
	return moves
}

// highest returns the last n slots of set.
func highest(set *slot.Set, n int) (ranges []slot.Range) {
	for _, r := range slices.Backward(slices.Collect(set.Ranges())) {
		if n <= 0 {
			break
		}
		if r.Len() > n {
			r.First = r.Last - slot.Slot(n) + 1
		}
		ranges, n = append(ranges, r), n-r.Len()
	}
	return ranges
}

package admin

import (
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/slot"
)

func TestPlanBalancesWithTheFewestMoves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		holdings := make([]holding, rapid.IntRange(1, 9).Draw(t, "shards"))
		for i := range holdings {
			holdings[i] = holding{strconv.Itoa(i), new(slot.Set), i > 0 && rapid.IntRange(0, 4).Draw(t, "leaving") == 0}
		}
		for first := 0; first < slot.Count; {
			last := min(first+rapid.IntRange(0, 6000).Draw(t, "run"), slot.Count-1)
			rapid.SampledFrom(holdings).Draw(t, "owner").slots.Add(slot.Range{First: slot.Slot(first), Last: slot.Slot(last)})
			first = last + 1
		}

		// The most that can stay put is an even share on each shard, and one odd slot on some.
		staying := slices.DeleteFunc(slices.Clone(holdings), func(h holding) bool { return h.leaving })
		share, odd, kept := slot.Count/len(staying), slot.Count%len(staying), 0
		for _, h := range staying {
			if kept += min(h.slots.Len(), share); h.slots.Len() > share && odd > 0 {
				kept, odd = kept+1, odd-1
			}
		}

		moved := 0
		for _, m := range plan(holdings) {
			from, _ := strconv.Atoi(m.from)
			to, _ := strconv.Atoi(m.to)
			before := holdings[from].slots.Len()
			if holdings[from].slots.Remove(m.Range); holdings[from].slots.Len() != before-m.Len() {
				t.Fatalf("%v takes slots that its source lacks", m)
			}
			holdings[to].slots.Add(m.Range)
			moved += m.Len()
		}
		if moved != slot.Count-kept {
			t.Errorf("moved %d slots, not %d", moved, slot.Count-kept)
		}
		for _, h := range holdings {
			if n := h.slots.Len(); h.leaving && n != 0 || !h.leaving && n != share && n != share+1 {
				t.Errorf("shard %s ends with %d slots", h.shard, n)
			}
		}
		if again := plan(holdings); again != nil {
			t.Errorf("a second plan has %v", again)
		}
	})
}

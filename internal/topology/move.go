package topology

import (
	"cmp"
	"slices"

	"github.com/riffledb/riffle/internal/slot"
)

// A Departure is a shard's intent to hand some of its slots to another.
type Departure struct {
	slot.Range
	To string `json:"to"`
	// Moved counts the keys of the slots that have changed hands so far.
	Moved int    `json:"moved"`
	Fence *Fence `json:"fence,omitempty"`
}

// A Fence marks slots that a shard has stopped serving, since the other may have claimed them.
type Fence struct {
	slot.Range
	// Attempt names the copy that the other shard may claim.
	Attempt string `json:"attempt"`
}

// A MoveProgress describes the move that a shard is making.
type MoveProgress struct {
	Moving bool       `json:"moving"`
	Slots  slot.Range `json:"slots"`
	To     string     `json:"to,omitempty"`
	// Done and Total count keys. Both may fall, as keys go or a copy starts again.
	Done  int `json:"done"`
	Total int `json:"total"`
	// Failure is why the last move was given up, if it was.
	Failure string `json:"failure,omitempty"`
}

// Fence returns the fence of the member's own shard, or nil.
func (v *View) Fence() *Fence {
	if v.Home == nil || v.Home.Leaving == nil {
		return nil
	}
	return v.Home.Leaving.Fence
}

// Fenced reports whether the member's own shard has stopped serving s.
func (v *View) Fenced(s slot.Slot) bool {
	f := v.Fence()
	return f != nil && f.Has(s)
}

// NextEpoch returns an epoch that outranks every claim in m.
func (m *Map) NextEpoch() (epoch uint64) {
	for _, shard := range m.Shards {
		for _, c := range shard.Claims {
			epoch = max(epoch, c.Epoch)
		}
	}
	return epoch + 1
}

// FirstWithin returns the first run of the slots in r that the shard claims.
func (s *Shard) FirstWithin(r slot.Range) (run slot.Range, found bool) {
	var claimed slot.Set
	for _, c := range s.Claims {
		claimed.Add(slot.Range{First: max(c.First, r.First), Last: min(c.Last, r.Last)})
	}
	for run := range claimed.Ranges() {
		return run, true
	}
	return run, false
}

// Claim adds slots that the shard has none of. Neighbouring claims become one,
// unless there is a fence: no epoch may rise behind that.
func (s *Shard) Claim(c Claim) {
	if s.Leaving == nil || s.Leaving.Fence == nil {
		s.Claims = slices.DeleteFunc(s.Claims, func(old Claim) bool {
			adjoins := old.Last+1 == c.First || c.Last+1 == old.First
			if adjoins {
				c = Claim{slot.Range{First: min(old.First, c.First), Last: max(old.Last, c.Last)}, max(old.Epoch, c.Epoch)}
			}
			return adjoins
		})
	}
	s.Claims = append(s.Claims, c)
	slices.SortFunc(s.Claims, func(a, b Claim) int { return cmp.Compare(a.First, b.First) })
}

// Release gives up the slots of r.
func (s *Shard) Release(r slot.Range) {
	var kept []Claim
	for _, c := range s.Claims {
		if c.First < r.First {
			kept = append(kept, Claim{slot.Range{First: c.First, Last: min(c.Last, r.First-1)}, c.Epoch})
		}
		if c.Last > r.Last {
			kept = append(kept, Claim{slot.Range{First: max(c.First, r.Last+1), Last: c.Last}, c.Epoch})
		}
	}
	s.Claims = kept
}

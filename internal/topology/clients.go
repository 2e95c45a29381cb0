package topology

import (
	"slices"

	"github.com/riffledb/riffle/internal/slot"
)

// Undivided reports whether Home is the only shard, and so one command may use any keys.
func (v *View) Undivided() bool {
	if v.Home == nil {
		return false
	}
	for i := range v.Shards {
		if shard := &v.Shards[i]; shard != v.Home && !shard.Retired {
			return false
		}
	}
	owned := 0
	for _, claim := range v.Home.Claims {
		owned += claim.Len()
	}
	return owned == slot.Count
}

// Serves reports whether s is Home's, and not behind its fence.
func (v *View) Serves(s slot.Slot) bool { return v.Home != nil && v.Owner(s) == v.Home && !v.Fenced(s) }

// Primary returns the member that clients of shard should be sent to, or nil
// if there is none just now.
func (v *View) Primary(shard *Shard) *Member {
	if shard == v.Home && v.Leading {
		return &v.Self
	}
	if leader := v.Leader(shard); leader != nil && leader.ID != v.Self.ID && v.Sightings[leader.ID].Reachable {
		return leader
	}
	return nil
}

// PrimaryFirst returns the members of shard, which must have some, with its
// primary first. Clients need one even during an election, so a member that can
// be reached then stands in: it holds their requests, and redirects them after.
func (v *View) PrimaryFirst(shard *Shard) []Member {
	members := slices.Clone(shard.Members)
	first := slices.IndexFunc(members, func(m Member) bool { return v.Reaches(m.ID) })
	if primary := v.Primary(shard); primary != nil {
		first = slices.IndexFunc(members, func(m Member) bool { return m.ID == primary.ID })
	}
	if first > 0 {
		members[0], members[first] = members[first], members[0]
	}
	return members
}

// Reaches reports whether the member with the given ID is this one, or in touch with it.
func (v *View) Reaches(id string) bool { return id == v.Self.ID || v.Sightings[id].Reachable }

// OwnerIndex returns the place of [View.Owner] among the shards, or -1.
func (v *View) OwnerIndex(s slot.Slot) int { return int(v.owners[s]) - 1 }

// RunFrom returns the slots from first on that have its owner, up to the next that has another.
func (v *View) RunFrom(first slot.Slot) slot.Range {
	last := first
	for last+1 < slot.Count && v.owners[last+1] == v.owners[first] {
		last++
	}
	return slot.Range{First: first, Last: last}
}

// SlotsByShard returns the slots of each of the shards, in order.
func (v *View) SlotsByShard() [][]slot.Range {
	slots := make([][]slot.Range, len(v.Shards))
	for next := slot.Slot(0); next < slot.Count; {
		run := v.RunFrom(next)
		if i := v.OwnerIndex(next); i >= 0 {
			slots[i] = append(slots[i], run)
		}
		next = run.Last + 1
	}
	return slots
}

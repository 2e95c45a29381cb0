package topology

import "github.com/riffledb/riffle/internal/slot"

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
		owned += int(claim.Last-claim.First) + 1
	}
	return owned == slot.Count
}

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

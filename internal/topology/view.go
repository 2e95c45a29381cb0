package topology

import "github.com/riffledb/riffle/internal/slot"

// A View is what one member knows at one moment. It is never changed.
type View struct {
	Map
	Self Member
	// Home is the member's own shard, or nil if it has yet to join one.
	Home *Shard
	// Leading means that the member may run writes for Home.
	Leading bool
	// Sightings has the latest news of each member, by ID. It is in no log.
	Sightings map[string]Sighting

	owners [slot.Count]uint16 // One more than an index of Shards.
}

// A Sighting is what a member last said of itself.
type Sighting struct {
	Reachable bool   `json:"reachable"`
	Leads     bool   `json:"leads"`
	Term      uint64 `json:"term"`
	Applied   uint64 `json:"applied"`
}

// NewView returns the view of self, a member of the shard whose ID is home.
func NewView(m Map, self Member, home string, leading bool, sightings map[string]Sighting) *View {
	v := &View{Map: m, Self: self, Home: m.Shard(home), Leading: leading, Sightings: sightings}
	var epochs [slot.Count]uint64
	for i, shard := range m.Shards {
		for _, claim := range shard.Claims {
			for s := claim.First; s <= claim.Last; s++ {
				if v.owners[s] == 0 || claim.Epoch > epochs[s] {
					v.owners[s], epochs[s] = uint16(i+1), claim.Epoch
				}
			}
		}
	}
	return v
}

// Owner returns the shard that serves s, or nil if none is known to.
func (v *View) Owner(s slot.Slot) *Shard {
	if i := v.owners[s]; i > 0 {
		return &v.Shards[i-1]
	}
	return nil
}

// Leader returns the member of shard that was seen leading in the latest term, or nil.
func (v *View) Leader(shard *Shard) (leader *Member) {
	for i, m := range shard.Members {
		if seen := v.Sightings[m.ID]; seen.Leads && (leader == nil || seen.Term > v.Sightings[leader.ID].Term) {
			leader = &shard.Members[i]
		}
	}
	return leader
}

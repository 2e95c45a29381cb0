package topology

// A Report is a member's account of itself and its cluster, for the tools that manage one.
type Report struct {
	Self Member `json:"self"`
	// Home is the ID of its shard, if it has joined one.
	Home    string `json:"home,omitempty"`
	Leading bool   `json:"leading"`
	// Map holds nothing that has yet to commit.
	Map       Map                 `json:"map"`
	Sightings map[string]Sighting `json:"sightings"`
	// Committed is the length of the shard's log, as far as the member knows.
	Committed uint64 `json:"committed"`
	// Matched is from a leader: how much of the log each member of its Raft group
	// has, by peer address. That includes any that is joining or leaving.
	Matched map[string]uint64 `json:"matched,omitempty"`
	// Steady is from a leader: the row and the Raft group have the same members.
	Steady bool `json:"steady"`
	// Move is that of the slots which are leaving the shard.
	Move MoveProgress `json:"move"`
}

// View returns the report as a view.
func (r *Report) View() *View { return NewView(r.Map, r.Self, r.Home, r.Leading, r.Sightings) }

// Package topology describes a cluster: its shards, their members, and who owns
// each slot.
//
// Every shard keeps a whole [Map] in its Raft log, but is the authority only on
// its own row. It serves a slot because that row says so; the other rows are
// copies, good for redirecting clients. So no shard needs another in order to
// serve, and a stale copy costs a client one more hop.
package topology

import (
	"slices"

	"github.com/riffledb/riffle/internal/slot"
)

// A Map is the replicated description of a cluster.
type Map struct {
	// Cluster tells this cluster from every other.
	Cluster string `json:"cluster"`
	// Name is what Sentinel clients ask for.
	Name string `json:"name"`
	// Secret is that of the hash, the same on every shard so that cursors are too.
	Secret uint64  `json:"secret,string"`
	Shards []Shard `json:"shards"`
}

// A Shard is one Raft group's row of the map.
type Shard struct {
	ID string `json:"id"`
	// Version rises with each change. Only the shard itself makes one.
	Version uint64   `json:"version"`
	Members []Member `json:"members"`
	Claims  []Claim  `json:"claims"`
	// Retired marks a shard that has left. Its row stays, to outrank older copies.
	Retired bool `json:"retired,omitempty"`
	// Leaving is the move of slots that the shard is making, if any.
	Leaving *Departure `json:"leaving,omitempty"`
	// Received has, by the ID of each shard that it took slots from, the last attempt that it claimed.
	Received map[string]string `json:"received,omitempty"`
}

// A Claim is a shard's ownership of slots. Of two that overlap, the later epoch holds.
type Claim struct {
	slot.Range
	Epoch uint64 `json:"epoch"`
}

// A Member is one process.
type Member struct {
	// ID is 40 hexadecimal digits, as Redis's clients expect.
	ID string `json:"id"`
	// Host and Port are for clients, and Peer is the address for other members.
	Host string `json:"host"`
	Port int    `json:"port"`
	Peer string `json:"peer"`
}

// Shard returns the row with the given ID, or nil.
func (m *Map) Shard(id string) *Shard {
	if i := slices.IndexFunc(m.Shards, func(s Shard) bool { return s.ID == id }); i >= 0 {
		return &m.Shards[i]
	}
	return nil
}

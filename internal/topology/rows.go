package topology

import (
	"errors"
	"net"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/slot"
)

// DefaultName is the name of a cluster that was given none: the usual one among Sentinel's users.
const DefaultName = "mymaster"

// ErrNotLeader means that only the shard's leader can do what was asked, or
// that this member stopped leading before it knew the outcome.
var ErrNotLeader = errors.New("this member does not lead its shard")

// A Founding describes a new shard.
type Founding struct {
	// Seed is the peer address of any member of the cluster. Without one, the shard starts a new cluster.
	Seed string
	// Name is that of a new cluster, for Sentinel clients.
	Name string
	// Slots must never have had an owner. Any others get to a shard by a move.
	Slots []slot.Range
}

// Merge takes those of rows that m lacks, or has an older version of.
func (m *Map) Merge(rows []Shard) {
	for _, row := range rows {
		if old := m.Shard(row.ID); old == nil {
			m.Shards = append(m.Shards, row)
		} else if row.Version > old.Version {
			*old = row
		}
	}
}

// Valid reports whether a row from elsewhere is fit for a [View].
func (s *Shard) Valid() bool {
	return !slices.ContainsFunc(s.Claims, func(c Claim) bool { return c.First > c.Last || c.Last >= slot.Count })
}

// Member returns the member with the given ID, or nil.
func (s *Shard) Member(id string) *Member {
	if i := slices.IndexFunc(s.Members, func(m Member) bool { return m.ID == id }); i >= 0 {
		return &s.Members[i]
	}
	return nil
}

// Address returns the host and port for clients.
func (m Member) Address() string { return net.JoinHostPort(m.Host, strconv.Itoa(m.Port)) }

package topology

import (
	"net"
	"slices"
	"strconv"

	"github.com/riffledb/riffle/internal/slot"
)

// DefaultName is the name of a cluster that was given none: the usual one among Sentinel's users.
const DefaultName = "mymaster"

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

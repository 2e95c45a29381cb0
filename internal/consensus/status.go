package consensus

import (
	"math"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/tracker"
)

// Status is a member's view of its group.
type Status struct {
	Blank     bool   // It belongs to no group.
	Leader    uint64 // 0 if none is known.
	Term      uint64
	Committed uint64
	Applied   uint64
	Members   []MemberStatus

	Compacting    bool
	SnapshotIndex uint64
	SnapshotSize  int64
	LogSize       int64
	DiskError     error // Why the log cannot be written at present.
}

// MemberStatus is what is known of one member. Only the leader knows more than its place.
type MemberStatus struct {
	Member
	Match      uint64 // It has synced the log up to here.
	Reachable  bool
	CatchingUp bool // It is being sent a snapshot or old entries.
}

// Status never waits for the disk, the network or the machine.
func (g *Group) Status() Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	status := Status{
		Blank:         g.blank(),
		Leader:        g.leader,
		Term:          g.term(),
		Committed:     g.committed(),
		Applied:       g.applier.applied,
		Compacting:    len(g.compacting) > 0,
		SnapshotIndex: g.log.snapshot.Index,
		SnapshotSize:  g.log.snapshot.size,
		LogSize:       g.disk.journal.Stats().Size,
		DiskError:     g.disk.journal.Err(),
	}
	if g.reign != nil {
		status.Applied = status.Committed
	}
	matches := g.matches()
	for _, s := range g.log.roster().Seats {
		member := MemberStatus{Member: s.Member}
		if g.leader == g.options.ID {
			member.Match, member.CatchingUp = matches[s.ID], g.streams[s.ID]
			member.Reachable = s.ID == g.options.ID || g.links[s.ID].answers()
		}
		status.Members = append(status.Members, member)
	}
	return status
}

// matches returns how far each member is known to have the log. The caller holds mu.
func (g *Group) matches() map[uint64]uint64 {
	matches := map[uint64]uint64{}
	g.raft.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) { matches[id] = p.Match })
	return matches
}

// slowestMatch returns the lowest match of the members that answer this one.
func (g *Group) slowestMatch() uint64 {
	slowest := uint64(math.MaxUint64)
	for id, match := range g.matches() {
		if g.links[id].answers() {
			slowest = min(slowest, match)
		}
	}
	return slowest
}

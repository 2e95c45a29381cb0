package consensus

import (
	"errors"
	"time"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/riffledb/riffle/internal/vfs"
)

// news is what the callbacks are to be told once mu is released.
type news struct {
	advanced, changed bool
	fatal             error
}

// do runs change with mu held, and then sets in motion whatever follows from it.
func (g *Group) do(change func()) {
	g.mu.Lock()
	change()
	g.drain()
	told := g.news
	g.news = news{}
	if g.waiters != nil {
		close(g.waiters)
		g.waiters = nil
	}
	g.mu.Unlock()

	if told.advanced {
		g.options.Machine.Advanced()
	}
	if told.changed && g.options.OnChange != nil {
		g.options.OnChange()
	}
	if told.fatal != nil {
		g.options.Log.Error("this member cannot go on", "cause", told.fatal)
		if g.options.OnFatal != nil {
			g.options.OnFatal(told.fatal)
		}
	}
}

// drain takes what Raft has ready. The caller holds mu.
func (g *Group) drain() {
	if g.ctx.Err() != nil {
		g.endReign()
		return
	}
	if !g.raft.HasReady() {
		return
	}
	ready := g.raft.Ready()
	if ready.SoftState != nil && ready.Lead != g.leader {
		g.leader, g.news.changed = ready.Lead, true
	}
	if ready.Snapshot != nil {
		g.restored = ready.Snapshot.GetMetadata().GetIndex()
		g.last = g.restored
	}
	if n := len(ready.Entries); n > 0 {
		g.last = ready.Entries[n-1].GetIndex()
	}
	// First, so that a reign has ended before a vote for its successor can leave.
	if g.reign != nil {
		g.reviewReign(&ready)
	}
	for _, m := range ready.Messages {
		if raft.IsLocalMsgTarget(m.GetTo()) {
			g.unwritten.Add(sizeOfWrite(m))
			g.submit(job{message: m})
		} else {
			g.send(m)
		}
	}
}

// leadsIn reports whether Raft leads in term. The caller holds mu.
func (g *Group) leadsIn(term uint64) bool {
	status := g.raft.BasicStatus()
	return status.RaftState == raft.StateLeader && status.GetTerm() == term
}

func (g *Group) term() uint64      { return g.raft.BasicStatus().GetTerm() }
func (g *Group) committed() uint64 { return g.raft.BasicStatus().GetCommit() }

// receive steps Raft with a message from another member. The caller holds mu.
func (g *Group) receive(m *pb.Message) {
	// Each answer but a heartbeat's waits for the disk, which may be full for days.
	if g.ctx.Err() != nil || m.GetType() != pb.MsgHeartbeat && !raft.IsResponseMsg(m.GetType()) && g.jobs.len() > maxJobs {
		return
	}
	if g.contradicts(m) {
		g.giveUp(errContradicted)
		return
	}
	if l := g.links[m.GetFrom()]; l != nil && raft.IsResponseMsg(m.GetType()) {
		l.answered()
	}
	if m.GetType() == pb.MsgHeartbeat {
		g.loneliness = 0
	}
	if m.GetType() == pb.MsgVoteResp {
		g.countOnceSynced(m)
		return
	}
	_ = g.raft.Step(m) // It refuses answers from members that it no longer knows.
}

// countOnceSynced has a vote wait behind the candidate's own. Raft would let it win
// by the others' votes alone, and send entries of a term that is not yet on its disk.
// After a crash it could win that term again, and send others under the same numbers.
func (g *Group) countOnceSynced(vote *pb.Message) {
	g.submit(job{message: &pb.Message{Type: pb.MsgStorageAppend.Enum(), Responses: []*pb.Message{vote}}})
}

var errContradicted = errors.New("this member's log lacks entries that it must have: its files were put back " +
	"from a copy, or its disk lost what it had synced; replace it with a member that has an empty directory")

// contradicts reports whether m shows that the log has lost its end, on which Raft would panic.
func (g *Group) contradicts(m *pb.Message) bool {
	switch m.GetType() {
	case pb.MsgHeartbeat:
		return m.GetCommit() > g.last && m.GetTerm() >= g.term()
	case pb.MsgAppResp:
		return m.GetIndex() > g.last && !m.GetReject() && g.leadsIn(m.GetTerm())
	}
	return false
}

func (g *Group) tickPeriod() time.Duration { return g.options.ElectionTimeout / electionTicks }

// runClock ticks Raft. A ticker drops what a paused process missed, so waking up starts no election.
func (g *Group) runClock() {
	ticker := time.NewTicker(g.tickPeriod())
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			g.do(g.tick)
		case <-g.ctx.Done():
			return
		}
	}
}

func (g *Group) tick() {
	// A candidate's clock waits for its disk. If syncs took longer than the
	// timeout, each election would otherwise be given up before its votes counted.
	if status := g.raft.BasicStatus(); status.RaftState != raft.StateCandidate || status.GetTerm() == g.log.syncedTerm {
		g.raft.Tick()
	}
	if g.reign != nil {
		g.reign.Flush()
	}
	if g.leader == g.options.ID && vfs.IsFull(g.disk.journal.Err()) {
		g.full.Send()
	}
	g.tickLinks()
	g.compactIfDue()
}

// rosterChanged acts on a new list of members. The caller holds mu.
func (g *Group) rosterChanged() {
	g.news.changed = true
	g.relink()
	alone := g.log.roster().soleVoter(g.options.ID)
	if g.reign != nil {
		g.reign.setAlone(alone)
		g.passRounds(g.committed())
	}
	if alone && g.raft.BasicStatus().RaftState == raft.StateFollower {
		_ = g.raft.Campaign() // Should it not start, the clock starts another.
	}
}

package consensus

import (
	"slices"

	"go.etcd.io/raft/v3"

	"github.com/riffledb/riffle/internal/await"
)

// The first byte of a normal entry.
const (
	lastPiece = iota
	morePieces
)

// A flight is a round that has been proposed and has not passed.
type flight struct {
	round uint64
	index uint64 // Of its last entry, or 0 if it is a ReadIndex.
	size  int
}

// beginReign starts a reign whose machine has applied the log up to index. The caller holds mu.
func (g *Group) beginReign(index uint64) *Reign {
	r := &Reign{
		open:  round{number: 1, data: newRoundBuffer()},
		alone: g.log.roster().soleVoter(g.options.ID),
		g:     g,
		term:  g.term(),
		wake:  await.NewSignal(),
		index: index,
	}
	g.reign, g.lastChange = r, g.last // After a failed transfer, a change of the last reign may be pending.
	g.spawn(func() { g.runRounds(r) })
	return r
}

// endReign ends the reign, if there is one. The caller holds mu.
func (g *Group) endReign() {
	r := g.reign
	if r == nil {
		return
	}
	r.setAlone(false)
	r.ended.Store(true)
	r.wake.Send()
	g.reign, g.news.advanced = nil, true
	g.applier.wake.Send()
}

// runRounds proposes a reign's rounds as they come due.
func (g *Group) runRounds(r *Reign) {
	for r.wake.Wait(g.ctx) && !r.Ended() {
		for next, ok := r.next(nil); ok; next, ok = r.next(next.data) {
			if next.size == 0 && next.place == nil {
				g.do(func() { g.proposeRead(r, next) })
			} else {
				g.proposeWrite(r, next)
			}
		}
	}
}

func (g *Group) proposeRead(r *Reign, next round) {
	if g.reign == r {
		r.flights = append(r.flights, flight{round: next.number})
		g.raft.ReadIndex(le.AppendUint64(nil, next.number))
	}
}

// proposeWrite logs a round, no faster than its pieces commit.
func (g *Group) proposeWrite(r *Reign, next round) {
	for i, piece := range next.pieces {
		g.do(func() { g.propose(r, piece) })
		next.pieces[i] = nil
		if g.await(g.ctx, func() bool { return g.reign != r || g.last-g.committed() < window/pieceSize }) != nil {
			return
		}
	}
	g.do(func() {
		if !g.propose(r, next.data) {
			return
		}
		r.flights = append(r.flights, flight{round: next.number, index: g.last, size: next.size})
		if next.place != nil {
			*next.place = g.last
		}
	})
}

// propose appends an entry at g.last, unless r has ended. The caller holds mu.
func (g *Group) propose(r *Reign, data []byte) bool {
	if g.reign != r {
		return false
	}
	if err := g.raft.Propose(data); err != nil {
		// Raft refuses only when it does not lead or is handing over.
		panic("a proposal was dropped during a reign: " + err.Error())
	}
	g.drain()
	return g.reign == r
}

// reviewReign ends the reign, or passes rounds, as ready warrants. The caller holds mu.
func (g *Group) reviewReign(ready *raft.Ready) {
	r, status := g.reign, g.raft.BasicStatus()
	if status.RaftState != raft.StateLeader || status.GetTerm() != r.term {
		g.endReign()
		return
	}
	for _, read := range ready.ReadStates {
		r.confirmed = max(r.confirmed, le.Uint64(read.RequestCtx))
	}
	g.passRounds(status.GetCommit())
}

// passRounds lets pass what can. A committed entry vouches for the reads of its
// round, since a majority took it from this leader after they ran.
func (g *Group) passRounds(committed uint64) {
	r, passed := g.reign, 0
	for _, f := range r.flights {
		// Raft forgets the ReadIndexes under way when the group shrinks to one.
		if f.index > committed || f.index == 0 && f.round > r.confirmed && !r.alone {
			break
		}
		r.index = max(r.index, f.index)
		r.backlog.Add(-int64(f.size))
		r.passed.Store(f.round)
		passed++
	}
	if passed == 0 {
		return
	}
	r.flights = slices.Delete(r.flights, 0, passed)
	g.news.advanced = true
	if r.due() {
		r.wake.Send()
	}
}

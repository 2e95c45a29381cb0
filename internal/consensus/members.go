package consensus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// blank reports whether the member has never taken part in a group, though it
// may have been invited to one. The caller holds mu.
func (g *Group) blank() bool { return g.term() == 0 }

func randomNumber() uint64 { return rand.Uint64() | 1 }

// enlist ties a blank member to a group. The caller holds mu.
func (g *Group) enlist(group uint64) {
	next := identity{id: g.options.ID, group: group, disk: randomNumber()}
	g.identity = next
	g.submit(job{task: func() {
		g.disk.state.identity = next
		g.disk.record(nil)
	}})
}

// Found makes a blank member a group of one, and returns when it leads.
func (g *Group) Found(ctx context.Context, address string) error {
	return g.exclusively(ctx, g.changing, func(ctx context.Context) (err error) {
		g.do(func() {
			if !g.blank() {
				err = ErrNotBlank
				return
			}
			g.enlist(randomNumber())
			first := roster{}.with(seat{Member{ID: g.options.ID, Address: address}, g.identity.disk})
			err = g.raft.Bootstrap([]raft.Peer{{ID: g.options.ID, Context: mustMarshal(first)}})
		})
		if err != nil {
			return err
		}
		return g.await(ctx, func() bool { return g.serving != nil })
	})
}

// asLeader runs an operation that needs this member to lead, with no change of members pending.
func (g *Group) asLeader(ctx context.Context, run func(context.Context, *Reign) error) error {
	return g.exclusively(ctx, g.changing, func(ctx context.Context) error {
		var r *Reign
		err := g.await(ctx, func() bool {
			if g.leader != g.options.ID {
				return true
			}
			if g.serving != nil && g.serving == g.reign && g.log.settled >= g.lastChange {
				r = g.serving
			}
			return r != nil
		})
		if r == nil {
			return cmp.Or(err, ErrNotLeader)
		}
		return run(ctx, r)
	})
}

// awaitIn is await, failing if r ends first.
func (g *Group) awaitIn(ctx context.Context, r *Reign, done func() bool) error {
	ok := false
	err := g.await(ctx, func() bool {
		ok = g.reign == r && done()
		return ok || g.reign != r
	})
	if !ok {
		return cmp.Or(err, ErrNotLeader)
	}
	return nil
}

func (g *Group) currentRoster() (r roster) {
	g.peek(func() { r = g.log.roster() })
	return r
}

// change commits one change of members, which leads to next.
func (g *Group) change(ctx context.Context, r *Reign, kind pb.ConfChangeType, id uint64, next roster) (err error) {
	g.do(func() {
		if g.reign == r {
			err = g.raft.ProposeConfChange(&pb.ConfChange{Type: &kind, NodeId: &id, Context: mustMarshal(next)})
			g.drain()
			g.lastChange = g.last
		}
	})
	if err != nil {
		return err
	}
	return g.awaitIn(ctx, r, func() bool { return g.log.settled >= g.lastChange })
}

// AddMember adds a blank member as a learner and, unless m.Learner is set, gives
// it a vote once it has caught up. For one that is a member already it does
// what remains, and notes a new address. Only the leader can call it.
func (g *Group) AddMember(ctx context.Context, m Member) error {
	if err := checkID(m.ID); err != nil {
		return err
	}
	return g.asLeader(ctx, func(ctx context.Context, r *Reign) error {
		s, err := g.seatFor(ctx, r, m)
		if err != nil || m.Learner || !s.Learner {
			return err
		}
		if err := g.awaitCaughtUp(ctx, r, m.ID); err != nil {
			return fmt.Errorf("waiting for the member at %s to catch up: %w", m.Address, err)
		}
		s.Learner = false
		return g.change(ctx, r, pb.ConfChangeAddNode, m.ID, g.currentRoster().with(s))
	})
}

// seatFor makes m at least a learner, at its address.
func (g *Group) seatFor(ctx context.Context, r *Reign, m Member) (seat, error) {
	members := g.currentRoster()
	if members.removed(m.ID) {
		return seat{}, fmt.Errorf("member %x was removed, and can come back only with an empty directory", m.ID)
	}
	s, known := members.find(m.ID)
	moved, kind, purpose := s.Address != m.Address, pb.ConfChangeUpdateNode, toCheck
	if !known {
		s, kind, purpose = seat{Member: Member{ID: m.ID, Learner: true}}, pb.ConfChangeAddLearnerNode, toInvite
	}
	s.Address = m.Address
	if m.ID != g.options.ID {
		conn, welcome, err := g.call(ctx, s, purpose)
		if err != nil {
			return s, err
		}
		_ = conn.Close()
		s.Disk = welcome.Disk
	}
	if known && !moved {
		return s, nil
	}
	return s, g.change(ctx, r, kind, m.ID, members.with(s))
}

// awaitCaughtUp returns once a member has taken in, within an election timeout,
// all that was committed at the start of that time.
func (g *Group) awaitCaughtUp(ctx context.Context, r *Reign, id uint64) error {
	for {
		var target uint64
		g.peek(func() { target = g.committed() })
		brief, cancel := context.WithTimeout(ctx, g.options.ElectionTimeout)
		err := g.awaitIn(brief, r, func() bool { return g.matches()[id] >= target && g.links[id].answers() })
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
	}
}

// RemoveMember removes a member for good; it learns so within about a second, and
// stops. Only the leader can call it, and not for itself: it must hand over first.
func (g *Group) RemoveMember(ctx context.Context, id uint64) error {
	return g.asLeader(ctx, func(ctx context.Context, r *Reign) error {
		members := g.currentRoster()
		if _, known := members.find(id); !known {
			return nil
		}
		if id == g.options.ID {
			return errors.New("the leader cannot be removed: another member must take over first")
		}
		next := members.without(id)
		var works bool
		if g.peek(func() { works = g.majorityAnswers(next) }); !works {
			return errors.New("too few of the members that would remain are reachable")
		}
		return g.change(ctx, r, pb.ConfChangeRemoveNode, id, next)
	})
}

// majorityAnswers reports whether a group of these members could commit now.
func (g *Group) majorityAnswers(members roster) bool {
	voters := members.confState().Voters
	return 1+len(g.answering(voters)) > len(voters)/2
}

// answering returns the other members, of ids, that answer this one.
func (g *Group) answering(ids []uint64) []uint64 {
	return slices.DeleteFunc(slices.Clone(ids), func(id uint64) bool { return !g.links[id].answers() })
}

package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/consensus"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/topology"
)

// A shard's members are written down twice: in Raft's configuration, and in the
// row that clients are told of. A change is made to the first and then copied to
// the second, so whichever leader finds that they differ can finish it.

const (
	// maxMembers leaves room to replace one of five.
	maxMembers = 6
	// joinPatience is how long a node that is joining may fail to answer.
	joinPatience = 15 * time.Second
	// changeTimeout bounds a change that needs only a commit or two.
	changeTimeout = 10 * time.Second
)

var (
	errNoShard  = errors.New("this node has yet to join a shard")
	errVanished = errors.New("it stopped answering while it was joining")
)

func (n *Node) assembleMembership() {
	n.answerDescribe()
	n.answerHandover()
	n.WhileLeading(n.keepRowTrue)
}

// reshape runs a change of members on the leader, when no other is running.
func (n *Node) reshape(ctx context.Context, change func(*topology.View) error) error {
	if err := n.reshaping.Take(ctx); err != nil {
		return err
	}
	defer n.reshaping.Unlock()
	switch v := n.View(); {
	case v.Home == nil:
		return errNoShard
	case !v.Leading:
		return ErrNotLeader
	default:
		return groupError(change(v))
	}
}

// groupError gives callers one error by which to know that they should try the new leader.
func groupError(err error) error {
	if errors.Is(err, consensus.ErrNotLeader) {
		return ErrNotLeader
	}
	return err
}

func (n *Node) updateHome(ctx context.Context, change func(home *topology.Shard)) error {
	return n.Update(ctx, func(_ *keyspace.Tx, m *topology.Map) error {
		change(m.Shard(n.View().Home.ID))
		return nil
	})
}

// AddMember has the leader bring the node at a peer address into its shard. It
// returns once that has the data and a vote, and may be repeated.
func (n *Node) AddMember(ctx context.Context, address string) error {
	return n.reshape(ctx, func(v *topology.View) error {
		node, err := n.describe(ctx, address)
		switch {
		case err != nil:
			return err
		case v.Home.Member(node.Self.ID) != nil:
			return nil
		case node.Home != "" && node.Home != v.Home.ID:
			return fmt.Errorf("%s belongs to another shard, and keeps its data", node.Self.Address())
		case v.Home.Retired:
			return errors.New("the shard has left the cluster")
		case len(v.Home.Members) >= maxMembers:
			return fmt.Errorf("the shard already has %d members", len(v.Home.Members))
		}
		if err := n.checkContact(ctx, node.Self); err != nil {
			return err
		}
		return n.admit(ctx, consensus.Member{ID: raftID(node.Self.ID), Address: node.Self.Peer})
	})
}

// admit takes what steps remain to make m a voter, and lists it. That lasts as
// long as the data takes to copy, so it is undone only if m stops answering.
func (n *Node) admit(ctx context.Context, m consensus.Member) error {
	joining, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	n.running.Go(func() {
		_, err := n.awaitAnswer(joining, m)
		for ; err == nil; _, err = n.awaitAnswer(joining, m) {
			await.Sleep(joining, newsInterval)
		}
		giveUp(err)
	})
	member, err := n.awaitAnswer(joining, m)
	if err == nil {
		err = n.group.AddMember(joining, m)
	}
	if err != nil && (errors.Is(err, errVanished) || errors.Is(context.Cause(joining), errVanished)) {
		n.log.Warn("giving up a node that was joining the shard", "peer", m.Address)
		return errors.Join(fmt.Errorf("peer %s: %w", m.Address, errVanished), n.group.RemoveMember(ctx, m.ID))
	}
	if err != nil {
		return err
	}
	n.log.Info("A member has joined the shard", "member", member.ID, "address", member.Address())
	return n.updateHome(ctx, func(home *topology.Shard) { home.Members = append(home.Members, member) })
}

// awaitAnswer returns how m describes itself, or errVanished.
func (n *Node) awaitAnswer(ctx context.Context, m consensus.Member) (topology.Member, error) {
	if self := n.View().Self; m.ID == raftID(self.ID) {
		return self, context.Cause(ctx) // It was elected before it was listed.
	}
	ctx, cancel := context.WithTimeoutCause(ctx, joinPatience, errVanished)
	defer cancel()
	for ; ctx.Err() == nil; await.Sleep(ctx, newsInterval) {
		if node, err := n.describe(ctx, m.Address); err == nil && raftID(node.Self.ID) == m.ID {
			return node.Self, nil
		}
	}
	return topology.Member{}, context.Cause(ctx)
}

// RemoveMember has the leader take another member out of its shard for good.
// That member stops when it learns so.
func (n *Node) RemoveMember(ctx context.Context, id string) error {
	return n.reshape(ctx, func(v *topology.View) error {
		if v.Home.Member(id) == nil {
			return errors.New("the shard has no such member")
		}
		ctx, cancel := context.WithTimeout(ctx, changeTimeout)
		defer cancel()
		if err := n.group.RemoveMember(ctx, raftID(id)); err != nil {
			return err
		}
		return n.strike(ctx, id)
	})
}

func (n *Node) strike(ctx context.Context, id string) error {
	n.log.Info("A member has left the shard", "member", id)
	return n.updateHome(ctx, func(home *topology.Shard) {
		home.Members = slices.DeleteFunc(home.Members, func(m topology.Member) bool { return m.ID == id })
	})
}

// unfinished returns those who are only in the group, and the IDs of those only in the row.
func unfinished(home *topology.Shard, group []consensus.MemberStatus) (joining []consensus.MemberStatus, left []string) {
	joining = slices.Clone(group)
	for _, m := range home.Members {
		if i := slices.IndexFunc(joining, func(g consensus.MemberStatus) bool { return g.ID == raftID(m.ID) }); i >= 0 {
			joining = slices.Delete(joining, i, i+1)
		} else {
			left = append(left, m.ID)
		}
	}
	return joining, left
}

// keepRowTrue is the leader's duty to finish changes that were interrupted.
func (n *Node) keepRowTrue(ctx context.Context) {
	for ; ctx.Err() == nil; await.Sleep(ctx, newsInterval) {
		err := n.reshape(ctx, func(v *topology.View) error {
			switch joining, left := unfinished(v.Home, n.group.Status().Members); {
			case len(left) > 0:
				return n.strike(ctx, left[0])
			case len(joining) > 0:
				return n.admit(ctx, consensus.Member{ID: joining[0].ID, Address: joining[0].Address})
			case hasMoved(v):
				return n.readdress(ctx, v.Self)
			}
			return nil
		})
		if err != nil && ctx.Err() == nil && !errors.Is(err, errNoShard) {
			n.log.Debug("cannot yet finish a change of members", "cause", err)
		}
	}
}

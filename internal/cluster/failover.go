package cluster

import (
	"context"
	"errors"

	"github.com/riffledb/riffle/internal/peer"
	"github.com/riffledb/riffle/internal/topology"
)

const handoverService = "handover"

func (n *Node) answerHandover() { peer.Answer(n.mesh, handoverService, n.handOver) }

// Failover makes a follower the leader of its shard. Nothing is lost: the leader
// stops taking writes, and lets those that it has commit.
func (n *Node) Failover(ctx context.Context) error {
	v := n.View()
	switch {
	case v.Home == nil:
		return errNoShard
	case v.Leading:
		return nil
	}
	leader := v.Primary(v.Home)
	if leader == nil {
		return errors.New("the shard has no leader to take over from; a majority of its members elects one by itself")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, changeTimeout, errors.New("the leader did not hand over in time"))
	defer cancel()
	if _, err := peer.Ask[struct{}](ctx, n.mesh, leader.Peer, handoverService, v.Self); err != nil {
		return err
	}
	return n.until(ctx, func() bool { return n.View().Leading })
}

func (n *Node) handOver(ctx context.Context, heir topology.Member) (struct{}, error) {
	if home := n.View().Home; home == nil || home.Member(heir.ID) == nil {
		return struct{}{}, errors.New("only a member of the shard can lead it")
	}
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	return struct{}{}, groupError(n.group.Transfer(ctx, raftID(heir.ID)))
}

package cluster

import (
	"context"

	"github.com/riffledb/riffle/internal/consensus"
)

// These take only the first step of a change of members, as a leader does that then dies.

func (n *Node) BeginJoin(ctx context.Context, joiner *Node, learner bool) error {
	self := joiner.View().Self
	return n.group.AddMember(ctx, consensus.Member{ID: raftID(self.ID), Address: self.Peer, Learner: learner})
}

func (n *Node) BeginRemoval(ctx context.Context, id string) error {
	return n.group.RemoveMember(ctx, raftID(id))
}

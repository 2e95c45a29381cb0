package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/consensus"
	"github.com/riffledb/riffle/internal/topology"
)

// soleElection is ample for a member to elect itself, unless its disk is full.
const soleElection = 2 * time.Second

// checkAddress refuses to run a member at a new address, unless it is the whole
// cluster. It cannot be told from a copy of a member that is still running, and
// two with one vote could lose what has committed.
func (n *Node) checkAddress(ctx context.Context) error {
	group := n.group.Status().Members
	if len(group) == 1 {
		// Until then it may not know that the latest map in its log has committed.
		ctx, cancel := context.WithTimeout(ctx, soleElection)
		defer cancel()
		_ = n.until(ctx, func() bool { return n.View().Leading })
	}
	v := n.View()
	i := slices.IndexFunc(group, func(m consensus.MemberStatus) bool { return m.ID == raftID(v.Self.ID) })
	var was string
	switch {
	case len(group) == 1 && v.Undivided():
		return nil
	case hasMoved(v):
		listed := v.Home.Member(v.Self.ID)
		was = listed.Address() + " with the peer address " + listed.Peer
	case i >= 0 && group[i].Address != v.Self.Peer:
		was = "having the peer address " + group[i].Address
	default:
		return nil
	}
	return fmt.Errorf("the cluster knows the member in %s as %s, not as %s with %s: "+
		"set port, cluster-port, bind and the cluster-announce settings as they were, "+
		"or start with an empty dir and use riffle cluster add --replace", n.FS.Path("."), was, v.Self.Address(), v.Self.Peer)
}

func hasMoved(v *topology.View) bool {
	if v.Home == nil {
		return false
	}
	listed := v.Home.Member(v.Self.ID)
	return listed != nil && *listed != v.Self
}

func (n *Node) readdress(ctx context.Context, self topology.Member) error {
	if err := n.group.AddMember(ctx, consensus.Member{ID: raftID(self.ID), Address: self.Peer}); err != nil {
		return err
	}
	return n.updateHome(ctx, func(home *topology.Shard) { *home.Member(self.ID) = self })
}

package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/riffledb/riffle/internal/peer"
	"github.com/riffledb/riffle/internal/topology"
)

const (
	describeService = "describe"
	reachService    = "reach"
	// askTimeout bounds a question that another member answers at once.
	askTimeout = 5 * time.Second
)

func (n *Node) answerDescribe() {
	peer.Answer(n.mesh, describeService, func(context.Context, struct{}) (topology.Report, error) { return n.Describe(), nil })
	peer.Answer(n.mesh, reachService, func(ctx context.Context, m topology.Member) (struct{}, error) {
		found, err := n.describe(ctx, m.Peer)
		if err == nil && found.Self.ID != m.ID {
			err = fmt.Errorf("another node is at %s", m.Peer)
		}
		return struct{}{}, err
	})
}

// Describe returns the node's account of itself.
func (n *Node) Describe() topology.Report {
	v, status := n.View(), n.group.Status()
	r := topology.Report{Self: v.Self, Leading: v.Leading, Map: *n.Settled(), Sightings: v.Sightings, Committed: status.Committed}
	if v.Home == nil || r.Map.Shard(v.Home.ID) == nil {
		return r
	}
	r.Home = v.Home.ID
	if r.Move = n.MoveProgress(); v.Leading {
		r.Matched = map[string]uint64{}
		for _, m := range status.Members {
			r.Matched[m.Address] = m.Match
		}
		joining, left := unfinished(r.Map.Shard(r.Home), status.Members)
		r.Steady = len(joining)+len(left) == 0
	}
	return r
}

// describe asks the node at a peer address for its report.
func (n *Node) describe(ctx context.Context, address string) (topology.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	r, err := peer.Ask[topology.Report](ctx, n.mesh, address, describeService, struct{}{})
	if err != nil && ctx.Err() == nil {
		// The connection may have been kept from before the node restarted.
		return peer.Ask[topology.Report](ctx, n.mesh, address, describeService, struct{}{})
	}
	return r, err
}

// checkContact fails unless m and this node reach each other at the addresses that they announce.
func (n *Node) checkContact(ctx context.Context, m topology.Member) error {
	ctx, cancel := context.WithTimeout(ctx, 2*askTimeout)
	defer cancel()
	self := n.View().Self
	if _, err := peer.Ask[struct{}](ctx, n.mesh, m.Peer, reachService, self); err != nil {
		return fmt.Errorf("%s and %s cannot reach each other at the peer addresses that they announce: %w", self.Address(), m.Address(), err)
	}
	return nil
}

package cluster

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

var errFounded = errors.New("this node is already a member of a shard")

// Found makes a node that belongs to no shard the first member of a new one, in
// the cluster that m describes. No other shard may ever have had the slots. A
// map without a Cluster starts a new cluster.
func (n *Node) Found(ctx context.Context, m topology.Map, slots ...slot.Range) error {
	self := n.View().Self
	if n.View().Home != nil {
		return errFounded
	}
	if m.Cluster == "" {
		m.Cluster, m.Secret = topology.NewID(), rand.Uint64()
	}
	// An attempt that was cut short may have got past this step.
	if n.group.Status().Blank {
		if err := n.group.Found(ctx, self.Peer); err != nil {
			return err
		}
	}
	if err := n.until(ctx, func() bool { return n.View().Leading }); err != nil {
		return err
	}
	return n.amend(ctx, func(_ *keyspace.Tx, c *charter) error {
		if c.Home != "" {
			return errFounded
		}
		c.Home, c.Map = topology.NewID(), m
		home := topology.Shard{ID: c.Home, Members: []topology.Member{self}}
		for _, r := range slots {
			home.Claims = append(home.Claims, topology.Claim{Range: r, Epoch: 1})
		}
		c.Map.Shards = append(slices.Clip(m.Shards), home)
		return nil
	})
}

// raftID returns the number by which Raft knows a member. Raft reserves zero
// and the largest two.
func raftID(member string) uint64 {
	var id [20]byte
	_, _ = hex.Decode(id[:], []byte(member[:min(len(member), hex.EncodedLen(len(id)))])) // A malformed ID matches no member.
	return binary.BigEndian.Uint64(id[:])>>2 + 1
}

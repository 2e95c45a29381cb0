package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

// validName keeps a name one word in the messages of SENTINEL.
var validName = regexp.MustCompile(`^[\w.:-]{1,128}$`)

// NewShard makes a node that belongs to no shard the first member of a new one.
func (n *Node) NewShard(ctx context.Context, f topology.Founding) error {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	m := topology.Map{Name: cmp.Or(f.Name, topology.DefaultName)}
	if !validName.MatchString(m.Name) {
		return errors.New("a cluster's name is up to 128 letters, digits and the signs . : _ -")
	}
	if f.Seed != "" {
		seed, err := n.describe(ctx, f.Seed)
		if err != nil {
			return err
		}
		if err := checkSeed(&seed, f.Slots); err != nil {
			return err
		}
		if err := n.checkContact(ctx, seed.Self); err != nil {
			return err
		}
		m = seed.Map
	}
	return n.Found(ctx, m, f.Slots...)
}

func checkSeed(seed *topology.Report, slots []slot.Range) error {
	if seed.Home == "" {
		return fmt.Errorf("%s is in no cluster", seed.Self.Address())
	}
	v := seed.View()
	for _, r := range slots {
		for s := r.First; s <= r.Last; s++ {
			if v.Owner(s) != nil {
				return fmt.Errorf("slot %d already has an owner", s)
			}
		}
	}
	return nil
}

// Retire has the leader of a shard without slots take it out of the cluster.
// Its members go on redirecting clients until they are stopped.
func (n *Node) Retire(ctx context.Context) error {
	return n.reshape(ctx, func(v *topology.View) error {
		return n.Update(ctx, func(_ *keyspace.Tx, m *topology.Map) error {
			home := m.Shard(v.Home.ID)
			switch {
			case len(home.Claims) > 0 || home.Leaving != nil:
				return errors.New("the shard still has slots")
			case !slices.ContainsFunc(m.Shards, func(s topology.Shard) bool { return s.ID != home.ID && !s.Retired }):
				return errors.New("it is the only shard")
			}
			home.Retired = true
			return nil
		})
	})
}

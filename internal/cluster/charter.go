package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/topology"
)

// A charter is the part of a view that is in the log.
type charter struct {
	Home string       `json:"home"`
	Map  topology.Map `json:"map"`
}

func charterOf(v *topology.View) charter {
	if v.Home == nil {
		return charter{Map: v.Map}
	}
	return charter{v.Home.ID, v.Map}
}

// Update has the leader change the map, and returns once that has committed.
// change gets a copy, and a transaction that holds every lock.
func (n *Node) Update(ctx context.Context, change func(*keyspace.Tx, *topology.Map) error) error {
	return n.amend(ctx, func(tx *keyspace.Tx, c *charter) error { return change(tx, &c.Map) })
}

func (n *Node) amend(ctx context.Context, change func(*keyspace.Tx, *charter) error) (err error) {
	if err := n.updating.Take(ctx); err != nil {
		return err
	}
	defer n.updating.Unlock()
	var (
		r       *reign
		mark    uint64
		settled *topology.Map
		next    charter
	)
	n.exclusively(func(tx *keyspace.Tx) {
		if !n.View().Leading {
			err = ErrNotLeader
		} else if next, err = n.enact(tx, change); err == nil {
			r, settled = n.reign.Load(), n.Settled()
			mark = max(tx.Seal(), r.confirm())
		}
	})
	if err != nil {
		return err
	}
	// The change may commit even if the caller gives up, and must then count as settled.
	if err = n.await(n.closing, r, mark); err == nil {
		n.views.settled.CompareAndSwap(settled, &next.Map)
		n.views.changed.Raise()
	}
	return err
}

// enact changes the charter and logs it, unless it comes out the same.
func (n *Node) enact(tx *keyspace.Tx, change func(*keyspace.Tx, *charter) error) (next charter, err error) {
	old := n.View()
	before := charterOf(old).encode()
	if err := errors.Join(json.Unmarshal(before, &next), change(tx, &next)); err != nil {
		return next, err
	}
	if string(next.encode()) == string(before) {
		return next, nil
	}
	if home := next.Map.Shard(next.Home); home != nil && !reflect.DeepEqual(home, old.Home) {
		home.Version++
	}
	if err := n.adopt(tx, next); err != nil {
		return next, err
	}
	tx.NoteChange()
	args := next.command()
	tx.Record(args[0], args[1:])
	return next, nil
}

// adopt needs every lock.
func (n *Node) adopt(tx *keyspace.Tx, c charter) error {
	err := tx.SetSecret(c.Map.Secret)
	if err == nil {
		n.revise(func(d *draft) { d.charter = c })
	}
	return err
}

func (c charter) encode() []byte {
	text, _ := json.Marshal(c) // It holds nothing that could fail.
	return text
}

const charterCommand = "CLUSTER-MAP"

func (c charter) command() resp.Args { return resp.Args{[]byte(charterCommand), c.encode()} }

// LogCommands returns the commands that only the node's own log may give.
func (n *Node) LogCommands() []command.Command {
	return append(moveLogCommands(), command.Command{Name: charterCommand, Arity: 2, Flags: command.Global, Run: n.replayCharter})
}

func (n *Node) replayCharter(tx *keyspace.Tx, args resp.Args, _ *resp.Writer) error {
	var c charter
	if err := json.Unmarshal(args[1], &c); err != nil {
		return fmt.Errorf("malformed map of the cluster: %w", err)
	}
	tx.HoldAll()
	n.views.settled.Store(&c.Map)
	return n.adopt(tx, c)
}

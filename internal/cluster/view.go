package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/topology"
)

// views is what the node knows of the cluster.
type views struct {
	current atomic.Pointer[topology.View]
	settled atomic.Pointer[topology.Map]
	// changed is raised when either of those has, or what the survey has heard.
	changed signal

	mu       sync.Mutex // Taken after the keyspace's locks.
	watchers []func(old, next *topology.View)
}

// A draft is the makings of a view.
type draft struct {
	charter
	self      topology.Member
	leading   bool
	sightings map[string]topology.Sighting
}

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

// View returns what the node knows now. The map and Leading change only while
// the whole keyspace is locked, so what a command finds holds until it unlocks.
func (n *Node) View() *topology.View { return n.views.current.Load() }

// Settled returns the map without any change that has yet to commit.
func (n *Node) Settled() *topology.Map { return n.views.settled.Load() }

// Watch has changed called for each new view, in order. It must be brief, and
// must not make another.
func (n *Node) Watch(changed func(old, next *topology.View)) {
	n.views.watchers = append(n.views.watchers, changed)
}

// Sight replaces the news of other members.
func (n *Node) Sight(sightings map[string]topology.Sighting) {
	n.revise(func(d *draft) { d.sightings = sightings })
}

func (n *Node) revise(change func(*draft)) {
	n.views.mu.Lock()
	defer n.views.mu.Unlock()
	old := n.View()
	d := draft{charterOf(old), old.Self, old.Leading, old.Sightings}
	change(&d)
	sightings := map[string]topology.Sighting{}
	maps.Copy(sightings, d.sightings)
	sightings[d.self.ID] = n.sighting(d.leading)
	next := topology.NewView(d.Map, d.self, d.Home, d.leading, sightings)
	n.views.current.Store(next)
	for _, changed := range n.views.watchers {
		changed(old, next)
	}
	n.views.changed.raise()
}

func (n *Node) sighting(leading bool) topology.Sighting {
	self := topology.Sighting{Reachable: true, Leads: leading}
	if n.opened.Load() {
		status := n.group.Status()
		self.Term, self.Applied = status.Term, status.Applied
	}
	return self
}

// Update has the leader change the map, and returns once that has committed.
// change gets a copy, and a transaction that holds every lock.
func (n *Node) Update(ctx context.Context, change func(*keyspace.Tx, *topology.Map) error) error {
	return n.amend(ctx, func(tx *keyspace.Tx, c *charter) error { return change(tx, &c.Map) })
}

func (n *Node) amend(ctx context.Context, change func(*keyspace.Tx, *charter) error) (err error) {
	select {
	case n.updating <- struct{}{}:
		defer func() { <-n.updating }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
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
		n.views.changed.raise()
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

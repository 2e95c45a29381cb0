package cluster

import (
	"maps"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/topology"
)

// views is what the node knows of the cluster.
type views struct {
	current atomic.Pointer[topology.View]
	settled atomic.Pointer[topology.Map]
	// changed is raised when either of those has, or what the survey has heard.
	changed await.Broadcast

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

// View returns what the node knows now. The map and Leading change only while
// the whole keyspace is locked, so what a command finds holds until it unlocks.
func (n *Node) View() *topology.View { return n.views.current.Load() }

// Settled returns the map without any change that has yet to commit.
func (n *Node) Settled() *topology.Map { return n.views.settled.Load() }

// Watch has changed called for each new view, in order. It must be brief, and
// must not make another.
func (n *Node) Watch(changed func(old, next *topology.View)) {
	n.views.mu.Lock()
	defer n.views.mu.Unlock()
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
	n.views.changed.Raise()
}

func (n *Node) sighting(leading bool) topology.Sighting {
	self := topology.Sighting{Reachable: true, Leads: leading}
	if n.opened.Load() {
		status := n.group.Status()
		self.Term, self.Applied = status.Term, status.Applied
	}
	return self
}

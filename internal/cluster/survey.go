package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/topology"
)

// A survey is how a member learns what its own log cannot tell it: the rows of
// other shards, and who leads and who answers. It listens to every other member,
// each of which speaks when something changes, and otherwise once a second.
//
// It decides nothing. A row is made only by its shard and spreads only once that
// has committed it, so the highest version is always right. Sightings only steer
// redirects.
type survey struct {
	*Node

	mu        sync.Mutex
	rows      map[string]topology.Shard // The latest of each, by ID.
	sightings map[string]topology.Sighting
	listeners map[string]listener
}

// A listener is the goroutine that listens to one member.
type listener struct {
	stop func()
	// knock says that the member is back, and cuts short a wait to redial.
	knock await.Signal
}

func (n *Node) assembleSurvey() {
	s := &survey{
		Node: n, rows: map[string]topology.Shard{},
		sightings: map[string]topology.Sighting{}, listeners: map[string]listener{},
	}
	n.mesh.Handle(surveyService, s.speak)
	n.Go(s.run)
	n.WhileLeading(s.commitRows)
}

// run keeps a listener for each member, and the view's sightings up to date.
func (s *survey) run(ctx context.Context) {
	ticker := time.NewTicker(newsInterval)
	defer ticker.Stop()
	for ticked := false; ; {
		changed := s.views.changed.Next()
		s.learn(s.Settled().Shards)
		s.assignListeners(ctx)
		s.publish(ticked)
		select {
		case <-changed:
			ticked = false
		case <-ticker.C:
			ticked = true
		case <-ctx.Done():
			return
		}
	}
}

// learn keeps those of rows that are newer than any so far.
func (s *survey) learn(rows []topology.Shard) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, row := range rows {
		if old, ok := s.rows[row.ID]; (!ok || row.Version > old.Version) && row.Valid() {
			s.rows[row.ID] = row
			s.views.changed.Raise()
		}
	}
}

// versions says which rows somebody has.
type versions map[string]uint64

func versionsOf(rows []topology.Shard) versions {
	known := versions{}
	known.add(rows)
	return known
}

func (known versions) add(rows []topology.Shard) {
	for _, row := range rows {
		known[row.ID] = row.Version
	}
}

// newerThan returns the rows that are not among known.
func (s *survey) newerThan(known versions) (rows []topology.Shard) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(s.rows)) {
		if version, ok := known[id]; !ok || s.rows[id].Version > version {
			rows = append(rows, s.rows[id])
		}
	}
	return rows
}

func (s *survey) assignListeners(ctx context.Context) {
	v := s.View()
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := map[string]topology.Member{}
	for _, row := range s.rows {
		for _, m := range row.Members {
			if m.ID != v.Self.ID && (!row.Retired || v.Home != nil && row.ID == v.Home.ID) {
				wanted[m.ID] = m
			}
		}
	}
	for id, l := range s.listeners {
		if _, ok := wanted[id]; !ok {
			l.stop()
			delete(s.listeners, id)
			delete(s.sightings, id)
		}
	}
	for id, m := range wanted {
		if _, ok := s.listeners[id]; !ok {
			ctx, stop := context.WithCancel(ctx)
			l := listener{stop, await.NewSignal()}
			s.listeners[id] = l
			s.running.Go(func() { s.listenTo(ctx, m, l.knock) })
		}
	}
}

// sight changes what is known of a member, unless ctx says that nobody cares any more.
func (s *survey) sight(ctx context.Context, id string, change func(*topology.Sighting)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	old := s.sightings[id]
	seen := old
	change(&seen)
	s.sightings[id] = seen
	if !sameRole(old, seen) {
		s.views.changed.Raise()
	}
}

// sameRole disregards Applied, which under load is never the same.
func sameRole(a, b topology.Sighting) bool {
	a.Applied = b.Applied
	return a == b
}

// publish puts the sightings in the view if a role has changed or, if thorough, anything.
func (s *survey) publish(thorough bool) {
	v := s.View()
	s.mu.Lock()
	sightings := maps.Clone(s.sightings)
	s.mu.Unlock()
	sightings[v.Self.ID] = s.sighting(v.Leading)
	if !maps.EqualFunc(sightings, v.Sightings, sameRole) || thorough && !maps.Equal(sightings, v.Sightings) {
		s.Sight(sightings)
	}
}

// commitRows has the leader put the rows of other shards in its own shard's log.
func (s *survey) commitRows(ctx context.Context) {
	for ctx.Err() == nil {
		changed := s.views.changed.Next()
		if len(s.foreignNews(s.View())) > 0 {
			err := s.Update(ctx, func(_ *keyspace.Tx, m *topology.Map) error {
				m.Merge(s.foreignNews(s.View()))
				return nil
			})
			if err != nil {
				await.Sleep(ctx, newsInterval)
				continue
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (s *survey) foreignNews(v *topology.View) []topology.Shard {
	if v.Home == nil {
		return nil
	}
	return slices.DeleteFunc(s.newerThan(versionsOf(v.Shards)), func(row topology.Shard) bool { return row.ID == v.Home.ID })
}

package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"time"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/topology"
)

const (
	surveyService = "survey"

	newsInterval = time.Second
	// silenceLimit is how long a member may say nothing before it counts as unreachable.
	silenceLimit = 3 * newsInterval
	firstRedial  = 50 * time.Millisecond
)

// A greeting is all that a listener says. Its rows are how a new shard becomes known.
type greeting struct {
	Cluster string           `json:"cluster"`
	From    string           `json:"from"`
	To      string           `json:"to"`
	Rows    []topology.Shard `json:"rows"`
}

// news is what a member says to a listener.
type news struct {
	Refusal  string            `json:"refusal,omitempty"`
	Sighting topology.Sighting `json:"sighting"`
	// Rows are those that this listener has neither sent nor been sent.
	Rows []topology.Shard `json:"rows,omitempty"`
}

// speak serves one listener.
func (s *survey) speak(ctx context.Context, conn net.Conn) {
	say := func(n news) error {
		_ = conn.SetWriteDeadline(time.Now().Add(silenceLimit)) // If it fails, so does the write.
		return json.NewEncoder(conn).Encode(n)
	}
	var hello greeting
	if hear(conn, json.NewDecoder(conn), &hello) != nil {
		return
	}
	if err := s.welcome(hello); err != nil {
		_ = say(news{Refusal: err.Error()}) // The refusal stands whether or not it is heard.
		return
	}
	known := versionsOf(hello.Rows)
	var said topology.Sighting
	for due := time.Now(); ctx.Err() == nil; {
		changed := s.views.changed.Next()
		n := news{Sighting: s.sighting(s.View().Leading), Rows: s.newerThan(known)}
		if len(n.Rows) > 0 || !sameRole(n.Sighting, said) || !time.Now().Before(due) {
			if say(n) != nil {
				return
			}
			known.add(n.Rows)
			said, due = n.Sighting, time.Now().Add(newsInterval)
		}
		await.Doze(ctx, time.Until(due), changed)
	}
}

func hear(conn net.Conn, in *json.Decoder, message any) error {
	_ = conn.SetReadDeadline(time.Now().Add(silenceLimit)) // If it fails, so does the read.
	return in.Decode(message)
}

func (s *survey) welcome(hello greeting) error {
	switch cluster := s.Settled().Cluster; {
	case hello.To != s.View().Self.ID:
		return errors.New("another node now has its address")
	case cluster == "":
		return errors.New("it has yet to load the map of its cluster")
	case cluster != hello.Cluster:
		return errors.New("it belongs to another cluster")
	}
	s.learn(hello.Rows)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners[hello.From].knock.Send()
	return nil
}

// listenTo follows one member's news until ctx ends.
func (s *survey) listenTo(ctx context.Context, m topology.Member, knock <-chan struct{}) {
	log := s.log.With("member", m.ID, "address", m.Peer)
	delay, missed := firstRedial, false
	for {
		err := s.listenOnce(ctx, m, func(n news) {
			if missed {
				log.Info("In touch with a member again")
			}
			delay, missed = firstRedial, false
			s.learn(n.Rows)
			s.sight(ctx, m.ID, func(seen *topology.Sighting) { *seen = n.Sighting })
		})
		if ctx.Err() != nil {
			return
		}
		s.sight(ctx, m.ID, func(seen *topology.Sighting) { seen.Reachable = false })
		// Members that start together miss each other for a moment.
		if delay == newsInterval && !missed {
			log.Warn("cannot reach a member", "cause", err)
			missed = true
		}
		await.Doze(ctx, delay, knock)
		delay = min(2*delay, newsInterval)
	}
}

func (s *survey) listenOnce(ctx context.Context, m topology.Member, heard func(news)) error {
	dialling, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	conn, err := s.mesh.Dial(dialling, m.Peer, surveyService)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetWriteDeadline(time.Now().Add(silenceLimit)) // If it fails, so does the write.
	hello := greeting{Cluster: s.Settled().Cluster, From: s.View().Self.ID, To: m.ID, Rows: s.newerThan(nil)}
	if err := json.NewEncoder(conn).Encode(hello); err != nil {
		return err
	}
	for in := json.NewDecoder(conn); ; {
		var n news
		if err := hear(conn, in, &n); err != nil {
			return err
		}
		if n.Refusal != "" {
			return errors.New(n.Refusal)
		}
		heard(n)
	}
}

package server

import (
	"context"
	"errors"

	"github.com/riffledb/riffle/internal/cluster"
	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/peer"
	"github.com/riffledb/riffle/internal/persist"
	"github.com/riffledb/riffle/internal/replica"
)

// storage keeps the data: in a journal for a single server, and in a Raft group
// for a member of a cluster.
type storage interface {
	command.Storage
	replica.Store
	Commands() command.Group
	Attach(*command.Engine)
	Load(ctx context.Context, slow func()) error
	// Committed is the mark up to which replies may be sent. Flush hurries it.
	Committed() uint64
	Tick()
	PrepareStop() error
	Close() error
}

// newNode opens the port for other members, unless the options have one.
func (s *Server) newNode(options Options, keeping persist.Options) (node *cluster.Node, err error) {
	cfg := options.Config
	links := peer.Options{Listener: options.PeerListener, Dial: options.DialPeer, Secret: cfg.ClusterSecret, Log: options.Log}
	if cfg.ClusterTLS {
		links.TLS = s.secure.members.Load
	}
	if links.Listener == nil {
		if links.Listener, err = peer.Listen(cfg); err != nil {
			return nil, err
		}
	}
	self, err := peer.Self(cfg, links.Listener.Addr())
	if err != nil {
		return nil, errors.Join(err, links.Listener.Close())
	}
	mesh, err := peer.New(links)
	if err != nil {
		return nil, errors.Join(err, links.Listener.Close())
	}
	return cluster.New(cluster.Options{Options: keeping, Mesh: mesh, Self: self}), nil
}

// Node returns the server's part in a cluster, or nil if it has none.
func (s *Server) Node() *cluster.Node {
	node, _ := s.store.(*cluster.Node)
	return node
}

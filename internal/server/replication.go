package server

import (
	"net"
	"slices"

	"github.com/riffledb/riffle/internal/replica"
	"github.com/riffledb/riffle/internal/topology"
	"github.com/riffledb/riffle/internal/vfs"
)

func (s *Server) attachReplication(dir vfs.FS) {
	s.replication.Attach(replica.Options{Engine: s.engine, Scripts: &s.scripts, Store: s.store, FS: dir, Port: s.port})
	if node := s.Node(); node != nil {
		node.Watch(func(old, next *topology.View) {
			// Slots come and go without a command that a replica could run.
			if old.Leading && (!next.Leading || next.Home == nil || old.Home == nil || !slices.Equal(old.Home.Claims, next.Home.Claims)) {
				s.replication.Reset()
			}
		})
	}
}

// port returns the port of the first TCP listener with TLS or without, or else 0.
func (s *Server) port(secure bool) int {
	s.listenersMu.Lock()
	defer s.listenersMu.Unlock()
	for _, l := range s.listeners {
		_, isSecure := l.(secureListener)
		if addr, ok := l.Addr().(*net.TCPAddr); ok && isSecure == secure {
			return addr.Port
		}
	}
	return 0
}

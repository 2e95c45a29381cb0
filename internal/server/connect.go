package server

import (
	"net"

	"github.com/riffledb/riffle/internal/pipe"
)

// inProcess stands where a socket has an address.
var inProcess = &net.UnixAddr{Net: "pipe", Name: "in-process"}

// Connect returns a client's connection that never leaves the process. It
// counts as local, as one to the Unix socket does. A client that is refused
// reads why; once the server is stopping, it reads nothing.
func (s *Server) Connect() net.Conn { return s.connect(inProcess, false, nil) }

// ConnectFrom is like Connect, on behalf of the client at remote. CLIENT LIST
// and the logs show a [*net.TCPAddr], and protected mode judges by it.
// certified are the user names that its TLS certificate vouches for. In a
// cluster its reads and writes are passed on to other shards, not redirected.
func (s *Server) ConnectFrom(remote net.Addr, certified ...string) net.Conn {
	return s.connect(remote, true, certified)
}

func (s *Server) connect(remote net.Addr, stationary bool, certified []string) net.Conn {
	client, nc := pipe.New(remote, inProcess)
	peer := peerOf(nc)
	peer.Stationary, peer.Certified, peer.Hangup = stationary, certified, func() { nc.Close() }

	// Close takes this lock before it disconnects the clients, so it misses none.
	s.listenersMu.Lock()
	defer s.listenersMu.Unlock()
	if s.done.Err() != nil {
		nc.Close()
	} else {
		s.serveStream(nc, peer)
	}
	return client
}

package server

import (
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/riffledb/riffle/internal/config"
)

var errStopping = errors.New("the server is stopping")

// A move is what CONFIG SET asks of the TCP sockets.
type move struct {
	binds         []string
	plain, secure bool // Which kinds of socket are replaced.
	port, tlsPort int  // 0 where there is nothing to open.
}

func moveBetween(old, next *config.Config) move {
	rebound := !slices.Equal(old.Bind, next.Bind)
	m := move{binds: next.Bind, plain: rebound || old.Port != next.Port, secure: rebound || old.TLS.Port != next.TLS.Port}
	if m.plain {
		m.port = next.Port
	}
	if m.secure {
		m.tlsPort = next.TLS.Port
	}
	return m
}

func (m move) replaces(l net.Listener) bool {
	if _, secure := l.(secureListener); secure {
		return m.secure
	}
	_, tcp := l.Addr().(*net.TCPAddr)
	return tcp && m.plain
}

func (m move) needsPortOf(l net.Listener) bool {
	port := l.Addr().(*net.TCPAddr).Port
	return port == m.port || port == m.tlsPort
}

// relisten follows a change of port, tls-port or bind. Connected clients stay,
// and if it fails the server listens where it did.
func (s *Server) relisten(old, next *config.Config) error {
	err := s.moveListeners(moveBetween(old, next))
	switch {
	case err == nil:
		return nil
	case old.Port != next.Port:
		return config.SetFailed("port", fmt.Errorf("Unable to listen on this port: %w", err))
	case old.TLS.Port != next.TLS.Port:
		return config.SetFailed("tls-port", fmt.Errorf("Unable to listen on this port: %w", err))
	}
	return config.SetFailed("bind", fmt.Errorf("Failed to bind to specified addresses: %w", err))
}

func (s *Server) moveListeners(m move) error {
	if !m.plain && !m.secure {
		return nil
	}
	s.listenersMu.Lock()
	defer s.listenersMu.Unlock()
	if s.done.Err() != nil {
		return errStopping
	}
	leaving := slices.DeleteFunc(slices.Clone(s.listeners), func(l net.Listener) bool { return !m.replaces(l) })
	inTheWay := slices.ContainsFunc(leaving, m.needsPortOf)
	if inTheWay {
		closeAll(leaving)
	}
	arriving, err := listenPorts(m.binds, m.port, m.tlsPort)
	if err != nil {
		if closeAll(arriving); !inTheWay {
			return err
		}
		arriving = s.reopen(leaving)
	}
	closeAll(leaving)
	s.listeners = append(slices.DeleteFunc(slices.Clone(s.listeners), m.replaces), arriving...)
	s.acceptFrom(arriving)
	return err
}

// reopen returns sockets like those that were closed.
func (s *Server) reopen(closed []net.Listener) (listeners []net.Listener) {
	for _, was := range closed {
		addr := was.Addr().(*net.TCPAddr)
		l, err := listenTCP((&net.IPAddr{IP: addr.IP, Zone: addr.Zone}).String(), addr.Port)
		if err != nil {
			s.log.Error("no longer listening on an address", "address", addr, "cause", err)
			continue
		}
		if _, secure := was.(secureListener); secure {
			l = secureListener{l}
		}
		listeners = append(listeners, l)
	}
	return listeners
}

func (s *Server) acceptFrom(listeners []net.Listener) {
	for _, l := range listeners {
		s.accepting.Go(func() { s.accept(l) })
	}
}

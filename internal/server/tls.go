package server

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/tlsconfig"
)

const handshakeTimeout = 10 * time.Second

// A secureListener's clients speak TLS.
type secureListener struct{ net.Listener }

// A transport is what crypto/tls talks through: the connection itself, unless
// an event loop has taken over its socket.
type transport struct {
	net.Conn
	through io.ReadWriter
}

func (t *transport) Read(b []byte) (int, error)  { return t.through.Read(b) }
func (t *transport) Write(b []byte) (int, error) { return t.through.Write(b) }

// securePort is what those clients share.
type securePort struct {
	config     atomic.Pointer[tls.Config]
	members    atomic.Pointer[tls.Config] // For tls-cluster.
	handshakes atomic.Int64               // In progress.
}

func (p *securePort) configure(cfg *config.Config) error {
	if cfg.TLS.Replication { // Each link reads the files for itself, but a fault should show now.
		if _, err := tlsconfig.Replica(cfg.TLS); err != nil {
			return err
		}
	}
	if cfg.ClusterEnabled && cfg.ClusterTLS {
		c, err := tlsconfig.Member(cfg.TLS)
		if err != nil {
			return err
		}
		p.members.Store(c)
	}
	if _, https := cfg.HTTPEndpoint(); cfg.TLS.Port == 0 && !https {
		return nil
	}
	c, err := tlsconfig.Server(cfg.TLS)
	if err == nil {
		p.config.Store(c)
	}
	return err
}

// reconfigure reads the files again even if their names have not changed,
// which is how a certificate is renewed.
func (p *securePort) reconfigure(next *config.Config, changes []config.Setting) error {
	if !slices.ContainsFunc(changes, func(c config.Setting) bool { return strings.HasPrefix(strings.ToLower(c.Name), "tls-") }) {
		return nil
	}
	if err := p.configure(next); err != nil {
		return fmt.Errorf("CONFIG SET failed - Unable to update TLS configuration: %w", err)
	}
	return nil
}

// greetSecurely shakes hands with nc, and then serves it.
func (s *Server) greetSecurely(nc net.Conn, peer command.Peer) {
	cfg := s.engine.Config()
	defer s.secure.handshakes.Add(-1)
	if s.secure.handshakes.Add(1) > int64(cfg.MaxClients) {
		nc.Close()
		return
	}
	ctx, cancel := context.WithTimeout(s.done, handshakeTimeout)
	defer cancel()
	secure := tls.Server(&transport{nc, nc}, s.secure.config.Load())
	if err := secure.HandshakeContext(ctx); err != nil {
		s.log.Log(ctx, config.Verbose, "a TLS handshake failed", "client", peer.Addr, "cause", err)
		nc.Close()
		return
	}
	peer.Certified = tlsconfig.UserOf(secure.ConnectionState(), cfg.TLS)
	if err := s.serve(secure, peer); err != nil {
		s.log.Warn("cannot accept a client", "cause", err)
	}
}

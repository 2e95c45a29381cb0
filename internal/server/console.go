package server

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"net"

	"github.com/riffledb/riffle/internal/config"
)

// A Console serves HTTP beside a server.
type Console interface {
	URL() string
	Close()
}

// ConsoleOptions tie a console to its server.
type ConsoleOptions struct {
	// Config returns the settings as they are now.
	Config func() *config.Config
	// TLS returns the server's present certificate, and its terms for clients.
	TLS func() *tls.Config
	// Connect opens a connection for the client at remote, whose certificate
	// vouches for the given user names.
	Connect func(remote net.Addr, certified ...string) net.Conn
	// Health says why clients should not be sent to the server, if they should not.
	Health func() error
	Log    *slog.Logger
}

var (
	errUnwellLoading    = errors.New("loading")
	errUnwellAlone      = errors.New("in no shard")
	errUnwellLeaderless = errors.New("no leader")
	errUnwellStopping   = errors.New("stopping")
)

// openConsole serves HTTP, if the settings ask for it. It comes before the data
// is loaded, so that a probe can tell a slow start from a dead server.
func (s *Server) openConsole(start func(ConsoleOptions) (Console, error)) (err error) {
	if s.engine.Config().HTTP.Address == "" {
		return nil
	}
	s.console, err = start(ConsoleOptions{
		Config:  s.engine.Config,
		TLS:     s.secure.config.Load,
		Connect: s.ConnectFrom,
		Health:  s.health,
		Log:     s.log,
	})
	if err == nil {
		s.log.Info("Serving the console and metrics", "url", s.console.URL())
	}
	return err
}

func (s *Server) closeConsole() {
	if s.console != nil {
		s.console.Close()
	}
}

// ConsoleURL returns the address of the web console, or "" if there is none.
func (s *Server) ConsoleURL() string {
	if s.console == nil {
		return ""
	}
	return s.console.URL()
}

// health says why clients should not be sent here, if they should not.
func (s *Server) health() error {
	switch {
	case s.done.Err() != nil:
		return errUnwellStopping
	case s.store.Loading() || s.engine.Replacing():
		return errUnwellLoading
	case s.Node() == nil:
		return nil
	}
	// Other shards do not count: were they to, one failure would take every member out of service.
	switch v := s.Node().View(); {
	case v.Home == nil:
		return errUnwellAlone
	case v.Primary(v.Home) == nil:
		return errUnwellLeaderless
	}
	return nil
}

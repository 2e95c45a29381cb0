package server

import (
	"errors"

	"github.com/riffledb/riffle/internal/console"
)

var (
	errUnwellLoading  = errors.New("loading")
	errUnwellStopping = errors.New("stopping")
)

// openConsole serves HTTP, if the settings ask for it. It comes before the data
// is loaded, so that a probe can tell a slow start from a dead server.
func (s *Server) openConsole() (err error) {
	if s.engine.Config().HTTP.Address == "" {
		return nil
	}
	s.console, err = console.Start(console.Options{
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
	case s.store.Loading():
		return errUnwellLoading
	}
	return nil
}

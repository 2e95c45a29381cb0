// Package embedded runs a server as a guest of another program.
//
// A guest leaves the process as it finds it: the working directory, the
// signals and GOMAXPROCS are the host's. It opens no socket and no file unless
// it is asked to.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/server"
	"github.com/riffledb/riffle/internal/vfs"
)

// Options are those of package riffle, which describes them, and a clock.
type Options struct {
	Dir, Addr string
	Args      []string
	Log       *slog.Logger
	Clock     func() time.Time
}

// Console is set by importing the public package console.
var Console func(server.ConsoleOptions) (server.Console, error)

// A Server serves until it is closed, or stops by itself.
type Server struct {
	*server.Server
	// Addr is where it first listened for plain TCP, if it did.
	Addr string

	stop    context.CancelFunc
	stopped chan struct{}
	err     error // Set before stopped is closed.
}

// Start returns once the data has loaded.
func Start(options Options) (*Server, error) {
	cfg, notices, err := configure(options)
	if err != nil {
		return nil, err
	}
	cfg, listeners, err := listen(cfg, options.Addr)
	if err != nil {
		return nil, err
	}
	log, level := logAt(cfg.LogLevel, options.Log)
	for _, notice := range notices {
		log.Warn(notice)
	}
	var fs vfs.FS = vfs.NewMem(0)
	if options.Dir != "" {
		fs = vfs.OS(cfg.Dir)
	}
	s := &Server{stopped: make(chan struct{})}
	if cfg.Port != 0 && len(listeners) > 0 {
		s.Addr = listeners[0].Addr().String()
	}
	s.Server, err = server.Start(server.Options{
		Config:       cfg,
		FS:           fs,
		Listeners:    listeners,
		Loops:        cfg.IOThreads,
		Clock:        options.Clock,
		Log:          log,
		Console:      Console,
		Reconfigured: func(cfg *config.Config) { level.Set(cfg.LogLevel) },
	})
	if err != nil {
		return nil, err
	}
	var closing context.Context
	closing, s.stop = context.WithCancel(context.Background())
	go s.closeWhenDone(closing)
	return s, nil
}

func (s *Server) closeWhenDone(closing context.Context) {
	select {
	case <-closing.Done():
	case <-s.Server.Done():
	}
	s.err = s.Server.Close()
	close(s.stopped)
}

// Dial returns an in-process connection.
func (s *Server) Dial(ctx context.Context) (net.Conn, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.Server.Done():
		return nil, fmt.Errorf("riffle: the server has stopped: %w", net.ErrClosed)
	default:
		return s.Connect(), nil
	}
}

// Done is closed once the server has stopped, for whatever reason.
func (s *Server) Done() <-chan struct{} { return s.stopped }

// Close may be called more than once.
func (s *Server) Close() error {
	s.stop()
	<-s.stopped
	return s.err
}

// listen opens addr and the sockets that cfg asks for. It returns cfg with the
// address that it got, which INFO and CONFIG GET then report.
func listen(cfg *config.Config, addr string) (_ *config.Config, listeners []net.Listener, err error) {
	if cfg.Port != 0 || cfg.TLS.Port != 0 || cfg.UnixSocket != "" {
		if listeners, err = server.Listen(cfg); err != nil {
			return nil, nil, err
		}
	}
	if addr == "" {
		return cfg, listeners, nil
	}
	l, err := net.Listen("tcp", addr)
	if err == nil {
		listeners = append([]net.Listener{l}, listeners...)
		cfg, err = withAddress(cfg, l.Addr().(*net.TCPAddr))
	}
	if err != nil {
		for _, l := range listeners {
			err = errors.Join(err, l.Close())
		}
		return nil, nil, err
	}
	return cfg, listeners, nil
}

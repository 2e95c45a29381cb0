// Package riffle runs a Redis-compatible server inside a Go program.
//
//	server, err := riffle.Start(riffle.Options{Dir: "data"})
//	if err != nil { ... }
//	defer server.Close()
//	client := redis.NewClient(&redis.Options{Dialer: server.Dial})
//
// It is the whole server, with every command, and any Redis client can talk to
// it. A process may run several. None of them touches the working directory,
// the signals or GOMAXPROCS. For tests, see package riffletest.
package riffle

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/riffledb/riffle/internal/embedded"
)

// Options say how to run a server. With the zero value it keeps its data in
// memory only, opens no socket and logs nothing.
type Options struct {
	// Dir is where the data is journaled, and found again by the next Start. It
	// is created if need be. One server at a time may use it.
	Dir string
	// Addr is a TCP address to listen on, such as "127.0.0.1:6379". Port 0 picks
	// a free one. [Server.Dial] needs none.
	Addr string
	// Args are further settings, as the riffle and redis-server programs take
	// them: perhaps a configuration file, and then "--maxmemory", "1gb" and so on.
	Args []string
	// Log receives what the loglevel setting lets through.
	Log *slog.Logger
}

// A Server is a running Riffle. It is safe for concurrent use.
type Server struct{ running *embedded.Server }

// Start loads the data, if there is any, and returns a server that is ready.
func Start(options Options) (*Server, error) {
	running, err := embedded.Start(embedded.Options{
		Dir: options.Dir, Addr: options.Addr, Args: options.Args, Log: options.Log, Clock: time.Now,
	})
	if err != nil {
		return nil, fmt.Errorf("riffle: %w", err)
	}
	return &Server{running}, nil
}

// Addr returns the TCP address that the server started on, or "" if it has none.
func (s *Server) Addr() string { return s.running.Addr }

// ConsoleURL returns the address of the web console, or "" if there is none.
// See package [github.com/riffledb/riffle/console].
func (s *Server) ConsoleURL() string { return s.running.ConsoleURL() }

// Dial returns a connection that never leaves the process. It ignores the
// network and the address, which it takes in order to fit where clients expect
// [net.Dialer.DialContext]. Once the server has stopped, the error matches
// [net.ErrClosed].
func (s *Server) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return s.running.Dial(ctx)
}

// Done is closed when the server has stopped: by Close, by a client's SHUTDOWN,
// or because the disk has failed. Close then says whether any data was lost.
func (s *Server) Done() <-chan struct{} { return s.running.Done() }

// Close disconnects the clients, saves as the settings ask, and gives back the
// server's memory and goroutines. An error means that the disk lacks some of
// the data. Later calls return what the first did.
func (s *Server) Close() error { return s.running.Close() }

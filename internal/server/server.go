// Package server connects clients to a command engine.
//
// What a connection does with bytes is written once, in [conn]. Two drivers
// move those bytes: an event loop per core on Linux, and a goroutine for each
// connection everywhere else.
package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/persist"
	"github.com/riffledb/riffle/internal/replica"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/script"
	"github.com/riffledb/riffle/internal/vfs"
)

const (
	tickInterval = 100 * time.Millisecond
	// sweepBudget is the part of each tick that may go to deleting expired keys.
	sweepBudget = tickInterval / 4
	// ticksPerTrim is how often unused memory is given back.
	ticksPerTrim = 10
)

// Options say how to run a server.
type Options struct {
	Config *config.Config
	// FS is the directory for the data.
	FS vfs.FS
	// Listeners are where clients connect. The server closes them.
	Listeners []net.Listener
	// PeerListener and DialPeer, if set, are how a member of a cluster meets the
	// others, in place of the network.
	PeerListener net.Listener
	DialPeer     func(ctx context.Context, address string) (net.Conn, error)
	// Loops is the number of event loops. With none, or on a system that has
	// none, each connection gets a goroutine.
	Loops int
	Clock func() time.Time
	Log   *slog.Logger
	// Interrupt, if set, makes Start give up loading when it ends.
	Interrupt context.Context
	// Console is needed for the http setting. It is handed in so that a program
	// that embeds a server need not compile it.
	Console func(ConsoleOptions) (Console, error)
	// Reconfigured, if set, is called after CONFIG SET.
	Reconfigured func(*config.Config)
}

// A Server serves clients until it is closed.
type Server struct {
	engine      *command.Engine
	store       storage
	scripts     script.Host
	replication replica.Host
	gate        gate
	log         *slog.Logger
	loops       loops
	workers     workerPool
	secure      securePort
	console     Console // Nil without the http setting.

	listenersMu sync.Mutex
	listeners   []net.Listener

	// done ends when the server should be closed, and closed when it has been.
	done       context.Context
	wantClosed context.CancelCauseFunc
	closed     chan struct{}
	// accepting counts the goroutines of listeners and handshakes, and running all the others.
	accepting, running sync.WaitGroup
}

// ErrInterrupted means that the server was told to stop while it was loading.
var ErrInterrupted = errors.New("stopped while loading")

// Start loads the data and starts serving. If loading is slow, clients are
// told so meanwhile.
func Start(options Options) (*Server, error) {
	s := &Server{log: options.Log, listeners: options.Listeners, closed: make(chan struct{})}
	s.done, s.wantClosed = context.WithCancelCause(context.Background())
	if err := s.assemble(options); err != nil {
		closeAll(s.listeners)
		return nil, err
	}
	open := sync.OnceFunc(func() {
		s.listenersMu.Lock()
		defer s.listenersMu.Unlock()
		s.acceptFrom(s.listeners)
	})
	err := s.loops.start(options.Loops, s.engine, &s.gate, &s.running)
	if err == nil {
		err = s.openConsole(options.Console)
	}
	if err == nil {
		err = s.load(options.Interrupt, open)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.replication.Start()
	s.running.Go(s.keepHouse)
	open()
	return s, nil
}

func (s *Server) load(interrupt context.Context, slow func()) error {
	if interrupt != nil {
		if interrupt.Err() != nil {
			return ErrInterrupted
		}
		defer context.AfterFunc(interrupt, func() { s.wantClosed(nil) })()
	}
	err := s.store.Load(s.done, slow)
	if errors.Is(err, context.Canceled) {
		return ErrInterrupted
	}
	return err
}

func (s *Server) assemble(options Options) (err error) {
	if err := s.secure.configure(options.Config); err != nil {
		return err
	}
	keeping := persist.Options{
		FS:       options.FS,
		Clock:    options.Clock,
		Log:      options.Log,
		Preamble: func() []resp.Args { return append(s.scripts.Recreate(), s.replication.Recreate()...) },
		OnCommit: s.gate.wakeAll,
		OnFatal:  s.wantClosed,
	}
	parts := command.Options{
		Config: options.Config,
		Clock:  options.Clock,
		Log:    options.Log,
		Reconfigure: func(next *config.Config, changes []config.Setting) error {
			err := s.reconfigure(next, changes)
			if err == nil && options.Reconfigured != nil {
				options.Reconfigured(next)
			}
			return err
		},
		Shutdown:      func() { s.wantClosed(nil) },
		ReportScripts: s.scripts.Report,
		Replication:   &s.replication,
	}
	if options.Config.ClusterEnabled {
		node, err := s.newNode(options, keeping)
		if err != nil {
			return err
		}
		s.store, parts.Cluster, parts.LogCommands = node, node, append(node.LogCommands(), s.scripts.LogCommands()...)
	} else {
		s.store = persist.New(keeping)
	}
	parts.Storage, parts.Groups = s.store, commands(&s.scripts, s.store, &s.replication)
	if s.engine, err = command.NewEngine(parts); err != nil {
		return errors.Join(err, s.store.Close())
	}
	s.store.Attach(s.engine)
	s.attachReplication(options.FS)
	s.gate.store, s.workers.engine = s.store, s.engine
	return nil
}

// reconfigure brings certificates and sockets into line with next, both or neither.
func (s *Server) reconfigure(next *config.Config, changes []config.Setting) error {
	clients, members := s.secure.config.Load(), s.secure.members.Load()
	err := s.secure.reconfigure(next, changes)
	if err == nil {
		err = s.relisten(s.engine.Config(), next)
	}
	if err != nil {
		s.secure.config.Store(clients)
		s.secure.members.Store(members)
	}
	return err
}

// Commands returns every command that a server has.
func Commands() []command.Group {
	return commands(new(script.Host), new(persist.Store), new(replica.Host))
}

func commands(scripts *script.Host, store storage, replication *replica.Host) []command.Group {
	return append(command.Groups(), store.Commands(), replication.Commands(), scripts.Commands())
}

// Done is closed when the server should be: a client has sent SHUTDOWN, or the
// disk has failed.
func (s *Server) Done() <-chan struct{} { return s.done.Done() }

// PrepareStop saves what Close would, while the server can still stay up if that
// fails. An error means that closing would lose data.
func (s *Server) PrepareStop() error { return s.store.PrepareStop() }

// Close disconnects the clients, waits for running commands, saves as the
// settings ask, and frees the data. An error means that the disk lacks some of it.
func (s *Server) Close() error {
	s.wantClosed(nil)
	s.listenersMu.Lock()
	closeAll(s.listeners)
	s.listenersMu.Unlock()
	s.accepting.Wait()
	if errors.Is(context.Cause(s.done), context.Canceled) { // Otherwise the disk has failed.
		s.replication.Drain()
	}
	s.engine.Stop()
	s.closeConsole()
	s.gate.wakeAll()
	s.loops.stop()
	close(s.closed)
	s.running.Wait()
	s.replication.Close()
	s.workers.trim()
	err := s.store.Close()
	s.engine.Close()
	return err
}

func (s *Server) keepHouse() {
	sweeper := s.engine.Keyspace().NewSweeper()
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for tick := 1; ; tick++ {
		select {
		case <-s.closed:
			return
		case <-ticker.C:
		}
		if start := time.Now(); s.engine.MaySweep() {
			sweeper.Sweep(sweepBudget)
			s.engine.NoteLatency("expire-cycle", time.Since(start))
		}
		s.engine.Tick()
		s.store.Tick()
		s.replication.Tick()
		s.gate.wakeAll() // After a full disk, any Flush may be the one that succeeds.
		if tick%ticksPerTrim == 0 {
			s.workers.trim()
			arena.Release()
		}
	}
}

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
	// Loops is the number of event loops. With none, or on a system that has
	// none, each connection gets a goroutine.
	Loops int
	Clock func() time.Time
	Log   *slog.Logger
	// Interrupt, if set, makes Start give up loading when it ends.
	Interrupt context.Context
	// Reconfigured, if set, is called after CONFIG SET.
	Reconfigured func(*config.Config)
}

// A Server serves clients until it is closed.
type Server struct {
	engine    *command.Engine
	store     *persist.Store
	scripts   script.Host
	gate      gate
	log       *slog.Logger
	listeners []net.Listener
	loops     loops
	workers   workerPool

	// done ends when the server should be closed, and closed when it has been.
	done       context.Context
	wantClosed context.CancelCauseFunc
	closed     chan struct{}
	// accepting counts the listeners' goroutines, and running all the others.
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
		for _, l := range s.listeners {
			s.accepting.Go(func() { s.accept(l) })
		}
	})
	err := s.loops.start(options.Loops, s.engine, &s.gate, &s.running)
	if err == nil {
		err = s.load(options.Interrupt, open)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.running.Go(s.keepHouse)
	open()
	return s, nil
}

func (s *Server) load(interrupt context.Context, slow func()) error {
	if interrupt != nil {
		defer context.AfterFunc(interrupt, func() { s.wantClosed(nil) })()
	}
	err := s.store.Load(s.done, slow)
	if errors.Is(err, context.Canceled) {
		return ErrInterrupted
	}
	return err
}

func (s *Server) assemble(options Options) (err error) {
	if options.Reconfigured == nil {
		options.Reconfigured = func(*config.Config) {}
	}
	s.store = persist.New(persist.Options{
		FS:       options.FS,
		Clock:    options.Clock,
		Log:      options.Log,
		Preamble: s.scripts.Recreate,
		OnCommit: s.gate.wakeAll,
		OnFatal:  s.wantClosed,
	})
	s.engine, err = command.NewEngine(command.Options{
		Config:       options.Config,
		Groups:       commands(&s.scripts, s.store),
		Storage:      s.store,
		Clock:        options.Clock,
		Log:          options.Log,
		Reconfigured: options.Reconfigured,
		Shutdown:     func() { s.wantClosed(nil) },
	})
	s.store.Attach(s.engine)
	s.gate.store, s.workers.engine = s.store, s.engine
	return err
}

// Commands returns every command that a server has.
func Commands() []command.Group { return commands(new(script.Host), new(persist.Store)) }

func commands(scripts *script.Host, store *persist.Store) []command.Group {
	return append(command.Groups(), store.Commands(), scripts.Commands())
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
	closeAll(s.listeners)
	s.accepting.Wait()
	s.engine.Stop()
	s.gate.wakeAll()
	s.loops.stop()
	close(s.closed)
	s.running.Wait()
	s.workers.trim()
	err := s.store.Close()
	s.engine.Close()
	return err
}

func (s *Server) accept(l net.Listener) {
	for {
		nc, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			err = s.admit(nc)
		}
		if err != nil {
			// Most likely out of descriptors. Clients wait in the backlog meanwhile.
			s.log.Warn("cannot accept a client", "cause", err)
			time.Sleep(tickInterval)
		}
	}
}

// admit gives nc a session and a driver.
func (s *Server) admit(nc net.Conn) error {
	peer := peerOf(nc)
	if tcp, ok := nc.(*net.TCPConn); ok {
		idle := s.engine.Config().TCPKeepalive
		// A connection that refuses has already broken, as its first read will show.
		_ = tcp.SetKeepAliveConfig(net.KeepAliveConfig{Enable: idle > 0, Idle: idle, Interval: max(idle/3, time.Second), Count: 3})
	}
	if s.loops.running() {
		return s.loops.adopt(nc, peer)
	}
	peer.Hangup = func() { nc.Close() }
	if session := openSession(s.engine, nc, peer); session != nil {
		d := &streamDriver{conn: conn{session: session}, stream: nc, workers: &s.workers, gate: &s.gate}
		s.running.Go(d.run)
	}
	return nil
}

// openSession returns a session for nc, or tells the client why not and closes it.
func openSession(engine *command.Engine, nc net.Conn, peer command.Peer) *command.Session {
	session, err := engine.NewSession(peer)
	if err != nil {
		// A new socket has room for a line, and there is nobody to tell if not.
		_, _ = nc.Write([]byte("-" + err.Error() + "\r\n"))
		nc.Close()
	}
	return session
}

func peerOf(nc net.Conn) command.Peer {
	local := nc.LocalAddr().String()
	if remote, ok := nc.RemoteAddr().(*net.TCPAddr); ok {
		return command.Peer{Addr: remote.String(), LocalAddr: local, FD: -1, Local: remote.IP.IsLoopback()}
	}
	return command.Peer{Addr: local + ":0", LocalAddr: local + ":0", FD: -1, Local: true, Unix: true}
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
		sweeper.Sweep(sweepBudget)
		s.engine.Tick()
		s.store.Tick()
		s.gate.wakeAll() // After a full disk, any Flush may be the one that succeeds.
		if tick%ticksPerTrim == 0 {
			s.workers.trim()
			arena.Release()
		}
	}
}

package command

import (
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/pubsub"
	"github.com/riffledb/riffle/internal/resp"
)

// A Peer is the connection behind a session.
type Peer struct {
	Addr, LocalAddr string
	FD              int // The file descriptor, or -1.
	// Local is true for a loopback address or a Unix socket.
	Local, Unix bool
	// Stationary means that it cannot follow a redirect to another member of a cluster.
	Stationary bool
	// Certified are the user names that its TLS certificate vouches for.
	Certified []string
	// Hangup breaks the connection. It may be called from any goroutine, more
	// than once, and after the session is closed.
	Hangup func()
}

// A Session is the state of one client. One goroutine at a time may use it.
type Session struct {
	engine *Engine
	// cluster is nil on a single server.
	cluster Cluster
	id      int64
	peer    Peer
	opened  time.Time
	parser  resp.Parser

	// These are valid during Process.
	worker *Worker
	tx     *keyspace.Tx
	config *config.Config

	profile
	authenticated bool
	multi         multi
	watch         keyspace.Watch
	feed          Feed
	awaited       uint64
	routing       routing
	// nested is set while a MULTI block or a script runs its commands.
	nested bool
	// closing means that nothing more is to be run, only replies to be sent.
	closing bool
	// spent means that the client has had its share of this turn of the loop.
	spent bool
	// evictable means that eviction can make up for what the running command takes.
	evictable bool
	// scrutinized means that every call is timed, and shown to any monitors.
	scrutinized bool
	// muted means that the running command's reply will be dropped.
	muted bool
	// scripting is set while a script runs, and callError is the last error that its commands met.
	scripting bool
	callError string
	// synced is the journal's mark as of the last WAITAOF.
	synced uint64

	// Other clients reach these.
	account    atomic.Pointer[acl.Account]
	mail       mailbox
	blocked    atomic.Pointer[blockage]
	subscribed atomic.Bool
	tracker    atomic.Pointer[tracker] // Nil until tracking is first turned on.
	killed     atomic.Bool
	sent       atomic.Int64 // Bytes.
	lastActive atomic.Int64 // In Unix milliseconds.
	shownMu    sync.Mutex
	shown      profile
}

// working is the lastActive of a client whose command is taking long.
const working = math.MaxInt64

// A profile is what CLIENT LIST shows of a session.
type profile struct {
	*labels
	last            *Command
	db              int
	queued, watched int // queued is -1 outside MULTI.
	unread          int
	subscriptions   pubsub.Counts
	commands        int64
	received        int64 // Bytes.
	queuedBytes     int
	modes           modes
	resp3           bool
}

// labels are never changed once a profile points to them.
type labels struct{ name, libName, libVersion string }

var (
	errTooManyClients = errors.New("ERR max number of clients reached")
	errProtectedMode  = errors.New("DENIED Riffle is running in protected mode: the default user has no password, " +
		"so it accepts connections only from the loopback interface. Set one with requirepass, or, " +
		"if nobody untrusted can reach this port, run CONFIG SET protected-mode no from the server's own host")
)

// NewSession admits a client, or returns the error that it is to be sent.
func (e *Engine) NewSession(peer Peer) (*Session, error) {
	cfg := e.Config()
	s := &Session{engine: e, cluster: e.options.Cluster, peer: peer, opened: e.options.Clock()}
	s.signOut()
	s.profile = profile{labels: new(labels), queued: -1}
	s.shown = s.profile
	s.lastActive.Store(s.opened.UnixMilli())
	var err error
	switch {
	case cfg.ProtectedMode && !peer.Local && s.user().NoPass():
		err = errProtectedMode
	case !e.clients.add(s, cfg.MaxClients):
		err = errTooManyClients
	default:
		e.counters.add(&tally{connections: 1})
		s.signInByCertificate()
		return s, nil
	}
	e.counters.add(&tally{rejected: 1})
	return nil, err
}

// Close ends the session.
func (s *Session) Close() {
	if s.feed != nil {
		s.feed.Close()
	}
	s.stopDelivery()
	s.stopMonitoring()
	s.stopTracking()
	s.engine.keyspace.Unwatch(&s.watch)
	s.engine.clients.remove(s)
}

// Closing reports whether the connection is to be closed once its replies are sent.
func (s *Session) Closing() bool { return s.closing }

// Engine returns the engine that the session belongs to.
func (s *Session) Engine() *Engine { return s.engine }

// Tx returns the transaction of the command that is running.
func (s *Session) Tx() *keyspace.Tx { return s.tx }

// Select switches the session to another database.
func (s *Session) Select(db int) {
	s.db = db
	s.tx.Select(db)
}

// Killed reports whether the server has broken the connection.
func (s *Session) Killed() bool { return s.killed.Load() }

func (s *Session) kill() {
	s.killed.Store(true)
	s.peer.Hangup()
}

func (s *Session) noteActivity(wk *Worker) {
	if now := int64(wk.tx.Now()); s.lastActive.Load() != now {
		s.lastActive.Store(now)
	}
}

// show brings what other clients see of the session up to date.
func (s *Session) show(w *resp.Writer) {
	s.resp3 = w.RESP3
	s.showNow()
}

func (s *Session) showNow() {
	s.queued, s.queuedBytes, s.watched = -1, s.multi.size, s.watch.Len()
	if s.multi.open {
		s.queued = len(s.multi.queue)
	}
	s.shownMu.Lock()
	s.shown = s.profile
	s.shownMu.Unlock()
}

// lastShown returns what other clients see of the session.
func (s *Session) lastShown() profile {
	s.shownMu.Lock()
	defer s.shownMu.Unlock()
	return s.shown
}

// Incoming returns a length that the unprocessed input must reach before it need
// be looked at again. It is 0 under a limit that watches input as it comes.
func (s *Session) Incoming() int {
	n, cfg := s.parser.Incoming(), s.config
	if n == 0 || cfg.Timeout > 0 || clientsLimit(cfg) > 0 || int64(n+s.multi.size) > cfg.ClientQueryBufferLimit {
		return 0
	}
	return n
}

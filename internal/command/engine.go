package command

import (
	"log/slog"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/pubsub"
)

// Options are what an Engine needs from the server around it.
type Options struct {
	Config *config.Config
	// Groups are the commands to serve.
	Groups []Group
	// LogCommands are known only to a [Replayer].
	LogCommands []Command
	Storage     Storage
	Replication Replication
	// Cluster is nil on a single server.
	Cluster Cluster
	Clock   func() time.Time
	Log     *slog.Logger
	// Reconfigure is called for CONFIG SET, which it can refuse, and Shutdown
	// for SHUTDOWN. Neither may wait for a command to finish.
	Reconfigure func(next *config.Config, changes []config.Setting) error
	Shutdown    func()
	// ReportScripts, if set, gives INFO its fields about scripts and functions.
	ReportScripts func(field func(name string, value any))
}

// An Engine is the data, commands and settings that a server's clients share.
type Engine struct {
	options  Options
	keyspace *keyspace.Keyspace
	table    *Table
	clients  registry
	users    *acl.Directory
	denials  acl.Log
	channels pubsub.Hub[*Session]
	tracking trackingTable
	facts    facts
	counters counters
	excess   excess
	ledger   *ledger
	slowlog  slowlog
	spikes   spikeLog
	monitors monitors
	pause    pause
	room     waitingRoom
	herald   herald
	// sweepsOff is for DEBUG SET-ACTIVE-EXPIRE.
	sweepsOff atomic.Bool
	stopping  atomic.Bool
	// cutOff is for a replica without a link, and hurried for SHUTDOWN NOW.
	cutOff, hurried atomic.Bool

	config   atomic.Pointer[config.Config]
	configMu sync.Mutex // Held to change or save the configuration.
}

// NewEngine returns an engine with empty databases.
func NewEngine(options Options) (*Engine, error) {
	cfg := options.Config
	table, err := NewTable(options.Groups, cfg.RenamedCommands)
	if err != nil {
		return nil, err
	}
	if options.Cluster != nil {
		table.adaptToCluster()
	}
	ks, err := newKeyspace(cfg, options.Clock)
	if err != nil {
		return nil, err
	}
	e := &Engine{options: options, keyspace: ks, table: table, facts: newFacts(options.Clock(), ks.Used()), ledger: newLedger(table)}
	e.ledger.distributes.Store(cfg.LatencyTracking)
	e.pause.data = ks
	e.config.Store(cfg)
	ks.SetBudget(budgetOf(cfg))
	e.tracking.init(e)
	ks.SetObservers(e.newNotifier)
	e.heedEvents(cfg)
	e.users = acl.NewDirectory(e.ruleParser(cfg).DefaultUser(cfg.RequirePass))
	if err := e.loadUsers(); err != nil {
		ks.Close()
		return nil, err
	}
	return e, nil
}

func newKeyspace(cfg *config.Config, clock func() time.Time) (*keyspace.Keyspace, error) {
	if cfg.ClusterEnabled {
		return keyspace.NewBySlot(limitsOf(cfg), clock)
	}
	return keyspace.New(cfg.Databases, limitsOf(cfg), clock)
}

// Close frees the data. Every session and worker must be closed first.
func (e *Engine) Close() {
	e.pause.lift() // Its timer would keep the engine alive.
	e.tracking.close()
	e.keyspace.Close()
}

// Config returns the settings as they are now.
func (e *Engine) Config() *config.Config { return e.config.Load() }

// Keyspace returns the engine's data.
func (e *Engine) Keyspace() *keyspace.Keyspace { return e.keyspace }

// Table returns the engine's commands.
func (e *Engine) Table() *Table { return e.table }

// Log returns the server's log.
func (e *Engine) Log() *slog.Logger { return e.options.Log }

// Tick does the engine's housekeeping. The server calls it several times a second.
func (e *Engine) Tick() {
	now := e.options.Clock()
	e.counters.sample(now, e.keyspace.Used())
	e.tendMemory()
	if !e.Paused() {
		e.serveNeglected()
	}
	e.tracking.tidy()
	e.dropIdleClients(now)
}

func (e *Engine) dropIdleClients(now time.Time) {
	if timeout := e.Config().Timeout; timeout > 0 && !e.Paused() {
		e.clients.dropIdle(now.Add(-timeout))
	}
}

// maxBulk caps proto-max-bulk-len at what a record can hold.
func maxBulk(cfg *config.Config) int { return int(min(cfg.ProtoMaxBulkLen, math.MaxInt32)) }

func limitsOf(cfg *config.Config) object.Limits {
	return object.Limits{
		HashEntries: cfg.HashMaxListpackEntries,
		HashValue:   cfg.HashMaxListpackValue,
		SetIntegers: cfg.SetMaxIntsetEntries,
		SetEntries:  cfg.SetMaxListpackEntries,
		SetValue:    cfg.SetMaxListpackValue,
		ZSetEntries: cfg.ZsetMaxListpackEntries,
		ZSetValue:   cfg.ZsetMaxListpackValue,
		ListSize:    cfg.ListMaxListpackSize,

		SparseSketchSize: cfg.HLLSparseMaxBytes,

		StringSize: maxBulk(cfg),

		StreamNodeBytes:      cfg.StreamNodeMaxBytes,
		StreamNodeEntries:    cfg.StreamNodeMaxEntries,
		StreamReceiptSeconds: cfg.StreamIdmpDuration,
		StreamReceipts:       cfg.StreamIdmpMaxsize,
	}
}

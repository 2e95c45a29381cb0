// Package replica speaks Redis's replication protocol, as a primary and as a replica.
//
// # History
//
// A primary's writes form one stream of commands. An ID names the stream, and an
// offset counts its bytes, so the two together name a state of the data. A
// replica that has lost its link asks to go on from its offset, which the
// primary grants if its backlog still reaches back so far. Otherwise it sends an
// RDB file first or, to another Riffle, a snapshot.
//
// A replica passes on the very bytes that it gets, and so can serve
// replicas of its own or, once promoted, its former primary.
//
// There is no stream until the first replica asks, so a server without any pays nothing.
//
// # Locking
//
// Whatever ties the stream to the data holds the keyspace's turn: a change of
// role, the instant of a full sync, and a replica's applying a batch. The
// [Host]'s mutex comes after the turn and the shards, and is never held for long.
package replica

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/script"
	"github.com/riffledb/riffle/internal/vfs"
)

// A Store keeps what a replica receives. A primary needs none: its replicas'
// connections wait for the log just as any client's does.
type Store interface {
	// Reserve says why effects of about size bytes could not be kept, if they could not.
	Reserve(size int) error
	// Flush hands the effects so far to the system, and Sync to the disk.
	Flush()
	Sync() error
	// Replace replaces all data by that of a snapshot or an RDB file, and calls loaded before that is saved.
	Replace(ctx context.Context, name string, loaded func()) error
}

// Options are what a Host needs from the server around it.
type Options struct {
	Engine  *command.Engine
	Scripts *script.Host
	Store   Store
	// FS is the store's directory, where full syncs keep their files for a while.
	FS vfs.FS
	// Port returns the port on which clients connect, with TLS or without.
	Port func(secure bool) int
}

// A Host is one server's part in replication. The zero value can declare its
// commands, and replay a journal.
type Host struct {
	Options
	command.Renderer
	log *slog.Logger

	// closing ends the work in the background, and running counts it.
	closing context.Context
	cancel  func()
	running sync.WaitGroup
	// transfers has a place for each full sync that may run at once.
	transfers chan struct{}
	good      atomic.Int32

	// checking guards waiters, and comes before mu.
	checking sync.Mutex
	waiters  []func() (done bool)

	mu sync.Mutex
	history
	// salvaged means that the snapshot which was loaded had been repaired.
	salvaged bool
	// mark is what the log must reach before the stream so far may leave.
	mark      uint64
	followers []*follower
	// pinged is when the followers last were, and accompanied when there last were any.
	pinged, accompanied time.Time
	link                *link // Nil on a primary.
	failover            *failover
}

// maxTransfers bounds the snapshots that full syncs keep on disk.
const maxTransfers = 4

// Attach must come before the data is loaded.
func (h *Host) Attach(options Options) {
	h.Options, h.log = options, options.Engine.Log()
	h.closing, h.cancel = context.WithCancel(context.Background())
	h.transfers = make(chan struct{}, maxTransfers)
	h.forget()
	if len(h.Engine.Config().ReplicaOf) > 0 {
		h.Engine.SetCutOff(true)
		h.Engine.Exclusively(func(tx *keyspace.Tx) { h.Engine.SetFollowing(tx, true) })
	}
}

// Start follows the primary that the settings name, if any, once the data has loaded.
func (h *Host) Start() {
	h.mu.Lock()
	wasReplica := h.kept
	h.mu.Unlock()
	switch to := h.Engine.Config().ReplicaOf; {
	case len(to) > 0:
		h.Engine.Exclusively(func(tx *keyspace.Tx) { h.follow(tx, addressOf(to), nil) })
	case wasReplica:
		h.Engine.Exclusively(h.disown)
	}
}

// Close ends the link and any full syncs. No command may be running.
func (h *Host) Close() {
	h.cancel()
	h.running.Wait()
}

// Reset disconnects the replicas and ends the stream. It is for when the data
// changes in a way that they cannot be told.
func (h *Host) Reset() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.reset()
}

func (h *Host) reset() {
	h.Engine.Keyspace().StopRelay()
	h.dropFollowers()
	h.forget()
}

var pingCommand = resp.AppendRequest(nil, []byte("PING"))

// Tick does what has become due. The server calls it several times a second.
func (h *Host) Tick() {
	h.mu.Lock()
	cfg, now := h.Engine.Config(), time.Now()
	h.review(cfg, now)
	switch {
	case len(h.followers) > 0:
		// A paused server's offset must stand still, for a replica to catch up with it.
		if h.accompanied = now; h.relaying && now.Sub(h.pinged) >= cfg.ReplPingPeriod && !h.Engine.Paused() {
			h.pinged = now
			h.write(pingCommand)
		}
	case h.relaying && cfg.ReplBacklogTTL > 0 && now.Sub(h.accompanied) > cfg.ReplBacklogTTL:
		h.reset()
	}
	h.trim()
	h.mu.Unlock()
	h.checkWaiters()
}

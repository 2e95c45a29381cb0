// Package cluster makes a server one member of one shard of a cluster.
//
// A shard is a Raft group. Its leader runs a command as a single server does,
// gives the effects to the group instead of a journal, and holds the reply
// until they have committed. Followers replay the effects. The map of the
// cluster is changed by effects too, so a write and a change of its slot's
// owner have the same order on every member.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/consensus"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/peer"
	"github.com/riffledb/riffle/internal/persist"
	"github.com/riffledb/riffle/internal/topology"
)

// Options are what a Node needs from the server around it.
type Options struct {
	persist.Options
	// Mesh reaches the other members. The node starts it and closes it.
	Mesh *peer.Mesh
	// Self is where others reach this member. Its ID is kept with the data.
	Self topology.Member
}

// A Node is an engine's [command.Storage] and its [command.Cluster].
type Node struct {
	// The store only writes dump.rdb.
	*persist.Store
	engine *command.Engine
	mesh   *peer.Mesh
	group  *consensus.Group
	// replayer applies what other members ran.
	replayer *command.Replayer
	log      *slog.Logger

	views   views
	errands dispatcher
	bus     bus
	// updating admits one Update at a time.
	updating await.Turn
	// reshaping admits one change of members at a time.
	reshaping await.Turn
	// reign is the latest in which this member led, or nil.
	reign    atomic.Pointer[reign]
	progress await.Broadcast
	moves    moves
	duties   []func(context.Context)
	// opened is set once the group is there, and restoring while data is replaced.
	opened, restoring atomic.Bool

	// failure is why the group stopped by itself, for Close to return.
	failure atomic.Pointer[error]
	closing context.Context
	cancel  func()
	tasks   []func(context.Context)
	running sync.WaitGroup
}

// New returns a node, which is loading until [Node.Load] has returned.
func New(options Options) *Node {
	n := &Node{mesh: options.Mesh, log: options.Log, updating: await.NewTurn(), reshaping: await.NewTurn()}
	n.closing, n.cancel = context.WithCancel(context.Background())
	options.Keeper = keeper{n}
	n.Store = persist.New(options.Options)
	n.views.current.Store(topology.NewView(topology.Map{}, options.Self, "", false, nil))
	n.views.settled.Store(new(topology.Map))
	return n
}

// Attach gives the node its engine. It must come before any other call.
func (n *Node) Attach(engine *command.Engine) {
	n.engine = engine
	n.Store.Attach(engine)
}

// assemble connects the node's parts. It runs before the log is replayed and
// before any peer is answered, so n.group is not there yet.
func (n *Node) assemble() {
	n.assembleRouting()
	n.assembleSurvey()
	n.assembleMembership()
	n.assembleMoves()
	n.mesh.Handle(raftService, func(ctx context.Context, conn net.Conn) { n.group.Serve(ctx, conn) })
}

const raftService = "raft"

// Load recovers the member's data, and joins its group. It calls slow if that
// takes long enough for clients to want an answer, and gives up if ctx ends.
func (n *Node) Load(ctx context.Context, slow func()) error {
	defer n.Narrate(slow)()
	id, err := n.OpenMember()
	if err != nil {
		return err
	}
	n.exclusively(func(tx *keyspace.Tx) {
		n.engine.SetFollowing(tx, true)
		n.revise(func(d *draft) { d.self.ID = id })
	})
	n.replayer = n.engine.NewLiveReplayer()
	n.assemble()
	defer context.AfterFunc(ctx, n.cancel)()
	n.group, err = consensus.Open(ctx, consensus.Options{
		ID: raftID(id), FS: n.FS, Machine: machine{n}, Log: n.log, OnFatal: n.stopFor,
		ElectionTimeout: n.engine.Config().ClusterElectionTimeout,
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			return n.mesh.Dial(ctx, address, raftService)
		},
	})
	if err != nil {
		return err
	}
	if err := n.checkAddress(ctx); err != nil {
		return err
	}
	n.engine.Keyspace().ResetStats()
	n.opened.Store(true)
	n.progress.Raise()
	n.mesh.Start()
	for _, task := range n.tasks {
		n.running.Go(func() { task(n.closing) })
	}
	return nil
}

// Go has task run from when the node has loaded until it is closed.
func (n *Node) Go(task func(context.Context)) {
	if n.opened.Load() {
		n.running.Go(func() { task(n.closing) })
	} else {
		n.tasks = append(n.tasks, task)
	}
}

// stopFor has the server close, since the member can go on no longer.
func (n *Node) stopFor(cause error) {
	if errors.Is(cause, consensus.ErrRemoved) {
		n.log.Warn("this member has been removed from its shard; with an empty dir it can join one again")
	} else {
		n.failure.Store(&cause)
	}
	n.OnFatal(cause)
}

// Close leaves the group. No command may be running.
func (n *Node) Close() error {
	err := n.Finish()
	n.cancel()
	err = errors.Join(err, n.mesh.Close())
	if n.group != nil {
		err = errors.Join(err, n.group.Close())
	}
	if n.running.Wait(); n.replayer != nil {
		n.replayer.Close()
	}
	if failure := n.failure.Load(); failure != nil && !errors.Is(err, *failure) {
		err = errors.Join(*failure, err)
	}
	return errors.Join(err, n.Store.Close())
}

// exclusively runs change while nothing else can touch the data.
func (n *Node) exclusively(change func(*keyspace.Tx)) {
	n.engine.Exclusively(func(tx *keyspace.Tx) {
		tx.HoldAll()
		change(tx)
	})
}

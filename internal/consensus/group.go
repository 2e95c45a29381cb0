package consensus

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/vfs"
)

// Errors that callers can act on.
var (
	ErrNotLeader = errors.New("this member is not the leader")
	ErrNotBlank  = errors.New("the member already belongs to a group")
	ErrRemoved   = errors.New("this member has been removed from its group")
	ErrBacklog   = errors.New("too many writes are waiting to be replicated")
	ErrClosed    = errors.New("the member has stopped")
)

// Options configure a [Group].
type Options struct {
	ID      uint64
	FS      vfs.FS
	Machine Machine
	Log     *slog.Logger
	// Dial connects to the [Group.Serve] of the member at address.
	Dial func(ctx context.Context, address string) (net.Conn, error)

	// OnFatal is called once if the member stops by itself: with [ErrRemoved], or
	// because its disk or its machine failed. Close is still due, but not from it.
	OnFatal func(error)
	// OnChange is called, on any goroutine, after the leader or the members have
	// changed. It must be brief, and may call Status.
	OnChange func()

	// ElectionTimeout is how long a leader may be silent. Members stand for
	// election after once to twice this. The default is 500 ms.
	ElectionTimeout time.Duration
	// CompactAfter is the size of the log at which a snapshot is taken, unless the
	// last snapshot is larger still. The default is 128 MB.
	CompactAfter int64
	// KeepInMemory is how much of the committed log stays in memory. The default is 16 MB.
	KeepInMemory int64
}

// A Machine is the state that a group replicates. Calls come one at a time, and
// a slow one costs no election. Only Advanced, and Snapshot once it has called
// cut, run beside the others.
type Machine interface {
	// Restore replaces all state; nil means empty. It is called at the start, to
	// catch up, and after a deposed leader ran writes that did not pass.
	Restore(snapshot *io.SectionReader) error
	// Apply runs committed rounds that this member did not run itself. It must not change them.
	Apply(entries [][]byte) error
	// Lead begins a reign. All that earlier ones committed has been applied.
	Lead(*Reign)
	// Follow returns when no more Append can come. In a [Group.Transfer] the reign
	// has not yet ended, and its rounds will still pass.
	Follow()
	// Snapshot writes the state as of its one call of cut, during which it must
	// hold off Append. It returns soon once ctx is done, which Restore waits for.
	Snapshot(ctx context.Context, w io.Writer, cut func()) error
	// Advanced says that Passed has risen or the reign has ended. It must be
	// brief, and is called on any goroutine.
	Advanced()
}

const (
	electionTicks  = 20 // Fine ticks make it rare that two members stand at once.
	heartbeatTicks = 2

	pieceSize = 1 << 20 // An entry or a message holds about this much, and under three times it.
	// window is how much may be on its way to one member, or to the disk from a stream.
	window = 8 * pieceSize
)

// A Group is one member's part in a Raft group. It is safe for concurrent use.
//
// Lock order: the applier's turn, mu, Reign.mu.
type Group struct {
	options Options
	ctx     context.Context // Ends when the member stops; its cause says why.
	stop    context.CancelCauseFunc
	running sync.WaitGroup

	disk      *disk
	jobs      *queue[job]
	unwritten atomic.Int64 // Bytes of entries among the jobs.
	full      await.Signal // Sent when a leader finds no room on its disk.
	applier   applier

	// Each of these admits one operation of its kind at a time.
	changing, compacting, receiving await.Turn

	mu         sync.Mutex
	raft       *raft.RawNode
	identity   identity
	log        *raftLog
	last       uint64 // The index of the last entry, written or not.
	restored   uint64 // The index of the last snapshot that Raft has taken from a leader.
	incoming   snapshot
	leader     uint64
	reign      *Reign // Until it ends.
	serving    *Reign // From the return of Lead until the machine follows and the reign has ended.
	yielding   bool   // A transfer is under way, so no reign may begin.
	lastChange uint64 // No change of members has a later index. Raft silently drops another until this is settled.

	links      map[uint64]*link
	callers    map[uint64]*caller
	streams    map[uint64]bool // Who is being caught up.
	loneliness int             // Ticks since a leader was last heard.
	compactAt  time.Time       // No compaction starts by itself before this.

	news    news
	waiters chan struct{} // Closed by the next do.
}

// Open restores the machine and applies what is known to be committed. Without
// files the member is blank, and waits for [Group.Found] or to be added to a group.
func Open(ctx context.Context, options Options) (*Group, error) {
	if err := checkID(options.ID); err != nil {
		return nil, err
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	options.ElectionTimeout = cmp.Or(options.ElectionTimeout, 500*time.Millisecond)
	options.CompactAfter = cmp.Or(options.CompactAfter, 128<<20)
	options.KeepInMemory = cmp.Or(options.KeepInMemory, 16<<20)

	disk, log, err := openDisk(ctx, options)
	if err != nil {
		return nil, err
	}
	g := &Group{
		options:    options,
		disk:       disk,
		jobs:       newQueue[job](),
		full:       await.NewSignal(),
		changing:   await.NewTurn(),
		compacting: await.NewTurn(),
		receiving:  await.NewTurn(),
		identity:   disk.state.identity,
		log:        log,
		last:       log.last(),
		links:      map[uint64]*link{},
		callers:    map[uint64]*caller{},
		streams:    map[uint64]bool{},
	}
	g.applier = applier{g: g, turn: await.NewTurn(), wake: await.NewSignal(), stale: true}
	g.ctx, g.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	if err := g.start(ctx); err != nil {
		g.stop(err)
		return nil, cmp.Or(err, disk.journal.Close())
	}
	return g, nil
}

func (g *Group) start(ctx context.Context) (err error) {
	g.raft, err = raft.NewRawNode(&raft.Config{
		ID:                        g.options.ID,
		ElectionTick:              electionTicks,
		HeartbeatTick:             heartbeatTicks,
		Storage:                   storage{g.log, g.disk.state.hardState()},
		Applied:                   g.log.settled,
		AsyncStorageWrites:        true,
		MaxSizePerMsg:             pieceSize,
		MaxCommittedSizePerReady:  window,
		MaxInflightMsgs:           256,
		MaxInflightBytes:          window,
		CheckQuorum:               true,
		PreVote:                   true,
		ReadOnlyOption:            raft.ReadOnlySafe,
		DisableProposalForwarding: true,
		StepDownOnRemoval:         true,
		Logger:                    raftLogger{g.options.Log},
	})
	if err != nil {
		return err
	}
	if err := g.applier.catchUp(ctx); err != nil {
		return err
	}
	g.do(func() {
		g.spawn(g.runWriter)
		g.spawn(g.applier.run)
		g.spawn(g.runClock)
		g.spawn(g.abdicateWhenFull)
		g.rosterChanged()
	})
	return nil
}

// Close stops the member, ending any reign. Rounds that have not passed may or may not commit.
func (g *Group) Close() error {
	g.do(func() { g.stop(ErrClosed) })
	g.running.Wait()
	return g.disk.close()
}

// fail stops the member for a reason of its own.
func (g *Group) fail(err error) { g.do(func() { g.giveUp(err) }) }

// giveUp is fail within a [Group.do].
func (g *Group) giveUp(err error) {
	if g.ctx.Err() == nil {
		g.stop(err)
		g.news.fatal = err
	}
}

// spawn starts a goroutine that Close waits for, unless the member has stopped.
// The caller holds mu.
func (g *Group) spawn(run func()) {
	if g.ctx.Err() == nil {
		g.running.Go(run)
	}
}

// enter makes Close wait for a caller's goroutine, and end its context, until it calls leave.
func (g *Group) enter(ctx context.Context) (_ context.Context, leave func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return nil, nil, context.Cause(g.ctx)
	}
	g.running.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	forget := context.AfterFunc(g.ctx, func() { cancel(context.Cause(g.ctx)) })
	return ctx, func() { forget(); cancel(nil); g.running.Done() }, nil
}

// exclusively runs an operation in its turn, as enter describes.
func (g *Group) exclusively(ctx context.Context, t await.Turn, run func(context.Context) error) error {
	ctx, leave, err := g.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	if err := t.Take(ctx); err != nil {
		return err
	}
	defer t.Unlock()
	return run(ctx)
}

// await returns once done, which is called with mu held, reports true.
func (g *Group) await(ctx context.Context, done func() bool) error {
	for {
		g.mu.Lock()
		if done() {
			g.mu.Unlock()
			return nil
		}
		if g.waiters == nil {
			g.waiters = make(chan struct{})
		}
		changed := g.waiters
		g.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// awaitFor is await with a time limit.
func (g *Group) awaitFor(ctx context.Context, limit time.Duration, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return g.await(ctx, done)
}

// peek runs look with mu held.
func (g *Group) peek(look func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	look()
}

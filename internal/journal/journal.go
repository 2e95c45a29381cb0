package journal

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/vfs"
)

// Options configure a [Journal]. The callbacks may be nil. They run on any
// goroutine with locks held: they must be brief, and may call only Committed,
// Appended, Err and Stats.
type Options struct {
	Policy Policy
	// OnCommit is called when Committed has advanced other than by a Flush.
	OnCommit func()
	// OnFatal is called once, with an [ErrSyncFailed], if a sync fails.
	OnFatal func(error)
}

// Journal is a log open for writing. It is safe for concurrent use.
//
// Lock order: filesMu, syncMu, writeMu, spaceMu, pending.mu, the lanes. Flush
// needs only the last four, none of which is held across a sync while writes are allowed.
type Journal struct {
	pending pending
	_       cpu.CacheLinePad

	written   atomic.Uint64 // The Mark that has reached the operating system.
	committed atomic.Uint64
	policy    atomic.Int32
	dirty     atomic.Bool // Something was written since the last sync began.

	// limit is the Mark at which the allocated space runs out, and margin how
	// near to it more space is sought.
	limit, margin atomic.Int64

	stalled errorCell // Why writes fail for now. Changes under writeMu.
	halted  errorCell // Why they fail for good.

	// current is the file being written, or nil while a full disk keeps the
	// journal from starting. Replacing it takes syncMu, writeMu and spaceMu.
	current atomic.Pointer[segment]

	filesMu   await.Turn
	older     []olderFile
	olderSize atomic.Int64

	syncMu await.Turn

	writeMu    sync.Mutex
	queue      []record // Taken from pending, not yet written.
	spare      []byte
	lastNumber uint64 // Of the last record written.

	spaceMu  sync.Mutex
	shortage shortage

	fs         vfs.FS
	options    Options
	recovery   *Recovery
	wakeSyncer await.Signal
	wakeKeeper await.Signal
	stop       chan struct{}
	stopOnce   sync.Once
	background sync.WaitGroup
}

// Open continues the log that [Replay] read, dropping its tails.
//
// A full disk is not an error: the journal then starts by itself when space
// returns, and until then [Journal.Reserve] fails.
func Open(recovery *Recovery, options Options) (*Journal, error) {
	j, err := open(recovery, options)
	if err != nil {
		return nil, err
	}
	j.background.Go(j.runSyncer)
	j.background.Go(j.runKeeper)
	return j, nil
}

// Create starts a log whose first record follows record after, without reading
// any files that are there. The caller has a durable snapshot cut at that
// number; [Journal.RemoveBefore] removes the old files.
func Create(fs vfs.FS, after uint64, options Options) (*Journal, error) {
	numbers, err := listFiles(fs)
	if err != nil {
		return nil, err
	}
	return Open(&Recovery{Last: after, fs: fs, after: after, numbers: numbers}, options)
}

// open is Open without the background work.
func open(recovery *Recovery, options Options) (*Journal, error) {
	j := &Journal{
		pending:    pending{lanes: newLanes(), open: newBuffer(), lastNumber: recovery.Last},
		lastNumber: recovery.Last,
		fs:         recovery.fs,
		options:    options,
		recovery:   recovery,
		filesMu:    await.NewTurn(),
		syncMu:     await.NewTurn(),
		wakeSyncer: await.NewSignal(),
		wakeKeeper: await.NewSignal(),
		stop:       make(chan struct{}),
	}
	j.policy.Store(int32(options.Policy))
	if err := j.start(); err != nil {
		if !vfs.IsFull(err) || errors.Is(err, ErrSyncFailed) {
			return nil, err
		}
		j.stalled.set(err)
	}
	j.wakeKeeper.Send()
	return j, nil
}

// start readies the recovered files for writing. It can be repeated if it fails.
func (j *Journal) start() error {
	j.filesMu.Lock()
	defer j.filesMu.Unlock()
	current, older, err := j.recovery.resume()
	if err != nil {
		return err
	}
	j.setOlder(older)
	j.writeTo(current)
	return nil
}

// Err returns why the journal cannot write at present, or nil if it can.
func (j *Journal) Err() error {
	if err := j.halted.get(); err != nil {
		return err
	}
	return j.stalled.get()
}

// Stats describe the size of a journal in bytes.
type Stats struct {
	Size        int64 // Of all its files, without the space allocated ahead.
	CurrentSize int64 // The part of Size written since the last rotation.
	Pending     int64 // Appended but not yet written.
}

// Stats never waits for the disk.
func (j *Journal) Stats() (s Stats) {
	if current := j.current.Load(); current != nil {
		s.CurrentSize = current.end.Load()
	}
	s.Size = j.olderSize.Load() + s.CurrentSize
	written := Mark(j.written.Load())
	s.Pending = int64(j.Appended() - written)
	return s
}

// Close writes and syncs what is pending, and seals the log. An error means
// that entries past [Journal.Committed] may be lost.
func (j *Journal) Close() error {
	j.stopOnce.Do(func() { close(j.stop) })
	j.background.Wait()
	j.retry()

	j.filesMu.Lock()
	defer j.filesMu.Unlock()
	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	j.writeMu.Lock()
	defer j.writeMu.Unlock()
	defer j.halt(ErrClosed)

	writeErr := j.writePending()
	if j.Appended() == Mark(j.written.Load()) {
		writeErr = j.halted.get()
	}
	j.spaceMu.Lock()
	defer j.spaceMu.Unlock()
	current := j.current.Load()
	if current == nil {
		return writeErr
	}
	err := j.syncWritten()
	if err == nil {
		err = j.haltIfFatal(current.settle(stateClosed))
	}
	return cmp.Or(writeErr, err, current.file.Close())
}

// halt ends all writing, and reports whether this was the first reason to.
func (j *Journal) halt(err error) bool { return j.halted.CompareAndSwap(nil, &err) }

// haltIfFatal halts the journal if err is a failed sync, and returns err.
func (j *Journal) haltIfFatal(err error) error {
	if errors.Is(err, ErrSyncFailed) && j.halt(err) && j.options.OnFatal != nil {
		j.options.OnFatal(err)
	}
	return err
}

type errorCell struct{ atomic.Pointer[error] }

func (c *errorCell) set(err error) { c.Store(&err) }

func (c *errorCell) get() error {
	if p := c.Load(); p != nil {
		return *p
	}
	return nil
}

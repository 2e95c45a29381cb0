// Package persist keeps an engine's data across restarts and crashes.
//
// The data on disk is a snapshot, and a journal of the effects since then.
// Start-up restores the one and replays the other, whatever appendonly says;
// the setting decides only whether new effects are journaled. A checkpoint
// writes a new snapshot and drops the journal before it. Redis's dump.rdb is
// made from that snapshot, so saving it costs clients nothing more.
//
// Riffle's own files are always the authority. Redis's are imported when there
// are none; after that, a dump.rdb that Riffle does not recognise means that
// someone has restored a backup, and only they can say which data is wanted.
package persist

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/vfs"
)

// Options are what a Store needs from the server around it.
type Options struct {
	FS    vfs.FS
	Clock func() time.Time
	Log   *slog.Logger
	// Preamble returns the commands that restore what is not a key. It is called
	// with the turn held.
	Preamble func() []resp.Args
	// OnCommit is called when Committed has advanced other than by Flush, and
	// OnFatal when the disk can no longer be trusted. Both must be brief.
	OnCommit func()
	OnFatal  func(error)
	// Keeper is nil on a single server.
	Keeper Keeper
}

// A Store is an engine's [command.Storage].
type Store struct {
	Options
	engine  *command.Engine
	loading atomic.Bool
	feed    atomic.Pointer[feed] // Nil while there is no journal.
	// switching means that the journal may be about to start or stop.
	switching atomic.Bool
	// refusal is why writes are refused while there is no journal, if they are.
	refusal atomic.Pointer[error]
	// refusedSize is that of the last write that the journal refused, until it
	// has room again. troubled is what the log last said of that.
	refusedSize atomic.Int64
	troubled    atomic.Bool

	// closing cancels the work in the background, and chores counts it.
	closing context.Context
	cancel  func()
	chores  sync.WaitGroup

	// filesMu is held by whoever changes the files, and guards these.
	filesMu sync.Mutex
	lock    io.Closer
	// record is the number of the last journal record, while there is no journal.
	record uint64
	// rdb is the fingerprint of dump.rdb, as found or last written.
	rdb fingerprint
	// lastMark is the last mark of any earlier journal.
	lastMark uint64

	mu     sync.Mutex
	status status
}

// New returns a store, which is loading until [Store.Load] has returned.
func New(options Options) *Store {
	s := &Store{Options: options}
	s.closing, s.cancel = context.WithCancel(context.Background())
	s.loading.Store(true)
	s.status.lastSave = s.Clock()
	return s
}

// Attach gives the store its engine. It must come before any other call.
func (s *Store) Attach(engine *command.Engine) { s.engine = engine }

// Loading implements [command.Storage].
func (s *Store) Loading() bool { return s.loading.Load() }

// Finish ends the work in the background, and saves what the settings and
// SHUTDOWN ask for. It does so once. No command may be running.
func (s *Store) Finish() error {
	if s.closing.Err() != nil {
		return nil
	}
	s.cancel()
	s.chores.Wait()
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	if s.Loading() || !s.needsFinalSave(s.read().shutdown) {
		return nil
	}
	return s.save(context.Background(), func() {})
}

// Close finishes, and seals the journal.
func (s *Store) Close() error {
	err := s.Finish()
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	if f := s.feed.Load(); f != nil {
		err = errors.Join(err, f.journal.Close())
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return err
}

// claimDirectory keeps other servers out, from now until Close.
func (s *Store) claimDirectory() (err error) {
	if s.lock == nil {
		s.lock, err = lockDirectory(s.FS)
	}
	return err
}

package persist

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/interop"
	"github.com/riffledb/riffle/internal/vfs"
)

// ScratchName returns a new name for a file that the next start may remove.
func ScratchName() string { return snapshotName + "." + rand.Text() + vfs.TempSuffix }

// Replace replaces all data by that of the named RDB file, while the server runs.
// It calls loaded before the new data is shown or saved.
//
// The old snapshot and journal stay until a new snapshot is safe. If the file
// cannot be loaded, the data that they hold comes back. If ctx ends, which it
// must only for a shutdown, the store stays loading, so that nothing is saved.
func (s *Store) Replace(ctx context.Context, name string, loaded func()) error {
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	journaled := s.feed.Load() != nil
	if journaled {
		if err := s.stopJournal(); err != nil {
			return err
		}
	}
	s.loading.Store(true)
	defer s.Narrate(func() {})()
	l := loader{Store: s, ctx: ctx, reading: interruptible{s.FS, ctx}, started: time.Now()}
	err := s.engine.Replace(func(*command.Replayer) error {
		err := l.importFrom(interop.File(l.reading, name))
		if err == nil {
			loaded()
		}
		return err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil && (journaled || s.read().snapshotSize > 0) {
		if again := s.engine.Replace(func(*command.Replayer) error { return l.reload() }); again != nil {
			s.OnFatal(again) // To go on without the data would be to save that over it.
			return errors.Join(err, again)
		}
	}
	if s.loading.Store(false); s.wantsJournal() {
		// Should this fail, writes are refused until Tick has succeeded.
		s.update(func(st *status) { st.journalOwed = true })
		_ = s.followAppendOnly()
		s.reviewRefusal()
	}
	return err
}

// reload reads Riffle's own files again.
func (l *loader) reload() error {
	after, err := l.restoreSnapshot()
	if err == nil {
		_, err = l.replayJournal(after)
	}
	return err
}

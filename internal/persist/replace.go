package persist

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/interop"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/vfs"
)

// ScratchName returns a new name for a file that the next start may remove.
func ScratchName() string { return snapshotName + "." + rand.Text() + vfs.TempSuffix }

// Replace replaces all data by that of the named snapshot or RDB file, while the server runs.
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
	l := loader{Store: s, ctx: ctx, reading: vfs.Interruptible(ctx, s.FS), started: time.Now()}
	err := s.engine.Replace(func(*command.Replayer) error {
		err := l.loadForeign(name)
		if err == nil {
			loaded()
		}
		return err
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil && (journaled || s.read().snapshotSize > 0) {
		if again := s.engine.Replace(l.reload); again != nil {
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

// loadForeign loads another server's snapshot or RDB file.
func (l *loader) loadForeign(name string) error {
	header, err := l.restore(name)
	if errors.Is(err, snapshot.ErrNotSnapshot) {
		err = l.importFrom(interop.File(l.reading, name))
	}
	if err == nil {
		// A restore counts no changes, but none of this has been saved, even if it is empty.
		l.update(func(st *status) { st.savedChanges -= int64(sum(header.Keys)) + 1 })
	}
	return err
}

func (l *loader) reload(*command.Replayer) error {
	_, err := l.readOwnFiles()
	return err
}

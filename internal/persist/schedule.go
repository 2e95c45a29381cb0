package persist

import (
	"errors"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/config"
)

// Tick starts whatever has become due. The server calls it several times a second.
func (s *Store) Tick() {
	s.Flush() // Keys that expired unread have no reply to prompt this.
	st, cfg := s.read(), s.engine.Config()
	if s.Loading() || st.saving.queued+st.compaction.queued > 0 {
		return
	}
	f := s.feed.Load()
	switch now := s.Clock(); {
	case cfg.AppendOnly != (f != nil) && st.compaction.mayRetry(now):
		s.inBackground(&s.status.compaction, s.followAppendOnly)
	case s.savePointReached(cfg, st) && st.saving.mayRetry(now):
		s.inBackground(&s.status.saving, func() error { return s.save(s.closing, func() {}) })
	case f != nil && outgrown(cfg, f.journal.Stats().Size, st.snapshotSize) && st.compaction.mayRetry(now):
		s.inBackground(&s.status.compaction, func() error { return s.compact(s.closing) })
	}
}

func (s *Store) savePointReached(cfg *config.Config, st status) bool {
	unsaved, age := s.changes()-st.savedChanges, s.Clock().Sub(st.lastSave)
	return slices.ContainsFunc(cfg.SavePoints(), func(p config.SavePoint) bool {
		return unsaved >= p.Changes && age > p.After
	})
}

func outgrown(cfg *config.Config, journalSize, snapshotSize int64) bool {
	percent := int64(cfg.AutoAOFRewritePercentage)
	return percent > 0 && journalSize > cfg.AutoAOFRewriteMinSize && 100*journalSize/max(snapshotSize, 1) >= percent
}

func (t task) mayRetry(now time.Time) bool { return now.Sub(t.failed) > retryAfter }

// inBackground runs work with filesMu held, as an instance of t.
func (s *Store) inBackground(t *task, work func() error) <-chan error {
	s.update(func(*status) { t.queued++ })
	done := make(chan error, 1)
	s.chores.Go(func() {
		s.filesMu.Lock()
		defer s.filesMu.Unlock()
		err := work()
		s.update(func(*status) { t.queued-- })
		done <- err
	})
	return done
}

// Reconfigured implements [command.Storage].
func (s *Store) Reconfigured() <-chan error {
	s.reviewRefusal()
	f := s.feed.Load()
	if f != nil {
		f.journal.SetPolicy(s.journalOptions().Policy)
	}
	if s.Loading() || s.engine.Config().AppendOnly == (f != nil) {
		return nil
	}
	return s.inBackground(&s.status.compaction, s.followAppendOnly)
}

func (s *Store) followAppendOnly() error {
	switch wanted, running := s.engine.Config().AppendOnly, s.feed.Load() != nil; {
	case wanted && !running:
		return s.track(&s.status.compaction, "start the journal", func() error { return s.startJournal(s.closing) })
	case running && !wanted:
		return s.stopJournal()
	}
	return nil
}

var errSaveFailed = errors.New("MISCONF Riffle is configured to save snapshots, but cannot write them to disk. " +
	"Writes are refused until it can, or stop-writes-on-bgsave-error is turned off. The log has the cause.")

func (s *Store) reviewRefusal() {
	s.update(func(st *status) {
		if cfg := s.engine.Config(); !st.saving.failed.IsZero() && cfg.StopWritesOnBgsaveError && len(cfg.SavePoints()) > 0 {
			s.refusal.Store(&errSaveFailed)
		} else {
			s.refusal.Store(nil)
		}
	})
}

// PrepareShutdown implements [command.Storage]. If the save fails the server
// stays up; Close saves again whatever is written in the meantime.
func (s *Store) PrepareShutdown(choice command.SaveChoice) error {
	if !s.Loading() && (choice == command.SaveAlways || s.needsFinalSave(choice)) {
		if err := <-s.inBackground(&s.status.saving, func() error { return s.save(s.closing, func() {}) }); err != nil {
			return err
		}
	}
	s.update(func(st *status) { st.shutdown = choice })
	return nil
}

func (s *Store) needsFinalSave(choice command.SaveChoice) bool {
	cfg := s.engine.Config()
	// A journal that was asked for, but has not started, has nothing yet.
	wanted := len(cfg.SavePoints()) > 0 || cfg.AppendOnly && s.feed.Load() == nil
	return s.changes() > s.read().savedChanges && (choice == command.SaveAlways || choice == command.SaveAsConfigured && wanted)
}

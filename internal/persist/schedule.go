package persist

import (
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/config"
)

// Automatic work that failed is tried again after retryAfter. For a compaction
// that doubles a few times, since each attempt competes with the journal for space.
const (
	retryAfter   = 5 * time.Second
	maxDoublings = 4
)

// Tick starts whatever has become due. The server calls it several times a second.
func (s *Store) Tick() {
	s.Flush() // Keys that expired unread have no reply to prompt this.
	s.logTrouble()
	st, cfg := s.read(), s.engine.Config()
	if s.Loading() || s.engine.Keyspace().Busy() != nil || st.saving.queued+st.compaction.queued > 0 {
		return
	}
	f := s.feed.Load()
	switch now := s.Clock(); {
	case s.wantsJournal() != (f != nil) && st.compaction.mayRetry(now, 0):
		s.inBackground(&s.status.compaction, s.followAppendOnly)
	case s.saveIsDue(cfg, st) && st.saving.mayRetry(now, 0):
		s.inBackground(&s.status.saving, func() error { return s.save(s.closing, func() {}) })
	case f != nil && outgrown(cfg, f.journal.Stats().Size, st.snapshotSize) && st.compaction.mayRetry(now, maxDoublings):
		s.inBackground(&s.status.compaction, func() error { return s.compact(s.closing) })
	}
}

func (s *Store) wantsJournal() bool { return s.Keeper == nil && s.engine.Config().AppendOnly }

func (s *Store) saveIsDue(cfg *config.Config, st status) bool {
	unsaved, age := s.changes()-st.savedChanges, s.Clock().Sub(st.lastSave)
	return slices.ContainsFunc(cfg.SavePoints(), func(p config.SavePoint) bool {
		// After a failure writes may be refused, and then no point would ever be reached.
		return st.saving.failures > 0 || unsaved >= p.Changes && age > p.After
	})
}

func outgrown(cfg *config.Config, journalSize, snapshotSize int64) bool {
	percent := int64(cfg.AutoAOFRewritePercentage)
	return percent > 0 && journalSize > cfg.AutoAOFRewriteMinSize && 100*journalSize/max(snapshotSize, 1) >= percent
}

func (t task) mayRetry(now time.Time, doublings int) bool {
	return t.failures == 0 || now.Sub(t.failed) > retryAfter<<min(t.failures-1, doublings)
}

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
	switching, f := s.switching.Load(), s.feed.Load()
	if f != nil {
		f.journal.SetPolicy(s.journalOptions().Policy)
	}
	if s.Loading() || !switching && s.wantsJournal() == (f != nil) {
		return nil
	}
	return s.inBackground(&s.status.compaction, s.followAppendOnly)
}

func (s *Store) followAppendOnly() error {
	s.switching.Store(true)
	defer s.switching.Store(false)
	switch wanted, running := s.wantsJournal(), s.feed.Load() != nil; {
	case wanted && !running:
		return s.track(&s.status.compaction, "start the journal", func() error { return s.startJournal(s.closing) })
	case running && !wanted:
		return s.stopJournal()
	}
	return nil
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

// PrepareStop is PrepareShutdown for a signal, which fails only if stopping
// would lose data.
func (s *Store) PrepareStop() error {
	if s.feed.Load() != nil {
		return nil
	}
	return s.PrepareShutdown(command.SaveAsConfigured)
}

func (s *Store) needsFinalSave(choice command.SaveChoice) bool {
	cfg, st := s.engine.Config(), s.read()
	changed := s.changes() > st.savedChanges
	switch {
	case choice == command.SaveNever:
		return false
	case choice == command.SaveAlways, len(cfg.SavePoints()) > 0:
		// A dump.rdb from before this run may be older than what was loaded.
		return changed || st.saving.successes == 0
	}
	// A journal that was asked for, but has not started, has nothing yet.
	return changed && s.wantsJournal() && s.feed.Load() == nil && !st.journalOwed
}

package persist

import (
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/journal"
)

var (
	errSaveFailed = errors.New("MISCONF Riffle is configured to save snapshots, but cannot write them to disk. " +
		"Writes are refused until it can, or stop-writes-on-bgsave-error is turned off. The log has the cause.")
	errNoJournal = errors.New("MISCONF The journal could not be started, so the write was refused. The log has the cause.")
)

// Reserve implements [command.Storage].
func (s *Store) Reserve(size int) error {
	if f := s.feed.Load(); f != nil {
		// A closed journal has just been turned off.
		if err := f.journal.Reserve(size); err != nil && !errors.Is(err, journal.ErrClosed) {
			s.refusedSize.Store(int64(size))
			return fmt.Errorf("MISCONF Errors writing to the journal, so the write was refused: %w", err)
		}
	} else if refusal := s.refusal.Load(); refusal != nil {
		return *refusal
	}
	return nil
}

// reviewRefusal decides whether writes are refused while there is no journal.
func (s *Store) reviewRefusal() {
	s.update(func(st *status) {
		cfg := s.engine.Config()
		switch st.journalOwed = st.journalOwed && cfg.AppendOnly && s.feed.Load() == nil; {
		case st.journalOwed:
			s.refusal.Store(&errNoJournal)
		case st.saving.failures > 0 && cfg.StopWritesOnBgsaveError && len(cfg.SavePoints()) > 0:
			s.refusal.Store(&errSaveFailed)
		default:
			s.refusal.Store(nil)
		}
	})
}

// journalTrouble returns why the journal would refuse a write like the last
// that it refused, or nil.
func (s *Store) journalTrouble() error {
	f := s.feed.Load()
	if f == nil {
		return nil
	}
	const largestProbe = 1 << 20
	size, err := s.refusedSize.Load(), f.journal.Err()
	if size > 0 {
		err = f.journal.Reserve(int(min(size, largestProbe)))
	}
	if err == nil || errors.Is(err, journal.ErrClosed) {
		s.refusedSize.CompareAndSwap(size, 0)
		return nil
	}
	return err
}

// logTrouble logs when the journal starts and stops refusing writes.
func (s *Store) logTrouble() {
	switch err := s.journalTrouble(); {
	case s.troubled.Swap(err != nil) == (err != nil):
	case err != nil:
		s.Log.Error("cannot write the journal, so writes are refused", "cause", err)
	default:
		s.Log.Warn("The journal takes writes again")
	}
}

package persist

import (
	"context"
	"errors"
	"sync"

	"github.com/riffledb/riffle/internal/journal"
	"github.com/riffledb/riffle/internal/keyspace"
)

// A feed carries effects to a journal. Its marks go on from those of any
// journal before it, since shards and sessions remember them.
type feed struct {
	journal *journal.Journal
	base    uint64
}

func (f *feed) Append(effects []byte) uint64 { return f.base + uint64(f.journal.Append(effects)) }

func (f *feed) AppendAs(w *journal.Writer, effects []byte) uint64 {
	return f.base + uint64(f.journal.AppendAs(w, effects))
}

// Flush hands the effects so far to the operating system.
func (s *Store) Flush() {
	if f := s.feed.Load(); f != nil {
		f.journal.Flush()
	}
}

// Sync implements [command.Storage].
func (s *Store) Sync() error {
	if f := s.feed.Load(); f != nil {
		return f.journal.Sync()
	}
	return errors.New("the journal is off")
}

// Cover implements [command.Storage].
func (s *Store) Cover(seen uint64) uint64 { return seen }

// Committed returns the mark up to which replies may be sent.
func (s *Store) Committed() uint64 {
	if f := s.feed.Load(); f != nil {
		return f.base + uint64(f.journal.Committed())
	}
	return keyspace.Unreachable - 1
}

var policies = map[string]journal.Policy{"everysec": journal.EverySecond, "always": journal.Always, "no": journal.Never}

func (s *Store) journalOptions() journal.Options {
	return journal.Options{Policy: policies[s.engine.Config().AppendFsync], OnCommit: s.OnCommit, OnFatal: s.OnFatal}
}

// exclusively runs change while nothing else can touch the data.
func (s *Store) exclusively(change func(*keyspace.Tx)) {
	tx := s.engine.Keyspace().NewTx(func() {})
	tx.RoamEventually()
	defer tx.Unlock()
	change(tx)
}

// attach starts journaling to j, beginning with anything that waiting holds.
func (s *Store) attach(j *journal.Journal, waiting *holdingPen) {
	f := &feed{j, s.lastMark}
	s.feed.Store(f)
	s.exclusively(func(tx *keyspace.Tx) {
		if tx.SetLog(f); len(waiting.effects) > 0 {
			f.Append(waiting.effects)
		}
	})
	j.SetPolicy(s.journalOptions().Policy) // CONFIG SET may have come in between.
}

// A holdingPen keeps the effects that follow a snapshot until that is safe on
// disk. A journal written sooner could be replayed onto an older snapshot.
type holdingPen struct {
	mu      sync.Mutex
	effects []byte
}

func (p *holdingPen) Append(effects []byte) uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.effects = append(p.effects, effects...)
	return 0
}

// startJournal turns the journal on while the server runs.
func (s *Store) startJournal(ctx context.Context) error {
	waiting := new(holdingPen)
	err := s.checkpoint(ctx, func(tx *keyspace.Tx) { tx.SetLog(waiting) })
	var j *journal.Journal
	if err == nil {
		j, err = journal.Create(s.FS, s.record, s.journalOptions())
	}
	if err != nil {
		s.exclusively(func(tx *keyspace.Tx) { tx.SetLog(nil) })
		return err
	}
	s.attach(j, waiting)
	s.reviewRefusal()
	return j.Sync()
}

// stopJournal turns the journal off. Its files stay until a snapshot covers them.
func (s *Store) stopJournal() error {
	f := s.feed.Load()
	s.exclusively(func(tx *keyspace.Tx) { tx.SetLog(nil) })
	s.record, s.lastMark = f.journal.Cut(), f.base+uint64(f.journal.Appended())
	err := f.journal.Close()
	s.feed.Store(nil)
	s.OnCommit()
	return err
}

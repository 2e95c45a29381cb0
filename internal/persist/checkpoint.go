package persist

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/interop"
	"github.com/riffledb/riffle/internal/journal"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/vfs"
)

// The methods in this file need filesMu.

// checkpoint replaces the snapshot by one of the present data, and removes the
// journal files that this makes needless. It calls atInstant at the instant
// that the snapshot stands for, with every lock held.
func (s *Store) checkpoint(ctx context.Context, atInstant func(*keyspace.Tx)) error {
	if err := s.claimDirectory(); err != nil {
		return err
	}
	// The first snapshot makes Riffle's files the authority, over the dump.rdb that is there.
	if s.rdb != "" && s.read().snapshotSize == 0 {
		if err := s.recogniseRDB(s.rdb); err != nil {
			return err
		}
	}
	f, record := s.feed.Load(), s.record
	if f != nil {
		if err := f.journal.Rotate(); err != nil {
			return err
		}
	}
	uncache(s.FS, snapshotName)
	err := vfs.WriteAtomic(s.FS, snapshotName, func(w io.Writer) error {
		err := s.engine.Keyspace().Snapshot(ctx, w, func(tx *keyspace.Tx, h *snapshot.Header) error {
			if f != nil {
				record = f.journal.Cut()
			}
			h.Record = record
			for _, args := range s.Preamble() {
				h.Preamble = append(h.Preamble, args)
			}
			atInstant(tx)
			return nil
		})
		if err == nil && f != nil {
			// Were the journal to end before the snapshot does, it would number records twice.
			err = f.journal.Sync()
		}
		return err
	})
	if err != nil {
		return err
	}
	s.noteSnapshotSize()
	if f != nil {
		return f.journal.RemoveBefore(record)
	}
	return journal.RemoveAll(s.FS, record)
}

func (s *Store) noteSnapshotSize() {
	if info, err := s.FS.Stat(snapshotName); err == nil {
		s.update(func(st *status) { st.snapshotSize = info.Size })
	}
}

// compact is a checkpoint for its own sake.
func (s *Store) compact(ctx context.Context) error {
	return s.track(&s.status.compaction, "compact the journal", func() error {
		if s.Keeper != nil {
			return s.Keeper.Compact(ctx)
		}
		return s.checkpoint(ctx, func(*keyspace.Tx) {})
	})
}

// save writes a checkpoint and dump.rdb, and calls atInstant as checkpoint does.
func (s *Store) save(ctx context.Context, atInstant func()) error {
	defer s.reviewRefusal()
	return s.track(&s.status.saving, "save", func() error {
		var changes int64
		err := s.saveFiles(ctx, func(*keyspace.Tx) {
			changes = s.changes()
			atInstant()
		})
		if err == nil {
			s.update(func(st *status) { st.lastSave, st.savedChanges = s.Clock(), changes })
		}
		return err
	})
}

func (s *Store) saveFiles(ctx context.Context, atInstant func(*keyspace.Tx)) error {
	if s.Keeper != nil {
		return s.saveMember(ctx, atInstant)
	}
	if err := s.checkpoint(ctx, atInstant); err != nil {
		return err
	}
	return s.writeRDB(ctx, snapshotName)
}

// writeRDB makes dump.rdb from the named snapshot.
func (s *Store) writeRDB(ctx context.Context, from string) error {
	cfg := s.engine.Config()
	var written fingerprint
	dir := &background{FS: vfs.Interruptible(ctx, s.FS)}
	err := vfs.WriteAtomic(dir, cfg.DBFilename, func(w io.Writer) (err error) {
		written, err = fingerprintOf(func(sum io.Writer) error {
			return interop.Export(dir, from, io.MultiWriter(w, sum), command.RDBStyle(cfg))
		})
		if err != nil {
			return err
		}
		// A crash may leave either file in place, so for now both must be recognised.
		return s.recogniseRDB(s.rdb, written)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", s.FS.Path(cfg.DBFilename), err)
	}
	s.rdb = written
	return s.recogniseRDB(written)
}

// track runs work, and records its outcome for INFO and in the log.
func (s *Store) track(t *task, what string, work func() error) error {
	started := time.Now()
	s.update(func(*status) { t.started = started })
	err := work()
	took := time.Since(started)
	// A script that will not end says nothing about the disk.
	blocked := errors.Is(err, keyspace.ErrNotBegun)
	s.update(func(*status) {
		if t.started, t.took = (time.Time{}), took; err == nil {
			t.successes, t.failures = t.successes+1, 0
		} else if !blocked {
			t.failed, t.failures = s.Clock(), t.failures+1
		}
	})
	switch {
	case err == nil:
		s.Log.Info("Finished: "+what, "took", took.Round(time.Millisecond))
	case s.closing.Err() == nil:
		s.Log.Error("cannot "+what, "cause", err)
	}
	return err
}

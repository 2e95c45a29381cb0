package persist

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/interop"
	"github.com/riffledb/riffle/internal/journal"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/vfs"
)

// Load reads the data into the engine, and starts the journal. It calls slow
// now and then if that takes long enough for clients to want an answer.
func (s *Store) Load(slow func()) error {
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	l := loader{Store: s, slow: slow, started: time.Now()}
	l.reported = l.started
	if err := l.load(); err != nil {
		return err
	}
	s.noteSnapshotSize()
	s.engine.Keyspace().ResetStats()
	s.update(func(st *status) { st.savedChanges = s.changes() - l.unsaved })
	s.loading.Store(false)
	return nil
}

type loader struct {
	*Store
	slow              func()
	started, reported time.Time
	// unsaved counts the changes that dump.rdb is known to lack.
	unsaved int64
}

func (l *loader) load() error {
	cfg := l.engine.Config()
	own, err := ownFiles(l.FS)
	if err != nil {
		return err
	}
	// A server that is to keep nothing writes nothing, so several can share a directory.
	keeps := cfg.AppendOnly || len(cfg.SavePoints()) > 0
	if keeps || len(own) > 0 {
		if err := l.claimDirectory(); err != nil {
			return err
		}
		if own, err = ownFiles(l.FS); err != nil {
			return err
		}
		l.removeUnfinished()
	}
	if l.rdb, err = l.presentRDB(); err != nil {
		return err
	}
	if len(own) == 0 {
		source, err := interop.Find(l.FS, cfg)
		if err != nil {
			return err
		}
		return l.startFrom(source, nil, keeps)
	}

	known, err := l.recognises(l.rdb)
	switch {
	case err != nil:
		return err
	case known:
	case cfg.OnChangedRDB == "import":
		return l.startFrom(interop.RDB(l.FS, cfg), own, true)
	case cfg.OnChangedRDB == "ignore":
		if err := l.recogniseRDB(l.rdb); err != nil {
			return err
		}
	default:
		return fmt.Errorf("%s is not the file that Riffle imported or last wrote, so a backup may have been restored: "+
			"start with --on-changed-rdb import to replace the data by it, or with --on-changed-rdb ignore to keep the data "+
			"in Riffle's snapshot and journal", l.FS.Path(cfg.DBFilename))
	}
	return l.recover()
}

// ownFiles lists the snapshot, and then the journal.
func ownFiles(dir vfs.FS) ([]string, error) {
	names, err := dir.List(".")
	slices.Reverse(names)
	return slices.DeleteFunc(names, func(name string) bool {
		return name != snapshotName && (!strings.HasPrefix(name, "riffle-") || !strings.HasSuffix(name, ".journal"))
	}), err
}

// removeUnfinished frees the space of files that a crash cut short.
func (l *loader) removeUnfinished() {
	for _, name := range []string{snapshotName, l.engine.Config().DBFilename} {
		_ = l.FS.Remove(name + vfs.TempSuffix) // It is usually not there, and is never read.
	}
}

// startFrom begins anew, with Redis's data if source is not nil. Only once that
// has loaded does it set aside the files that it replaces.
func (l *loader) startFrom(source *interop.Source, replaced []string, keep bool) error {
	if source != nil {
		err := l.replaying(func(r *command.Replayer) error {
			return source.Load(r, l.progress("Importing "+source.String()))
		})
		if err != nil {
			return fmt.Errorf("cannot import Redis's data, which is unchanged: %w", err)
		}
		l.Log.Info("Imported", "from", source.String(), "took", time.Since(l.started).Round(time.Millisecond))
	}
	if !keep {
		return nil
	}
	if err := l.setAside(replaced); err != nil {
		return err
	}
	if err := l.checkpoint(l.closing, func(*keyspace.Tx) {}); err != nil {
		return fmt.Errorf("cannot write %s: %w", l.FS.Path(snapshotName), err)
	}
	if !l.engine.Config().AppendOnly {
		return nil
	}
	j, err := journal.Create(l.FS, l.record, l.journalOptions())
	if err == nil {
		l.attach(j, new(holdingPen))
	}
	return err
}

// setAside renames files, the snapshot first: if a crash comes between, what
// is left is then plainly incomplete, rather than a shorter journal.
func (l *loader) setAside(names []string) error {
	suffix := ".replaced-" + l.Clock().UTC().Format("20060102T150405")
	for _, name := range names {
		if err := l.FS.Rename(name, name+suffix); err != nil {
			return err
		}
		if err := l.FS.SyncDir(); err != nil {
			return err
		}
		l.Log.Warn("Set aside data that the import replaces", "file", l.FS.Path(name+suffix))
	}
	return nil
}

func (l *loader) recover() error {
	header, err := l.restoreSnapshot()
	if err != nil {
		return l.explain(l.FS.Path(snapshotName)+": ", err)
	}
	var recovery *journal.Recovery
	err = l.replaying(func(r *command.Replayer) (err error) {
		for _, args := range header.Preamble {
			if err := r.Apply(0, 0, args); err != nil {
				return fmt.Errorf("%s: %w", l.FS.Path(snapshotName), err)
			}
		}
		r.Pause()
		restored := l.changes()
		recovery, err = journal.Replay(l.FS, header.Record, func(effects []byte) error {
			defer r.Pause()
			return r.ApplyEffects(effects)
		}, l.progress("Replaying the journal"))
		l.unsaved = l.changes() - restored
		return err
	})
	if err != nil {
		return l.explain("", err)
	}
	for _, tail := range recovery.Tails {
		l.Log.Warn("Set aside the end of the journal, which a crash left unfinished",
			"file", tail.File, "offset", tail.Offset, "bytes", tail.Size, "copy", tail.Copy)
	}
	l.Log.Info("Loaded", "journal_bytes", recovery.Bytes, "took", time.Since(l.started).Round(time.Millisecond))
	if l.record = recovery.Last; !l.engine.Config().AppendOnly {
		return nil
	}
	j, err := journal.Open(recovery, l.journalOptions())
	if err == nil {
		l.attach(j, new(holdingPen))
	}
	return err
}

func (l *loader) restoreSnapshot() (h snapshot.Header, err error) {
	err = readSnapshot(l.FS, func(d *snapshot.Decoder, size int64) error {
		h = d.Header()
		progress := l.progress("Loading the snapshot")
		return l.engine.Keyspace().Restore(l.closing, d, func(offset int64) { progress(offset, size) })
	})
	return h, err
}

var errNoSnapshot = errors.New("the file is missing, and the journal is of no use without it")

func readSnapshot(dir vfs.FS, read func(d *snapshot.Decoder, size int64) error) error {
	file, err := dir.Open(snapshotName)
	if errors.Is(err, fs.ErrNotExist) {
		return errNoSnapshot
	}
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if err != nil {
		return err
	}
	d, err := snapshot.NewDecoder(io.NewSectionReader(file, 0, size), size)
	if err != nil {
		return err
	}
	return read(d, size)
}

// explain adds the way out to an error that means damage.
func (l *loader) explain(prefix string, err error) error {
	if isDamage(err) {
		return fmt.Errorf("%s%w\nRestore a backup, or see what can be saved with: riffle check %s", prefix, err, l.FS.Path("."))
	}
	return fmt.Errorf("%s%w", prefix, err)
}

func isDamage(err error) bool {
	_, inJournal := errors.AsType[*journal.DamageError](err)
	_, inSnapshot := errors.AsType[*snapshot.Error](err)
	return inJournal || inSnapshot && !errors.Is(err, snapshot.ErrVersion) || errors.Is(err, errNoSnapshot)
}

func (l *loader) replaying(replay func(*command.Replayer) error) error {
	r := l.engine.NewReplayer()
	defer r.Close()
	return replay(r)
}

func (l *loader) progress(what string) func(done, total int64) {
	const noticeable = 100 * time.Millisecond
	return func(done, total int64) {
		l.update(func(st *status) { st.loaded, st.toLoad = done, total })
		now := time.Now()
		if now.Sub(l.started) > noticeable {
			l.slow()
		}
		if now.Sub(l.reported) > time.Second {
			l.Log.Info(what, "percent", 100*done/max(total, 1))
			l.reported = now
		}
	}
}

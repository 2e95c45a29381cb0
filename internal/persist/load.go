package persist

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/riffledb/riffle/internal/interop"
	"github.com/riffledb/riffle/internal/journal"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/vfs"
)

// replaced ends the names of files whose data an import has replaced.
const replaced = "replaced"

// Load reads the data into the engine, and starts the journal. It calls slow if
// that takes long enough for clients to want an answer, and gives up if ctx ends.
func (s *Store) Load(ctx context.Context, slow func()) error {
	s.filesMu.Lock()
	defer s.filesMu.Unlock()
	defer s.Narrate(slow)()
	l := loader{Store: s, ctx: ctx, reading: vfs.Interruptible(ctx, s.FS), started: time.Now()}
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
	ctx     context.Context
	reading vfs.FS // The directory, for as long as ctx lasts.
	started time.Time
	// unsaved counts the changes that dump.rdb is known to lack.
	unsaved int64
}

func (l *loader) load() error {
	cfg := l.engine.Config()
	if err := errors.Join(checkRDBName(cfg.DBFilename), refuseMember(l.FS)); err != nil {
		return err
	}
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
		removeUnfinished(l.FS, cfg.DBFilename)
	}
	if l.rdb, err = fingerprintFile(l.reading, cfg.DBFilename); err != nil {
		return err
	}
	if len(own) > 0 {
		return l.resume(own)
	}
	if err := l.importFound(); err != nil || !keeps {
		return err
	}
	return l.begin()
}

// resume loads Riffle's own files, unless a restored dump.rdb is to replace them.
func (l *loader) resume(own []string) error {
	cfg := l.engine.Config()
	switch known, err := l.recognises(l.rdb); {
	case err != nil:
		return err
	case known:
	case cfg.OnChangedRDB == "import":
		return l.replace(own)
	case cfg.OnChangedRDB == "ignore":
		l.Log.Warn("Ignoring a changed file, which the next save overwrites", "file", l.FS.Path(cfg.DBFilename))
		if err := l.recogniseRDB(l.rdb); err != nil && !vfs.IsFull(err) {
			return err
		}
	default:
		return fmt.Errorf("%s is not the file that Riffle imported or last wrote, so a backup may have been restored: "+
			"start with --on-changed-rdb import to replace the data by it, or with --on-changed-rdb ignore to keep the data "+
			"in Riffle's snapshot and journal", l.FS.Path(cfg.DBFilename))
	}
	return l.explain(l.recover())
}

// replace imports dump.rdb. Only once that has loaded does it set aside the old
// files, the snapshot first: a crash then leaves what is plainly incomplete,
// rather than a shorter journal.
func (l *loader) replace(own []string) error {
	if err := l.importFrom(interop.RDB(l.reading, l.engine.Config())); err != nil {
		return err
	}
	paths, err := setAside(l.FS, own, replaced)
	if err != nil {
		return err
	}
	l.Log.Warn("Set aside the data that the import replaces", "files", paths)
	return l.begin()
}

// importFound imports whatever Redis has left in the directory.
func (l *loader) importFound() error {
	cfg := l.engine.Config()
	// A replacement was cut short. Any AOF is from before the data that it set aside.
	if _, err := l.FS.Stat(snapshotName + "." + replaced); err == nil && l.rdb != "" {
		return l.importFrom(interop.RDB(l.reading, cfg))
	}
	source, err := interop.Find(l.reading, cfg)
	if source == nil {
		return err
	}
	return l.importFrom(source)
}

func (l *loader) importFrom(source *interop.Source) error {
	r := l.engine.NewReplayer()
	defer r.Close()
	if err := source.Load(r, l.Progress(source.String())); err != nil {
		return fmt.Errorf("cannot import Redis's data, which is unchanged: %w", err)
	}
	for _, notice := range source.Notices() {
		l.Log.Warn(notice)
	}
	l.Log.Info("Imported", "from", source.String(), "took", l.elapsed())
	return nil
}

// begin makes Riffle's first files. On a full disk that is left to Tick.
func (l *loader) begin() (err error) {
	journaled := l.engine.Config().AppendOnly
	if journaled {
		err = l.startJournal(l.ctx)
	} else {
		err = l.checkpoint(l.ctx, func(*keyspace.Tx) {})
	}
	switch {
	case err == nil:
	case vfs.IsFull(err) && !errors.Is(err, journal.ErrSyncFailed):
		l.Log.Error("cannot write Riffle's first files, and will try again", "cause", err)
		l.update(func(st *status) { st.journalOwed = journaled && l.feed.Load() == nil })
		l.reviewRefusal()
	default:
		return fmt.Errorf("cannot keep data in %s: %w", l.FS.Path("."), err)
	}
	return nil
}

func (l *loader) recover() error {
	recovery, err := l.readOwnFiles()
	if err != nil {
		return err
	}
	for _, tail := range recovery.Tails {
		l.Log.Warn("Set aside the end of the journal, which a crash left unfinished",
			"file", tail.File, "offset", tail.Offset, "bytes", tail.Size, "copy", tail.Copy)
	}
	l.Log.Info("Loaded", "journal_bytes", recovery.Bytes, "took", l.elapsed())
	if l.record = recovery.Last; !l.engine.Config().AppendOnly {
		return nil
	}
	j, err := journal.Open(recovery, l.journalOptions())
	if err == nil {
		l.attach(j, new(holdingPen))
	}
	return err
}

func (l *loader) restore(name string) (header snapshot.Header, err error) {
	err = readSnapshot(l.FS, name, func(d *snapshot.Decoder, size int64) error {
		r, progress := l.engine.NewReplayer(), l.Progress(l.FS.Path(name))
		defer r.Close()
		header = d.Header()
		return r.Restore(l.ctx, d, func(offset int64) { progress(offset, size) })
	})
	return header, err
}

// readOwnFiles restores the snapshot, and replays the journal from where that ends.
func (l *loader) readOwnFiles() (*journal.Recovery, error) {
	header, err := l.restore(snapshotName)
	if err != nil {
		return nil, err
	}
	return l.replayJournal(header.Record)
}

func (l *loader) replayJournal(after uint64) (*journal.Recovery, error) {
	r, restored := l.engine.NewReplayer(), l.changes()
	defer r.Close()
	recovery, err := journal.Replay(l.FS, after, func(effects []byte) error {
		if err := l.ctx.Err(); err != nil {
			return err
		}
		defer r.Pause()
		return r.ApplyEffects(effects)
	}, l.Progress("the journal"))
	l.unsaved = l.changes() - restored
	return recovery, err
}

// explain adds the way out to an error that means damage.
func (l *loader) explain(err error) error {
	if isDamage(err) {
		return fmt.Errorf("%w\nRestore a backup, or see what can be saved with: riffle check %s", err, l.FS.Path("."))
	}
	return err
}

func isDamage(err error) bool {
	_, inJournal := errors.AsType[*journal.DamageError](err)
	_, inSnapshot := errors.AsType[*snapshot.Error](err)
	return inJournal || inSnapshot && !errors.Is(err, snapshot.ErrVersion) || errors.Is(err, errNoSnapshot)
}

func (l *loader) elapsed() time.Duration { return time.Since(l.started).Round(time.Millisecond) }

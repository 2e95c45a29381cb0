package persist

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/journal"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/vfs"
)

// A Report says what state a directory is in, and what repairing it loses.
type Report struct {
	// SnapshotDamage is the first fault in the snapshot, or nil. Salvage then
	// says what is left, unless the file is missing.
	SnapshotDamage error
	Salvage        *snapshot.Salvage
	Keys           int // In the snapshot, not counting those lost.

	// NoJournal means that the directory has no file of one.
	NoJournal bool
	// JournalDamage is why the journal can be trusted only up to some record, or nil.
	JournalDamage error
	// Records counts those to be replayed, and LastWrite is the latest time in them, if any.
	Records   int64
	LastWrite time.Time
	// LostBytes is how much of the journal follows them.
	LostBytes int64
	// Tails are the unfinished ends that start-up sets aside by itself.
	Tails []journal.Tail

	// Dropped are the keys that the journal wrote in a way that may depend on a lost key.
	Dropped []Key
	// Originals are the paths under which a repair has kept the files that it changed.
	Originals []string
}

// Damaged reports whether a server would refuse to start.
func (r *Report) Damaged() bool { return r.SnapshotDamage != nil || r.JournalDamage != nil }

// Check examines the snapshot and journal of a server that is not running, and
// changes nothing unless told to repair. Groups are the server's commands.
//
// A repair that is interrupted can be run again.
func Check(dir vfs.FS, groups []command.Group, repair bool) (*Report, error) {
	own, err := ownFiles(dir)
	if err != nil {
		return nil, err
	}
	if _, err := dir.Stat(memberName); err == nil {
		return nil, fmt.Errorf("%s holds the data of a member of a cluster, and only a single server's can be checked", dir.Path("."))
	}
	if len(own) == 0 {
		return nil, fmt.Errorf("%s holds neither %s nor a journal", dir.Path("."), snapshotName)
	}
	// Looking must also be possible in a backup that cannot be written.
	if lock, err := lockDirectory(dir); err == nil {
		defer lock.Close()
	} else if _, inUse := errors.AsType[inUseError](err); inUse || repair {
		return nil, err
	}
	c := checker{dir: dir, repair: repair, journals: slices.DeleteFunc(own, func(name string) bool { return !isJournal(name) })}
	c.NoJournal = len(c.journals) == 0
	if c.commands, err = command.NewTable(groups, nil); err != nil {
		return nil, err
	}
	return &c.Report, c.run()
}

// original ends the names of the files that a repair keeps.
const original = "original"

type checker struct {
	Report
	dir      vfs.FS
	repair   bool
	commands *command.Table
	journals []string
}

func (c *checker) run() error {
	header, err := verifySnapshot(c.dir)
	switch {
	case err == nil:
		c.Keys = sum(header.Keys)
		return c.checkJournal(header.Record)
	case errors.Is(err, errNoSnapshot):
		c.SnapshotDamage = err
		return c.giveUpJournal("there is no snapshot to replay it on")
	case isDamage(err):
		c.SnapshotDamage = err
		return c.salvage()
	}
	return err
}

func verifySnapshot(dir vfs.FS) (header snapshot.Header, err error) {
	err = readSnapshot(dir, snapshotName, func(d *snapshot.Decoder, _ int64) error {
		header = d.Header()
		return d.Verify()
	})
	return header, err
}

// checkJournal deals with the journal of a snapshot that has lost nothing.
func (c *checker) checkJournal(after uint64) error {
	if _, err := c.readJournal(after, nil); err != nil || !c.repair || c.JournalDamage == nil {
		return err
	}
	repaired, err := journal.Repair(c.dir, after)
	c.Originals = append(c.Originals, repaired.Originals...)
	return err
}

// readJournal fills in the journal's part of the report. Any visit may refuse a
// record as untraceable, which ends the journal there.
func (c *checker) readJournal(after uint64, visit func(record []byte) error) (last uint64, err error) {
	recovery, err := journal.Read(c.dir, after, func(record []byte) error {
		if visit != nil {
			if err := visit(record); err != nil {
				return err
			}
		}
		return eachEffect(record, func(e *keyspace.Effect) error {
			if at := time.UnixMilli(int64(e.Now)); e.Now > 0 && at.After(c.LastWrite) {
				c.LastWrite = at
			}
			return nil
		})
	})
	c.Records, c.Tails = recovery.Records, recovery.Tails
	if endsJournal(err) {
		c.JournalDamage = err
		c.LostBytes, err = recovery.Unread()
	}
	return recovery.Last, err
}

func endsJournal(err error) bool { return isDamage(err) || errors.Is(err, errUntraceable) }

func (c *checker) giveUpJournal(why string) (err error) {
	if len(c.journals) == 0 {
		return nil
	}
	c.JournalDamage = errors.New("the journal cannot be used: " + why)
	if c.LostBytes, err = journal.Size(c.dir); err != nil || !c.repair {
		return err
	}
	return c.retireJournal()
}

func (c *checker) retireJournal() error {
	paths, err := setAside(c.dir, c.journals, original)
	c.Originals = append(c.Originals, paths...)
	return err
}

func sum(counts []int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}

func compareKeys(a, b Key) int { return cmp.Or(a.DB-b.DB, strings.Compare(a.Name, b.Name)) }

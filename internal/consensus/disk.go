package consensus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/journal"
	"github.com/riffledb/riffle/internal/vfs"
)

const (
	// fileSize bounds how much of the log must be read to find an entry.
	fileSize    = 64 << 20
	retryPeriod = 50 * time.Millisecond
)

// A disk is a member's files. But for fs and journal, only the writer uses it.
type disk struct {
	fs      vfs.FS
	journal *journal.Journal

	state    state  // As Raft last gave it.
	recorded state  // As the journal has it.
	highest  uint64 // No entry in the journal has a higher index.
	unsynced bool
	scratch  []byte
}

// openDisk reads a member's files, and returns them ready for writing.
func openDisk(ctx context.Context, options Options) (*disk, *raftLog, error) {
	d, log := &disk{fs: options.FS, state: state{identity: identity{id: options.ID}}}, &raftLog{}
	s, err := d.newestSnapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	log.reset(s)
	record, unmarked := s.after, 0
	recovery, err := journal.Read(journalFS{d.fs}, s.after, func(payload []byte) error {
		if unmarked += len(payload); unmarked > fileSize/4 {
			log.bookmarks, unmarked = append(log.bookmarks, since[uint64]{d.highest + 1, record}), 0
		}
		record++
		err := eachBatch(bytes.Clone(payload), func(s state, entries []*pb.Entry) error { return d.load(log, s, entries) })
		log.trim(options.KeepInMemory)
		return errors.Join(err, ctx.Err())
	})
	if err != nil {
		return nil, nil, err
	}
	if s.Index > 0 && recovery.Records == 0 {
		return nil, nil, fmt.Errorf("the Raft log that goes with %s is missing", d.fs.Path(snapshotName(s.after)))
	}
	d.state.commit = log.settled
	d.recorded, log.syncedTerm = d.state, d.state.term
	// The writer syncs for itself, which saves a change of goroutine each way.
	if d.journal, err = journal.Open(recovery, journal.Options{Policy: journal.Never}); err != nil {
		return nil, nil, err
	}
	d.removeUnfinished()
	d.removeBefore(s)
	return d, log, nil
}

func (d *disk) newestSnapshot(ctx context.Context) (snapshot, error) {
	names, err := d.fs.List(".")
	var newest uint64
	for _, name := range names {
		if after, ok := parseSnapshotName(name); ok {
			newest = max(newest, after)
		}
	}
	if err != nil || newest == 0 {
		return snapshot{}, err
	}
	return statSnapshot(ctx, d.fs, snapshotName(newest))
}

// load takes in one batch of the journal.
func (d *disk) load(log *raftLog, s state, entries []*pb.Entry) error {
	if s.id != d.state.id {
		return fmt.Errorf("it belongs to member %x, and this is member %x", s.id, d.state.id)
	}
	if len(entries) > 0 {
		if first := entries[0].GetIndex(); first > log.last()+1 {
			return fmt.Errorf("entry %d follows entry %d", first, log.last())
		}
		d.highest = max(d.highest, entries[len(entries)-1].GetIndex())
	}
	log.append(entries)
	if s.commit > log.last() {
		return fmt.Errorf("entry %d is committed, but the log ends at %d", s.commit, log.last())
	}
	d.state = s
	_, err := log.settle(s.commit)
	return err
}

// record writes the state and entries as one batch, which a crash keeps or loses whole.
func (d *disk) record(entries []*pb.Entry) {
	d.scratch = appendBatch(d.scratch[:0], d.state, entries)
	d.journal.Append(d.scratch)
	d.recorded, d.unsynced = d.state, true
	if len(entries) > 0 {
		d.highest = max(d.highest, entries[len(entries)-1].GetIndex())
	}
	if d.journal.Stats().Pending >= pieceSize {
		d.journal.Flush()
	}
	if cap(d.scratch) > window {
		d.scratch = nil
	}
}

// sync makes what has been recorded durable.
func (d *disk) sync(ctx context.Context) error {
	if !d.unsynced {
		return nil
	}
	d.unsynced = false
	return untilThereIsRoom(ctx, d.journal.Sync)
}

// untilThereIsRoom repeats write for as long as it fails for want of space.
func untilThereIsRoom(ctx context.Context, write func() error) error {
	for {
		err := write()
		if !vfs.IsFull(err) || errors.Is(err, journal.ErrSyncFailed) || !await.Sleep(ctx, retryPeriod) {
			return err
		}
	}
}

// beginFile goes on in a new file that begins with the state and entries, and
// returns the number of the last record before it.
func (d *disk) beginFile(ctx context.Context, entries []*pb.Entry) (after uint64, err error) {
	if err := d.journal.Rotate(); err != nil {
		return 0, err
	}
	after = d.journal.Cut()
	d.record(entries)
	return after, d.sync(ctx)
}

// removeBefore removes what s has made needless. What it cannot is left for next time.
func (d *disk) removeBefore(s snapshot) {
	_ = d.journal.RemoveBefore(s.after)
	d.removeIf(func(name string) bool {
		after, ok := parseSnapshotName(name)
		return ok && after < s.after
	})
}

func (d *disk) removeUnfinished() {
	d.removeIf(func(name string) bool {
		name, temporary := strings.CutSuffix(name, vfs.TempSuffix)
		_, isSnapshot := parseSnapshotName(name)
		return name == incomingName || isSnapshot && temporary
	})
}

func (d *disk) removeIf(needless func(name string) bool) {
	names, _ := d.fs.List(".")
	for _, name := range names {
		if needless(name) {
			_ = d.fs.Remove(name)
		}
	}
}

// close notes how far the log is committed, so that the next start applies that much.
func (d *disk) close() error {
	if d.state != d.recorded && d.journal.Err() == nil {
		d.record(nil)
	}
	if err := d.journal.Close(); !errors.Is(err, journal.ErrClosed) {
		return err
	}
	return nil
}

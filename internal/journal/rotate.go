package journal

import (
	"cmp"
	"errors"
	iofs "io/fs"
	"math"

	"github.com/riffledb/riffle/internal/vfs"
)

// An olderFile is a file that is no longer written.
type olderFile struct {
	number uint64
	size   int64
	// last is the number from which a snapshot makes this file, and all before
	// it, needless. That takes a next file whose header names its first record.
	last uint64
}

// setOlder replaces the list of older files. The caller holds filesMu.
func (j *Journal) setOlder(files []olderFile) {
	var total int64
	for _, f := range files {
		total += f.size
	}
	j.older = files
	j.olderSize.Store(total)
}

// Rotate seals the current file, with every entry appended so far, and goes on
// in a new one. Flush waits for none of its syncs. After an error other than
// [ErrSyncFailed] the journal works as before.
func (j *Journal) Rotate() error {
	j.filesMu.Lock()
	defer j.filesMu.Unlock()
	if err := j.Err(); err != nil {
		return err
	}
	old := j.current.Load()
	// Writes go on meanwhile, so the number of its first record is not yet known.
	next, err := createSegment(j.fs, old.header.number+1, 0)
	if err != nil {
		return err
	}
	if err = next.allocate(j.Stats().Pending + 2*slack); err == nil {
		err = j.switchTo(next)
	}
	if j.current.Load() != next {
		return cmp.Or(err, next.file.Close())
	}
	defer old.file.Close()

	retired := olderFile{number: old.header.number, size: old.end.Load(), last: math.MaxUint64}
	if err == nil {
		err = j.haltIfFatal(old.settle(stateContinued))
	}
	if err == nil {
		err = j.syncCurrentHeader()
	}
	if err == nil {
		retired.last = next.header.first - 1
	}
	j.setOlder(append(j.older, retired))
	return err
}

// switchTo directs writes to next and syncs the old file. Holding syncMu
// throughout keeps a later record from being called durable before an earlier one.
func (j *Journal) switchTo(next *segment) error {
	j.syncMu.Lock()
	defer j.syncMu.Unlock()

	j.writeMu.Lock()
	if err := j.writePending(); err != nil {
		j.writeMu.Unlock()
		return err
	}
	old, mark := j.current.Load(), Mark(j.written.Load())
	next.header.first = j.lastNumber + 1
	j.writeTo(next)
	j.writeMu.Unlock()

	j.wakeKeeper.Send()
	return j.syncThrough(mark, old)
}

func (j *Journal) syncCurrentHeader() error {
	j.syncMu.Lock()
	defer j.syncMu.Unlock()
	if err := j.halted.get(); err != nil {
		return err
	}
	return j.haltIfFatal(j.current.Load().syncHeader())
}

// RemoveBefore removes the files that hold no record later than after, the
// number at which a durable snapshot was cut. The current file always stays.
func (j *Journal) RemoveBefore(after uint64) error {
	j.filesMu.Lock()
	defer j.filesMu.Unlock()
	covered := 0
	for i, f := range j.older {
		if f.last <= after {
			covered = i + 1
		}
	}
	// No sync is needed: recovery ignores any of them that come back.
	for range covered {
		if err := removeFile(j.fs, j.older[0].number); err != nil {
			return err
		}
		j.setOlder(j.older[1:])
	}
	return nil
}

func removeFile(fs vfs.FS, number uint64) error {
	if err := fs.Remove(fileName(number)); !errors.Is(err, iofs.ErrNotExist) {
		return err
	}
	return nil
}

// RemoveAll removes a log that is not open, and that a durable snapshot cut at
// record after has made needless.
func RemoveAll(fs vfs.FS, after uint64) error {
	numbers, err := listFiles(fs)
	if err != nil || len(numbers) == 0 {
		return err
	}
	// Should a crash interrupt, an empty last file makes recovery ignore the
	// others. A full disk must do without.
	last := nextFileNumber(numbers)
	if s, err := createSegment(fs, last, after+1); err == nil {
		_ = s.file.Close() // Nothing was written through it.
	} else if !vfs.IsFull(err) {
		return err
	}
	for _, batch := range [][]uint64{numbers, {last}} {
		for _, number := range batch {
			if err := removeFile(fs, number); err != nil {
				return err
			}
		}
		if err := fs.SyncDir(); err != nil {
			return err
		}
	}
	return nil
}

func nextFileNumber(numbers []uint64) uint64 {
	if len(numbers) == 0 {
		return 1
	}
	return numbers[len(numbers)-1] + 1
}

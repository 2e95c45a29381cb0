package journal

import (
	"cmp"
	"fmt"
	"io"

	"github.com/riffledb/riffle/internal/vfs"
)

// A Recovery describes a log that has been read. Pass it to [Open].
type Recovery struct {
	Files   int    // How many were read; 0 if there is no log.
	Records int64  // How many were applied.
	Bytes   int64  // Of their payloads.
	Last    uint64 // The number of the last one, or after if there was none.
	Sealed  bool   // The log was closed cleanly.
	Tails   []Tail

	fs      vfs.FS
	after   uint64
	numbers []uint64 // Of all files, including those before live.
	live    []*liveFile
}

// A Tail is what a crash left after a file's last whole record.
type Tail struct {
	File         string
	Offset, Size int64
	// Copy is the path under which Replay saved it, or "" if the disk was full.
	Copy string

	number uint64
}

// Replay calls apply with the payload of each record later than after, in
// order. A payload is one or more whole entries, and is valid only during the
// call. progress, which may be nil, is told about every megabyte read.
//
// Replay copies any tails aside, and leaves the log itself unchanged. It may
// find damage, a [*DamageError], after it has applied some records.
func Replay(fs vfs.FS, after uint64, apply func(payload []byte) error, progress func(done, total int64)) (*Recovery, error) {
	recovery, err := scan(fs, after, apply, progress)
	if err != nil {
		return nil, err
	}
	for i, tail := range recovery.Tails {
		name := fmt.Sprintf("%s.tail-%d", fileName(tail.number), tail.Offset)
		if err := copyAside(fs, tail.number, tail.Offset, tail.Size, name); err == nil {
			recovery.Tails[i].Copy = fs.Path(name)
		} else if !vfs.IsFull(err) {
			return nil, err
		}
	}
	return recovery, nil
}

// Check reads the log as [Replay] would, and writes nothing. With a
// [*DamageError] it also describes the part before the damage.
func Check(fs vfs.FS, after uint64) (*Recovery, error) {
	return Read(fs, after, func([]byte) error { return nil })
}

// Read is [Check], showing each payload to visit. It stops at visit's first error.
func Read(fs vfs.FS, after uint64, visit func(payload []byte) error) (*Recovery, error) {
	return scan(fs, after, visit, nil)
}

// copyAside saves up to size bytes of a file, from offset on, under name.
func copyAside(fs vfs.FS, number uint64, offset, size int64, name string) error {
	return withReader(fs, number, func(r *reader) error {
		return vfs.WriteAtomic(fs, name, func(w io.Writer) error {
			_, err := io.Copy(w, io.NewSectionReader(r.file, offset, size))
			return err
		})
	})
}

// resume makes all that was replayed durable, and returns the file to write to
// and the others. A crash at any point leaves a log that replays the same.
func (r *Recovery) resume() (current *segment, older []olderFile, err error) {
	// The last process may have died between a rename and its sync.
	if err := r.fs.SyncDir(); err != nil {
		return nil, nil, err
	}
	live := r.live
	if n := len(live); n > 0 && live[n-1].last() < r.after {
		live = nil // The snapshot is ahead of the whole log.
	}
	for _, number := range r.numbers[:len(r.numbers)-len(live)] {
		info, err := r.fs.Stat(fileName(number))
		if err != nil {
			return nil, nil, err
		}
		older = append(older, olderFile{number: number, size: info.Size, last: r.after})
	}
	if len(live) == 0 {
		current, err = createSegment(r.fs, nextFileNumber(r.numbers), r.after+1)
		return current, older, err
	}
	for _, file := range live[:len(live)-1] {
		if err := file.seal(r.fs, stateContinued); err != nil {
			return nil, nil, err
		}
		older = append(older, olderFile{number: file.header.number, size: file.end, last: file.last()})
	}
	current, err = live[len(live)-1].settle(r.fs, stateOpen)
	return current, older, err
}

func (f *liveFile) last() uint64 { return f.header.first + f.records - 1 }

// settle durably reduces the file to its good records, and adopts it for this boot.
func (f *liveFile) settle(fs vfs.FS, state fileState) (*segment, error) {
	s, err := openSegment(fs, f.header, f.end)
	if err != nil {
		return nil, err
	}
	s.header.boot = currentBoot(fs)
	if err = s.rewriteUnsynced(); err == nil {
		err = s.settle(state)
	}
	if err != nil {
		return nil, cmp.Or(err, s.file.Close())
	}
	return s, nil
}

func (f *liveFile) seal(fs vfs.FS, state fileState) error {
	s, err := f.settle(fs, state)
	if err != nil {
		return err
	}
	return s.file.Close()
}

// rewriteUnsynced writes the records past the sync point over themselves. If the
// last process died of a failed sync, the system may hold them in memory only,
// and would skip them in the next sync.
func (s *segment) rewriteUnsynced() error {
	from := s.synced.Load()
	unsynced := io.NewSectionReader(s.file, from, s.end.Load()-from)
	_, err := io.CopyBuffer(io.NewOffsetWriter(s.file, from), unsynced, make([]byte, windowSize))
	return err
}

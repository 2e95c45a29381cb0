package journal

import (
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"

	"github.com/riffledb/riffle/internal/vfs"
)

// A segment is one file of the log, open for writing.
//
// Invariant: synced <= end <= allocated, and past end the file holds nothing
// but zeros and perhaps the beginning of the next record.
type segment struct {
	file   vfs.File
	header fileHeader // Its salts never change; syncMu guards the rest while it is current.

	synced, end, allocated atomic.Int64
	primed                 int64 // Guarded by writeMu.
	evicted                int64 // Guarded as header is.
}

// createSegment durably makes a file that has no records.
func createSegment(fs vfs.FS, number, first uint64) (*segment, error) {
	header := fileHeader{
		number: number,
		first:  first,
		synced: fileHeaderSize,
		salts:  salts{rand.Uint32(), rand.Uint32()},
		boot:   currentBoot(fs),
	}
	err := vfs.WriteAtomic(fs, fileName(number), func(w io.Writer) error {
		_, err := w.Write(header.encode())
		return err
	})
	if err != nil {
		return nil, err
	}
	return openSegment(fs, header, fileHeaderSize)
}

// openSegment opens a file whose records stop at end.
func openSegment(fs vfs.FS, header fileHeader, end int64) (*segment, error) {
	file, err := fs.OpenWritable(fileName(header.number))
	if err != nil {
		return nil, err
	}
	s := &segment{file: file, header: header, primed: end}
	s.synced.Store(min(header.synced, end))
	s.end.Store(end)
	s.allocated.Store(end)
	return s, nil
}

// allocate adds n bytes to the file, or none.
func (s *segment) allocate(n int64) error {
	size := s.allocated.Load()
	if err := s.file.Allocate(size, n); err != nil {
		_ = s.file.Truncate(size) // Only gives back what the attempt took.
		return err
	}
	s.allocated.Store(size + n)
	return nil
}

var primer [64 << 10]byte

// prime writes zeros over the aligned block in which a record is about to end.
// Linux then caches the block as one piece rather than page by page, which
// halves the total cost of the small writes that fill it.
func (s *segment) prime(end int64) {
	if end <= s.primed {
		return
	}
	const size = int64(len(primer))
	block := (end - 1) / size * size
	from := max(s.primed, block)
	s.primed = min(block+size, s.allocated.Load())
	_, _ = s.file.WriteAt(primer[:s.primed-from], from) // The record's own write will tell.
}

// evictionStep is the unit in which synced data leaves the system's cache. New
// writes then reuse that memory. Untouched memory costs several times as much
// in a virtual machine, and the data set has better use for it.
const evictionStep = 4 << 20

// backlogged reports whether enough is unsynced to sync early, which keeps the
// memory that cycles through the cache small.
func (s *segment) backlogged() bool { return s.end.Load()-s.synced.Load() >= 2*evictionStep }

func (s *segment) sync() error {
	end := s.end.Load()
	if err := s.file.Sync(); err != nil {
		return fmt.Errorf("%w: %w", ErrSyncFailed, err)
	}
	s.synced.Store(end)
	if upTo := end / evictionStep * evictionStep; upTo > s.evicted {
		s.file.Evict(s.evicted, upTo-s.evicted)
		s.evicted = upTo
	}
	return nil
}

func (s *segment) writeHeader() error {
	s.header.synced = s.synced.Load()
	_, err := s.file.WriteAt(s.header.encode(), 0)
	return err
}

func (s *segment) syncHeader() error {
	if err := s.writeHeader(); err != nil {
		return err
	}
	return s.sync()
}

// settle durably cuts the file off after its records, and only then lets the
// header claim as much.
func (s *segment) settle(state fileState) error {
	end := s.end.Load()
	if err := s.file.Truncate(end); err != nil {
		return err
	}
	s.allocated.Store(end)
	if err := s.sync(); err != nil {
		return err
	}
	s.header.state = state
	return s.syncHeader()
}

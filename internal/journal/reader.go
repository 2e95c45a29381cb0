package journal

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/riffledb/riffle/internal/vfs"
)

// windowSize keeps what was just read in the processor's cache while it is used.
const windowSize = 256 << 10

// A reader reads one file through a window that slides over it.
type reader struct {
	file   io.ReaderAt
	path   string
	size   int64
	header fileHeader
	window []byte
	start  int64 // Of the window, in the file.
}

// withReader opens a file for the duration of use, without reading its header.
func withReader(fs vfs.FS, number uint64, use func(*reader) error) error {
	return vfs.Read(fs, fileName(number), func(file *io.SectionReader) error {
		return use(&reader{file: file, path: fs.Path(fileName(number)), size: file.Size()})
	})
}

func (r *reader) damage(offset int64, format string, args ...any) error {
	return &DamageError{File: r.path, Offset: offset, Reason: fmt.Sprintf(format, args...)}
}

// view returns the n bytes at offset, or fewer if the file ends first. They are
// valid until the next call.
func (r *reader) view(offset, n int64) ([]byte, error) {
	n = min(n, r.size-offset)
	if offset < r.start || offset+n > r.start+int64(len(r.window)) {
		size := min(max(n, windowSize), r.size-offset)
		if int64(cap(r.window)) < size {
			r.window = make([]byte, size)
		}
		r.window, r.start = r.window[:size], offset
		if _, err := io.ReadFull(io.NewSectionReader(r.file, offset, size), r.window); err != nil {
			return nil, fmt.Errorf("reading %s at offset %d: %w", r.path, offset, err)
		}
	}
	return r.window[offset-r.start:][:n:n], nil
}

func (r *reader) readHeader(number uint64) error {
	b, err := r.view(0, fileHeaderSize)
	if err != nil {
		return err
	}
	r.header, err = decodeFileHeader(b)
	if newer, ok := errors.AsType[*VersionError](err); ok {
		newer.File = r.path
		return newer
	}
	if err != nil {
		return r.damage(0, "%v", err)
	}
	if r.header.number != number {
		return r.damage(0, "the file was written as %s", fileName(r.header.number))
	}
	return nil
}

// A flaw is the reason why there is no record at some offset.
type flaw string

const (
	noFlaw        flaw = ""
	badHeader     flaw = "a record's header is missing or has a bad checksum"
	outOfSequence flaw = "there is a gap in the record numbers"
	cutShort      flaw = "the file ends inside a record"
	badPayload    flaw = "a record has a bad checksum"
)

// record returns the record at offset, which should have the given number. With
// badPayload it returns the record all the same.
func (r *reader) record(offset int64, number uint64) ([]byte, flaw, error) {
	b, err := r.view(offset, recordHeaderSize)
	header := recordHeader(b)
	switch {
	case len(b) < recordHeaderSize || !r.header.salts.headerIntact(header, offset):
		return nil, badHeader, err
	case header.number() != number:
		return nil, outOfSequence, nil
	case header.length() >= uint64(r.size-offset-recordHeaderSize):
		return nil, cutShort, nil
	}
	b, err = r.view(offset, int64(header.length())+recordOverhead)
	if err != nil || !r.header.salts.bodyIntact(b, offset) {
		return b, badPayload, err
	}
	return b, noFlaw, nil
}

// extent returns the offset after the last byte that is not zero, or from if
// there is none past it.
func (r *reader) extent(from int64) (int64, error) {
	for end := r.size; end > from; end -= windowSize {
		start := max(from, end-windowSize)
		b, err := r.view(start, end-start)
		if err != nil {
			return 0, err
		}
		if used := bytes.TrimRight(b, "\x00"); len(used) > 0 {
			return start + int64(len(used)), nil
		}
	}
	return from, nil
}

// notedAsSynced reports whether any record that begins in (offset, extent) says
// that the byte at offset had been synced.
func (r *reader) notedAsSynced(offset, extent int64) (bool, error) {
	for at := offset + 1; at < extent && at+recordHeaderSize <= r.size; at++ {
		b, err := r.view(at, recordHeaderSize)
		if err != nil {
			return false, err
		}
		header := recordHeader(b)
		if synced := header.synced(); offset < synced && synced <= at && r.header.salts.headerIntact(header, at) {
			return true, nil
		}
	}
	return false, nil
}

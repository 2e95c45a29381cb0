package rdb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"regexp"
	"runtime"
	"sync"
)

// Verify checks that a file is a whole RDB file. Whole files that are joined together
// pass as one, since each leaves the checksum at zero; only [Walker.End] finds those.
func Verify(f io.ReaderAt, size int64) error {
	w, err := NewWalker(io.NewSectionReader(f, 0, size), size, false)
	if err != nil || endsInItsChecksum(f, size) {
		return err
	}
	// The last bytes cannot say why not: a listpack ends as a file does. It may be cut
	// short or damaged, or be sound and have no checksum, or something after it.
	for err == nil {
		var it *Item
		if it, err = w.Next(); err == nil && it.Kind == Key {
			err = w.Skip()
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return w.End()
}

// trailer is what may follow a file: the mark that ends a replication
// transfer, which `redis-cli --rdb -` passes on, and blank lines.
var trailer = regexp.MustCompile(`^([0-9a-f]{40})?\s*$`)

// End checks, after Next has returned io.EOF, that no data is left in the source.
func (w *Walker) End() error {
	const longestTrailer = 256
	rest, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(w.r.window[w.r.at:]), w.r.source), longestTrailer+1))
	if err == nil && (len(rest) > longestTrailer || !trailer.Match(rest)) {
		return &Error{Offset: w.r.offset(), Err: ErrTrailing}
	}
	return err
}

// endsInItsChecksum is the quick way to pass a file, on every processor.
func endsInItsChecksum(f io.ReaderAt, size int64) bool {
	var tail [1 + checksumSize]byte
	if _, err := f.ReadAt(tail[:], size-int64(len(tail))); err != nil || tail[0] != opEnd {
		return false
	}
	sum, err := sumInParallel(f, size-checksumSize)
	return err == nil && sum == binary.LittleEndian.Uint64(tail[1:])
}

func sumInParallel(f io.ReaderAt, size int64) (sum uint64, err error) {
	parts := min(int64(runtime.GOMAXPROCS(0)), size/windowSize+1)
	sums, errs := make([]summer, parts), make([]error, parts)
	start := func(part int64) int64 { return size * part / parts }
	var workers sync.WaitGroup
	for i := range parts {
		workers.Go(func() {
			_, errs[i] = io.CopyBuffer(&sums[i], io.NewSectionReader(f, start(i), start(i+1)-start(i)), make([]byte, windowSize))
		})
	}
	workers.Wait()
	for i := range parts {
		sum ^= shiftChecksum(uint64(sums[i]), size-start(i+1))
	}
	return sum, cmp.Or(errs...)
}

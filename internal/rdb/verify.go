package rdb

import (
	"cmp"
	"encoding/binary"
	"io"
	"runtime"
	"sync"
)

// Verify checks the header and the checksum of a file that holds nothing else,
// on every processor. It reports whether there was a checksum.
func Verify(f io.ReaderAt, size int64) (bool, error) {
	r, err := NewReader(io.NewSectionReader(f, 0, size), size)
	if err != nil || r.version < firstChecksummed {
		return false, err
	}
	var tail [1 + checksumSize]byte
	if _, err := f.ReadAt(tail[:], size-int64(len(tail))); err != nil || tail[0] != opEnd {
		return false, cmp.Or(err, ErrTruncated)
	}
	stored := binary.LittleEndian.Uint64(tail[1:])
	if stored == 0 {
		return false, nil
	}
	sum, err := sumInParallel(f, size-checksumSize)
	if err == nil && sum != stored {
		err = ErrChecksum
	}
	return err == nil, err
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

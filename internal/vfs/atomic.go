package vfs

import (
	"bufio"
	"cmp"
	"io"
)

// TempSuffix ends the name of a file that [WriteAtomic] has not finished. One
// that a crash leaves behind is replaced by the next attempt.
const TempSuffix = ".tmp"

const (
	writeBufferSize = 64 << 10

	// syncInterval bounds the dirty data of a file being written. On a
	// journaling file system, a sync of any other file may have to wait for it.
	syncInterval = 4 << 20
)

// WriteAtomic durably replaces the named file with what write produces. After
// a crash or an error the file is either as it was or complete. The writer is
// buffered.
func WriteAtomic(fs FS, name string, write func(w io.Writer) error) error {
	temp := name + TempSuffix
	f, err := fs.Create(temp)
	if err != nil {
		return err
	}
	err = cmp.Or(fill(f, write), f.Close())
	if err == nil {
		err = fs.Rename(temp, name)
	}
	if err != nil {
		_ = fs.Remove(temp) // The first error is the one that explains.
		return err
	}
	return fs.SyncDir()
}

func fill(f File, write func(w io.Writer) error) error {
	w := bufio.NewWriterSize(&pacedWriter{file: f}, writeBufferSize)
	if err := write(w); err != nil {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return f.Sync()
}

// pacedWriter appends to a file and syncs it at each multiple of syncInterval.
type pacedWriter struct {
	file File
	size int64
}

func (w *pacedWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		n := min(len(p)-written, int(syncInterval-w.size%syncInterval))
		n, err = w.file.WriteAt(p[written:written+n], w.size)
		written += n
		w.size += int64(n)
		if err == nil && w.size%syncInterval == 0 {
			err = w.file.Sync()
		}
	}
	return written, err
}

// Package vfs is the file system as the persistence code sees it: one
// directory, either real ([OS]) or simulated ([Mem]).
//
// Nothing is durable until it is synced: a file's contents and size by
// [File.Sync], its name by [FS.SyncDir].
package vfs

import (
	"errors"
	"io"
	"slices"
	"time"
)

// ErrLocked is the cause of a failed [FS.Lock] when someone else holds the lock.
var ErrLocked = errors.New("locked by another process")

// FS is one directory. Names are relative to it, and reach into
// subdirectories with a slash. A missing file gives [io/fs.ErrNotExist].
type FS interface {
	// Create makes an empty file that only its owner can read, in place of
	// any file of that name.
	Create(name string) (File, error)
	// Open opens a file for reading.
	Open(name string) (File, error)
	// OpenWritable opens an existing file for reading and writing.
	OpenWritable(name string) (File, error)
	// Rename replaces to atomically. Windows needs both files closed.
	Rename(from, to string) error
	Remove(name string) error
	// List returns the sorted names in a subdirectory, or in "." for the
	// directory itself.
	List(dir string) ([]string, error)
	Stat(name string) (Info, error)
	// SyncDir makes earlier creations, renames and removals durable.
	SyncDir() error
	// Lock takes an exclusive lock on the named file, without waiting. The
	// lock ends when it is closed or the process dies.
	Lock(name string) (io.Closer, error)
	// BootID changes whenever unsynced data may have been lost, that is, when
	// the machine restarts. It is "" where that cannot be known.
	BootID() string
	// Path returns the name by which a user would find the file.
	Path(name string) string
}

// File is an open file, safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	// Allocate grows the file from offset, its size, by n zero bytes that are
	// backed by disk space. It may fail having added some of them.
	Allocate(offset, n int64) error
	Truncate(size int64) error
	// Sync makes the contents and size durable. After a failure, data may be
	// lost even though a later Sync succeeds.
	Sync() error
	// Evict hints that n synced bytes at offset, n > 0, will not be read soon, so
	// that the system can reuse the memory that caches them.
	Evict(offset, n int64)
	Size() (int64, error)
}

// Info describes a file.
type Info struct {
	Size    int64
	ModTime time.Time
}

// IsFull reports whether err comes from a full disk or an exhausted quota.
func IsFull(err error) bool {
	return slices.ContainsFunc(fullErrors, func(full error) bool { return errors.Is(err, full) })
}

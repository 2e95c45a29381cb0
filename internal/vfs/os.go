package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/gofrs/flock"
)

const ownerOnly = 0o600

// OS returns the real directory dir, which must exist.
func OS(dir string) FS { return osDir(dir) }

// MakeDir durably creates a directory that only its owner can enter, with any
// that are missing above it.
func MakeDir(dir string) error {
	parent := filepath.Dir(filepath.Clean(dir))
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := MakeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return OS(parent).SyncDir()
}

type osDir string

func (d osDir) Path(name string) string { return filepath.Join(string(d), name) }

func (d osDir) Create(name string) (File, error) {
	// Truncating would keep the old file's mode, and follow a symbolic link.
	if err := d.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return d.open(name, os.O_RDWR|os.O_CREATE|os.O_EXCL)
}

func (d osDir) Open(name string) (File, error)         { return d.open(name, os.O_RDONLY) }
func (d osDir) OpenWritable(name string) (File, error) { return d.open(name, os.O_RDWR) }

func (d osDir) open(name string, flag int) (File, error) {
	f, err := os.OpenFile(d.Path(name), flag, ownerOnly)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (d osDir) Rename(from, to string) error { return os.Rename(d.Path(from), d.Path(to)) }
func (d osDir) Remove(name string) error     { return os.Remove(d.Path(name)) }
func (d osDir) BootID() string               { return bootID() }

func (d osDir) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(d.Path(dir))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

func (d osDir) Stat(name string) (Info, error) {
	info, err := os.Stat(d.Path(name))
	if err != nil {
		return Info{}, err
	}
	return Info{Size: info.Size(), ModTime: info.ModTime()}, nil
}

func (d osDir) SyncDir() error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a directory opened for reading; NTFS logs names itself.
	}
	dir, err := os.Open(d.Path("."))
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some file systems, such as SMB shares, have no way to sync a directory.
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (d osDir) Lock(name string) (io.Closer, error) {
	lock := flock.New(d.Path(name), flock.SetPermissions(ownerOnly))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, &fs.PathError{Op: "lock", Path: lock.Path(), Err: ErrLocked}
	}
	return lock, nil
}

type osFile struct{ *os.File }

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

var zeros [256 << 10]byte

// writeZeros allocates space where the file system has no call for it.
func (f osFile) writeZeros(offset, n int64) error {
	for end := offset + n; offset < end; offset += int64(len(zeros)) {
		if _, err := f.WriteAt(zeros[:min(end-offset, int64(len(zeros)))], offset); err != nil {
			return err
		}
	}
	return nil
}

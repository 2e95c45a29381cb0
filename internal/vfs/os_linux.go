package vfs

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

var fullErrors = []error{unix.ENOSPC, unix.EDQUOT, unix.EFBIG}

func bootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Unreadable means unknown.
	return strings.TrimSpace(string(id))
}

func (f osFile) Allocate(offset, n int64) error {
	err := f.call("fallocate", func(fd int) error { return unix.Fallocate(fd, 0, offset, n) })
	if errors.Is(err, errors.ErrUnsupported) {
		return f.writeZeros(offset, n)
	}
	return err
}

func (f osFile) Sync() error { return f.call("fdatasync", unix.Fdatasync) }

func (f osFile) Evict(offset, n int64) {
	_ = unix.Fadvise(int(f.Fd()), offset, n, unix.FADV_DONTNEED)
}

// call makes a system call on the file, again if a signal interrupts it.
func (f osFile) call(op string, syscall func(fd int) error) error {
	for {
		err := syscall(int(f.Fd()))
		if err == nil {
			return nil
		}
		if !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: op, Path: f.Name(), Err: err}
		}
	}
}

//go:build unix && !linux

package vfs

import "syscall"

var fullErrors = []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG}

func (f osFile) Allocate(offset, n int64) error { return f.writeZeros(offset, n) }

func (osFile) Evict(_, _ int64) {}

func bootID() string {
	id, _ := syscall.Sysctl("kern.bootsessionuuid") // Only macOS has it.
	return id
}

package vfs

import (
	"syscall"

	"golang.org/x/sys/windows"
)

var fullErrors = []error{syscall.ENOSPC, windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL}

func (f osFile) Allocate(offset, n int64) error { return f.writeZeros(offset, n) }

func (osFile) Evict(_, _ int64) {}

func bootID() string { return "" }

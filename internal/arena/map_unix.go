//go:build unix

package arena

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// reserve claims addresses, but no memory.
func reserve(size int) (unsafe.Pointer, error) {
	return unix.MmapPtr(-1, 0, nil, uintptr(size), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
}

// probe reports whether reserve would succeed, and commit would be allowed.
func probe(size int) error {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_DATA, &limit) == nil && uint64(size) > uint64(limit.Cur) { //nolint:unconvert // It is signed on some systems.
		return unix.ENOMEM
	}
	p, err := reserve(size)
	if err != nil {
		return err
	}
	return unix.MunmapPtr(p, uintptr(size))
}

// commit makes reserved addresses usable.
func commit(b []byte) error { return unix.Mprotect(b, unix.PROT_READ|unix.PROT_WRITE) }

// discard lets the system take the memory behind b, which stays usable.
func discard(b []byte) {
	_ = unix.Madvise(b, adviseDiscard) // If it refuses, the memory is still ours to reuse.
}

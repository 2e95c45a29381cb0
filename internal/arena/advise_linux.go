package arena

import "golang.org/x/sys/unix"

const adviseDiscard = unix.MADV_DONTNEED

func preferHugePages(b []byte) {
	_ = unix.Madvise(b, unix.MADV_HUGEPAGE) // A kernel without them is only slower.
}

func avoidHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_NOHUGEPAGE) }

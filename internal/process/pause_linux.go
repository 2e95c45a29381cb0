package process

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Pause gives up the core briefly, in case the holder of a lock is waiting for it.
func Pause() { sleep(time.Microsecond) }

// sleep is for less than a millisecond, to which Go's own would round up. It
// does not tell Go's scheduler, whose monitor would hand the processor to another
// thread each time, and stay awake to interrupt the event loop every 70 µs.
func sleep(d time.Duration) {
	t := unix.NsecToTimespec(d.Nanoseconds())
	_, _, _ = unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&t)), 0, 0) // Waking early is harmless.
}

// preemptions counts the times that a thread of this process has had to leave its core.
func preemptions() int64 {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return int64(usage.Nivcsw)                   //nolint:unconvert // It is narrower on some systems.
}

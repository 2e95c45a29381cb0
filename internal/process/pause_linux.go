package process

import "golang.org/x/sys/unix"

// Pause gives up the core briefly, in case the holder of a lock is waiting for
// it. Go's own sleep would round up to a millisecond.
func Pause() {
	_ = unix.Nanosleep(&unix.Timespec{Nsec: 1000}, nil) // Waking early is harmless.
}

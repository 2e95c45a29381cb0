//go:build unix

package process

import (
	"time"

	"golang.org/x/sys/unix"
)

// CPUTime returns the processor time that all threads have used.
func CPUTime() (user, system time.Duration) {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // It fails only for bad arguments.
	return time.Duration(usage.Utime.Nano()), time.Duration(usage.Stime.Nano())
}

package process

import (
	"time"

	"golang.org/x/sys/windows"
)

// CPUTime returns the processor time that all threads have used.
func CPUTime() (user, system time.Duration) {
	var created, exited, inKernel, inUser windows.Filetime
	// It fails only for a bad handle.
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &inKernel, &inUser)
	return duration(inUser), duration(inKernel)
}

func duration(t windows.Filetime) time.Duration {
	return (time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime)) * 100 * time.Nanosecond
}

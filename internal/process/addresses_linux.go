package process

import (
	"math"

	"golang.org/x/sys/unix"
)

// HeapAddresses returns how much ulimit -v and ulimit -d let Go's runtime map, if
// so many bytes that have been reserved for something else are all to be written.
func HeapAddresses(reserved int64) int64 {
	// The runtime reserves addresses in larger steps than it makes them writable.
	const reservingStep, writingStep = 64 << 20, 16 << 20
	mapped := readHeap().mapped
	return min(
		leftOf(unix.RLIMIT_AS, procBytes("/proc/self/status", "VmSize:")-mapped+reservingStep),
		leftOf(unix.RLIMIT_DATA, procBytes("/proc/self/status", "VmData:")-mapped+reserved+writingStep))
}

func leftOf(resource int, taken int64) int64 {
	var limit unix.Rlimit
	if unix.Getrlimit(resource, &limit) != nil || limit.Cur > math.MaxInt64/2 {
		return math.MaxInt64
	}
	left := int64(limit.Cur) - taken
	return left - left/64 // For the runtime's own records of the heap.
}

package server

import (
	"fmt"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A large argument comes in a dozen pieces for each megabyte, and to be woken for
// each costs as much as to copy it. A socket's low-water mark has the system wait for more.
const (
	leastLowWater = 64 << 10
	// mostLowWater keeps reading in step with the sender, and in the cache.
	mostLowWater = 512 << 10
)

// lowWaterWorks is false before Linux 6: until late in 5, a mark that the
// socket had no memory to reach could leave it unreported for ever.
var lowWaterWorks = sync.OnceValue(func() bool {
	var system unix.Utsname
	major := 0
	if unix.Uname(&system) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d", &major)
	}
	return major >= 6
})

// expectInput sets the mark to what the next request is sure to lack, if that is much.
func (c *loopConn) expectInput() {
	if c.lowWater > 0 || !c.drained() {
		c.moveLowWater()
	}
}

func (c *loopConn) moveLowWater() {
	mark := min(c.session.Incoming()-(len(c.in)-c.consumed), mostLowWater)
	if mark < leastLowWater || c.secure != nil || !lowWaterWorks() {
		mark = 0
	}
	if mark != c.lowWater {
		c.lowWater = mark
		// A mark that could not be lowered would leave the client without a reply.
		c.broken = !c.setLowWater(int32(max(mark, 1))) || c.broken
	}
}

// setLowWater does not tell the Go scheduler, for the reason that a [bed] has.
func (s *socket) setLowWater(mark int32) (ok bool) {
	_, _, errno := unix.RawSyscall6(unix.SYS_SETSOCKOPT, uintptr(s.fd), unix.SOL_SOCKET, unix.SO_RCVLOWAT,
		uintptr(unsafe.Pointer(&mark)), unsafe.Sizeof(mark), 0)
	return errno == 0
}

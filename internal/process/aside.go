package process

import "runtime"

// StandAside is for background work to call every fraction of a millisecond. It
// would otherwise keep clients waiting for a whole time slice of Go's or the
// system's, and be descheduled while it held a lock.
func StandAside() {
	runtime.Gosched()
	Pause()
}

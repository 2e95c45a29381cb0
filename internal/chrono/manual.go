package chrono

import (
	"sync/atomic"
	"time"
)

// A Manual is a clock for tests. It follows the system's until it is first
// moved, and stands still from then on. It is safe for concurrent use.
type Manual struct{ stopped atomic.Pointer[time.Time] }

// Now returns the time that m shows.
func (m *Manual) Now() time.Time { return shown(m.stopped.Load()) }

// Set moves m to the given time.
func (m *Manual) Set(now time.Time) { m.stopped.Store(new(now.Round(0))) }

// Advance moves m forward by d.
func (m *Manual) Advance(d time.Duration) {
	for {
		if was := m.stopped.Load(); m.stopped.CompareAndSwap(was, new(shown(was).Add(d).Round(0))) {
			return
		}
	}
}

func shown(stopped *time.Time) time.Time {
	if stopped == nil {
		return time.Now()
	}
	return *stopped
}

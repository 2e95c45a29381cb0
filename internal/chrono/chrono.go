// Package chrono times things that are too short for the system's clock to
// be worth its cost.
//
// Where the kernel itself keeps time by the processor's cycle counter, it has
// checked that the counter runs evenly and agrees between cores. Reading that
// directly is cheaper, and does not wait for earlier loads from memory.
package chrono

import "time"

// A Reading is an instant, in units that only [Since] knows.
type Reading int64

var (
	origin = time.Now()
	// nanosPerCycle is zero where the cycle counter is not used.
	nanosPerCycle = calibrate()
)

// Start returns the present instant.
func Start() Reading {
	if nanosPerCycle == 0 {
		return Reading(time.Since(origin))
	}
	return Reading(cycles())
}

// Since returns the time that has passed since start.
func Since(start Reading) time.Duration {
	if nanosPerCycle == 0 {
		return time.Since(origin) - time.Duration(start)
	}
	return time.Duration(float64(max(cycles()-int64(start), 0)) * nanosPerCycle)
}

func calibrate() float64 {
	const span = 200 * time.Microsecond
	if !cyclesAreSteady() {
		return 0
	}
	from, first := readBoth()
	to, last := from, first
	for to-from < span {
		to, last = readBoth()
	}
	return float64(to-from) / float64(last-first)
}

// readBoth reads the clock and the counter together: of a few tries, the one
// that was least interrupted.
func readBoth() (at time.Duration, count int64) {
	best := time.Hour
	for range 8 {
		before, n, after := time.Since(origin), cycles(), time.Since(origin)
		if gap := after - before; gap < best {
			best, at, count = gap, before+gap/2, n
		}
	}
	return at, count
}

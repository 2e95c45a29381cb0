package process

import "sync"

// spins is some microseconds' worth of tries, which outlasts any ordinary command.
const spins = 4000

// Spin calls try until it succeeds, or reports false after some microseconds.
func Spin(try func() bool) bool {
	for range spins {
		if try() {
			return true
		}
	}
	return false
}

// Seize locks a mutex that is never held for long. Lock alone would look again
// only after most of a microsecond, and would soon put the thread to sleep.
func Seize(mu *sync.Mutex) {
	if !mu.TryLock() {
		seizeContended(mu)
	}
}

func seizeContended(mu *sync.Mutex) {
	const rounds = 16
	for range rounds {
		if Spin(mu.TryLock) {
			return
		}
	}
	mu.Lock()
}

package redistest

import (
	"testing"
	"time"
)

// Await polls until holds returns true, and reports false if it has not done so
// in a time that even a loaded machine does not need.
func Await(holds func() bool) bool {
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			return false
		}
	}
	return true
}

// Eventually is like [Await], but fails the test.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !Await(holds) {
		t.Fatalf("still waiting for %s", what)
	}
}

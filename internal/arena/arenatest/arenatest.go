// Package arenatest gives tests an arena that is checked for leaks.
package arenatest

import "github.com/riffledb/riffle/internal/arena"

// T is what *testing.T, *testing.B and *rapid.T have in common.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Fatalf(format string, args ...any)
}

// New returns an arena on a heap of its own. The test fails if it ends with
// any block still allocated.
func New(t T) *arena.Arena {
	t.Helper()
	heap, err := arena.NewHeap()
	if err != nil {
		t.Fatalf("%v", err)
	}
	a := heap.NewArena()
	t.Cleanup(func() {
		a.Trim()
		if used := heap.Used(); used != 0 && !t.Failed() {
			t.Fatalf("%d bytes leaked", used)
		}
	})
	return a
}

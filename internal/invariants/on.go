//go:build checked || race

package invariants

// Enabled is true in builds with the "checked" tag or the race detector.
const Enabled = true

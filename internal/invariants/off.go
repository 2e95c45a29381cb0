//go:build !checked && !race

// Package invariants switches on checks that are too costly for a release.
package invariants

// Enabled is true in builds with the "checked" tag or the race detector.
const Enabled = false

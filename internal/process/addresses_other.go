//go:build !linux

package process

import "math"

// HeapAddresses knows of no limit on this system.
func HeapAddresses(int64) int64 { return math.MaxInt64 }

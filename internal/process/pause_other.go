//go:build !linux

package process

import "runtime"

// Pause lets the holder of a lock run, in case it is waiting for this thread.
func Pause() { runtime.Gosched() }

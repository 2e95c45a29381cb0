//go:build !linux

package keyspace

import "runtime"

// pause lets the holder of a lock run, in case it is waiting for this thread.
func pause() { runtime.Gosched() }

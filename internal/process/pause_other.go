//go:build !linux

package process

import (
	"runtime"
	"time"
)

// Pause lets the holder of a lock run, in case it is waiting for this thread.
func Pause() { runtime.Gosched() }

func sleep(d time.Duration) { time.Sleep(d) }

// preemptions are counted only on Linux, which alone has event loops.
func preemptions() int64 { return 0 }

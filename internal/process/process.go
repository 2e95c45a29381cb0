// Package process asks the operating system what this process has used, keeps
// its Go heap within what the system allows, and lets its threads share a core.
package process

import (
	"fmt"
	"os"
)

// ResidentBytes returns the physical memory in use, or 0 on a system without
// Linux's /proc.
func ResidentBytes() int64 {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0
	}
	var size, resident int64
	if _, err := fmt.Sscan(string(statm), &size, &resident); err != nil {
		return 0
	}
	return resident * int64(os.Getpagesize())
}

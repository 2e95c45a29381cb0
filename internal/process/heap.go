package process

import (
	"fmt"
	"os"
	"runtime/metrics"
)

// GoMemory returns the bytes in Go's objects and stacks, garbage included, and
// all that its runtime holds from the system.
func GoMemory() (used, held int64) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return value(0) + value(1), value(2) - value(3)
}

// SystemBytes returns the machine's physical memory, or 0 on a system without
// Linux's /proc.
func SystemBytes() int64 {
	meminfo, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return 0
	}
	var kilobytes int64
	if _, err := fmt.Sscanf(string(meminfo), "MemTotal: %d", &kilobytes); err != nil {
		return 0
	}
	return kilobytes << 10
}

package process

import (
	"os"
	"runtime/metrics"
	"strconv"
	"strings"
)

// heapState is the bytes of Go's runtime: those in objects and stacks, garbage
// included; all that it has mapped; those of them that are idle; and those of
// these that the system has back. allocated is the total of all time.
type heapState struct{ used, mapped, idle, released, allocated int64 }

func (h heapState) taken() int64 { return h.mapped - h.idle }

func readHeap() heapState {
	samples := [...]metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/gc/heap/allocs:bytes"},
	}
	metrics.Read(samples[:])
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return heapState{used: value(0) + value(1), mapped: value(2), idle: value(3) + value(4), released: value(4), allocated: value(5)}
}

// GoMemory returns the bytes in Go's objects and stacks, garbage included, and
// all that its runtime holds from the system.
func GoMemory() (used, held int64) {
	h := readHeap()
	return h.used, h.mapped - h.released
}

// SystemBytes returns the machine's physical memory, or 0 on a system without
// Linux's /proc.
func SystemBytes() int64 { return procBytes("/proc/meminfo", "MemTotal:") }

// SwapBytes is like SystemBytes, for the machine's swap.
func SwapBytes() int64 { return procBytes("/proc/meminfo", "SwapTotal:") }

// procBytes reads a line like "MemTotal: 8 kB".
func procBytes(file, label string) int64 {
	text, _ := os.ReadFile(file) // Without it there is no such line.
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == label {
			kilobytes, _ := strconv.ParseInt(fields[1], 10, 64)
			return kilobytes << 10
		}
	}
	return 0
}

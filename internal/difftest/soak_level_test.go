package difftest

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/process"
)

// A gauge reads something that a leak would raise.
type gauge struct {
	name string
	read func() int64
	// slack is how far it may rise as bounded caches and buffers fill.
	slack int64
}

var gauges = []gauge{
	{"KiB of arena", func() int64 { inUse, _ := arena.Pages(); return inUse >> 10 }, 1 << 10},
	{"KiB of Go heap", func() int64 { used, _ := process.GoMemory(); return used >> 10 }, 4 << 10},
	{"KiB resident", func() int64 { return resident() >> 10 }, 32 << 10},
	{"descriptors", func() int64 { open, _ := os.ReadDir("/dev/fd"); return int64(len(open)) }, 2},
	{"goroutines", func() int64 { return int64(runtime.NumGoroutine()) }, 2},
}

// resident leaves out the race detector's shadow of the memory, which grows by
// some 200 MB and is dropped again, on a schedule of its own.
func resident() int64 {
	if !raceDetector {
		return process.ResidentBytes()
	}
	_, held := process.GoMemory()
	inUse, idle := arena.Pages()
	return held + inUse + idle
}

// A level has a reading of each gauge.
type level []int64

func measureLevel() (l level) {
	runtime.GC() // A sync.Pool outlasts one collection.
	debug.FreeOSMemory()
	arena.Purge()
	for _, g := range gauges {
		l = append(l, g.read())
	}
	return l
}

func (l level) String() string {
	var parts []string
	for i, g := range gauges {
		parts = append(parts, fmt.Sprint(l[i], " ", g.name))
	}
	return strings.Join(parts, ", ")
}

// warmTime is the shortest soak in which bounded caches, such as the histogram of
// each command, are full early enough to be told from a leak.
const warmTime = 5 * time.Minute

// expectLevel compares the last third of the levels with the middle one; the first is
// for warming up. It takes medians, since at any reading a save may be running, or
// buffers may be unusually full or empty.
func expectLevel(t *testing.T, levels []level) {
	third := len(levels) / 3
	if *soakTime < warmTime || third == 0 {
		return
	}
	for i, g := range gauges {
		var readings []int64
		for _, l := range levels[len(levels)-2*third:] {
			readings = append(readings, l[i])
		}
		if was, is := median(readings[:third]), median(readings[third:]); is > was+g.slack {
			t.Errorf("%d %s have become %d", was, g.name, is)
		}
	}
	if t.Failed() {
		_ = pprof.Lookup("goroutine").WriteTo(t.Output(), 1)
	}
}

func median(readings []int64) int64 { return slices.Sorted(slices.Values(readings))[len(readings)/2] }

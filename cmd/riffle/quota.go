package main

import (
	"cmp"
	"log/slog"
	"math"
	"os"
	"runtime"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/process"
)

// program is what a control group's limit must leave for the program and its buffers.
const program = 32 << 20

// systemRoot is where the control groups are read from.
var systemRoot = os.DirFS("/")

// fitMemory gives maxmemory a default under which a full server refuses or
// evicts, where the kernel would kill it.
func fitMemory(cfg *config.Config, limit int64, log *slog.Logger) {
	switch {
	case limit == 0:
	case !cfg.IsSet("maxmemory"):
		// The rest is for slack in slabs, snapshots and large commands.
		cfg.DefaultMaxMemory(max((limit-program)/4*3, limit/8))
		log.Info("Set maxmemory by the control group's limit", "maxmemory", cfg.MaxMemory, "limit", limit)
	case cfg.MaxMemory == 0 || cfg.MaxMemory > limit-program:
		log.Warn("maxmemory does not keep the server within its control group's limit, at which it would be killed", "limit", limit)
	}
}

// dataCeiling returns how far a script or one large write may take the data past
// maxmemory, or 0 for no bound. A maxmemory that is too high for the limit is
// believed, since there may be swap, or the limit may have been raised.
func dataCeiling(maxMemory, limit int64) int64 {
	if maxMemory == 0 || maxMemory > limit-program {
		return 0
	}
	return max(limit-program, maxMemory+max(maxMemory/3, program/2))
}

// confineHeap gives the Go heap what the data leaves of the control group's
// limit or, without one, of the machine's memory.
func confineHeap(limit int64) {
	process.Confine(process.Budget{
		Addresses: process.HeapAddresses(arena.Limit()),
		Resident:  cmp.Or(limit, process.SystemBytes()+process.SwapBytes(), math.MaxInt64),
		Outside: func() int64 {
			inUse, idle := arena.Pages()
			return inUse + idle
		},
	})
}

// reserveLoops returns the number of event loops to run. A busy loop never
// gives up its processor, so it adds one for all the other goroutines.
//
// Go rounds a quota up, and to at least two. Loops that poll would then spend
// it early in each period, and every client would wait out the rest.
func reserveLoops(configured int, quota float64) int {
	cores := runtime.GOMAXPROCS(0)
	if configured == 0 {
		configured = loopsFor(cores, quota)
	}
	runtime.GOMAXPROCS(max(cores, configured+1))
	return configured
}

func loopsFor(cores int, quota float64) int {
	if quota == 0 {
		return cores
	}
	return min(cores, int(max(math.Floor(quota), 1)))
}

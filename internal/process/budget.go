package process

import (
	"errors"
	"math"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// Go ends the process when its heap is refused memory, and a control group kills
// it. So whatever is as large as a client makes it asks first.
const (
	// smallAsk is how much may be taken without asking.
	smallAsk = 1 << 20
	// leastCeiling is left to the heap however much else the process holds, which may be in swap.
	leastCeiling = 32 << 20
	// hugeBuffer is worth a collection when it is outgrown.
	hugeBuffer = 64 << 20
)

// ErrNoMemory is for work that has asked for memory, and has been refused.
var ErrNoMemory = errors.New("the system has no more memory for this server")

// A Budget is the memory that the Go heap may take.
type Budget struct {
	// Addresses is all that the runtime may ever map. It never unmaps any.
	Addresses int64
	// Resident is the memory of the whole process, of which Outside says how much is not Go's.
	Resident int64
	Outside  func() int64
}

var budget atomic.Pointer[Budget]

// Confine holds the Go heap to b from now on. It is for a program, since the
// heap of a library is its host's.
func Confine(b Budget) {
	budget.Store(&b)
	go b.paceCollector()
}

func (b *Budget) ceiling() int64 {
	return min(b.Addresses, max(b.Resident-b.Outside(), leastCeiling))
}

// paceCollector keeps garbage from filling the heap, as the room for that changes.
func (b *Budget) paceCollector() {
	configured := debug.SetMemoryLimit(-1)
	for set := configured; ; time.Sleep(time.Second) {
		// Each change stops the world.
		if due := min(configured, b.ceiling()/4*3); due < set-set/16 || due-due/16 > set {
			debug.SetMemoryLimit(due)
			set = due
		}
	}
}

// Portion returns most, or a quarter of what the Go heap may take if that is less.
// It is a bound for what piles up in pieces too small to ask.
func Portion(most int) int {
	if b := budget.Load(); b != nil {
		return int(min(int64(most), b.ceiling()/4))
	}
	return most
}

// Affords reports whether the Go heap can take n more bytes.
func Affords(n int) bool { return n <= smallAsk || affords(int64(n)) }

func affords(n int64) bool {
	b := budget.Load()
	if b == nil {
		return true
	}
	most := b.ceiling() / 8 * 7 // The rest is for all that does not ask.
	if n > most {
		return false
	}
	if h := readHeap(); h.taken()+n <= most && b.hasAddresses(h, n) {
		return true
	}
	runtime.GC()
	h := readHeap()
	if h.taken()+n > most {
		return false
	}
	if !b.hasAddresses(h, n) {
		measureGaps()
	}
	return b.hasAddresses(readHeap(), n)
}

// hasAddresses reports whether an object of n bytes has a place. It leaves some new
// addresses, since the heap grows in steps, and measuring may take one.
func (b *Budget) hasAddresses(h heapState, n int64) bool {
	const kept = 16 << 20
	addresses := b.Addresses
	if addresses < math.MaxInt64 {
		// In a build with cgo, each thread that has started since took some 70 MiB.
		addresses = min(addresses, HeapAddresses(0))
	}
	return n+kept <= addresses-h.mapped || n <= knownGap(h)
}

// outgrown notes that a buffer has become garbage. The collector would leave a
// huge one resident until the heap had doubled again.
func outgrown(size int) {
	if size >= hugeBuffer && budget.Load() != nil {
		go debug.FreeOSMemory()
	}
}

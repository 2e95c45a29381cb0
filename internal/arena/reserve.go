package arena

import (
	"fmt"
	"math/bits"
	"unsafe"

	"github.com/riffledb/riffle/internal/process"
)

// Alloc cannot fail: by then a command is half done. So the pool keeps memory
// in reserve beyond its end, and writes ask first whether they would leave it whole.
const (
	// baseReserve is for the growth of tables, and for writes that did not ask.
	baseReserve = 32 << 20
	// leastReserve is what even a load leaves, since the pool grows in steps.
	leastReserve = 2 * smallStart
	// smallWrite is how much may be written without asking, while the reserve is whole.
	smallWrite = 256 << 10
	// usefulRun holds any slab, and any segment of a table.
	usefulRun = 256 << 10
)

// ErrNoMemory is for work that [Affords] or [Fits] has refused.
var ErrNoMemory = process.ErrNoMemory

// Affords reports whether the system has the memory for a write of n bytes.
func Affords(n int) bool { return n <= smallWrite && !pool.short.Load() || pool.admits(n) }

// Confine has [Affords] refuse what would put more than so many bytes in use, or
// with 0 lifts that. It is for a control group, which refuses nothing, but kills.
func Confine(bytes int64) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if pool.ceiling.Store(bytes); pool.aboveCeiling(int(pool.mapped.Load())) {
		pool.short.Store(true)
	}
}

// Fits is like Affords, but gives up most of the reserve. It is for loading what
// has been accepted before, perhaps by a server that was as full as it could be.
func Fits(n int) bool { return n <= smallWrite && !pool.short.Load() || pool.fits(n) }

// Cramped reports whether there may be too little memory to copy all that is in use.
func Cramped() bool { return pool.short.Load() || 4*int(pool.mapped.Load())+baseReserve > pool.limit }

// Limit returns the most bytes that all heaps together may ever take from the system.
func Limit() int64 {
	_ = reserveOnce() // NewHeap reports it.
	return int64(pool.limit + pool.limit/pageSize*pageInfoSize + hugePage)
}

func (pp *pagePool) aboveCeiling(bytes int) bool {
	ceiling := pp.ceiling.Load()
	return ceiling > 0 && int64(bytes) > ceiling
}

func (pp *pagePool) admits(n int) bool {
	if pp.ceiling.Load() > 0 {
		// What the data takes of a group's memory, the Go heap must be able to spare.
		if inUse, idle := Pages(); pp.aboveCeiling(int(inUse)+n) || !process.Affords(n-int(idle)) {
			return false
		}
	}
	return pp.affords(n)
}

func (pp *pagePool) affords(n int) bool {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	// Half of the reserve may be in scraps among the runs in use.
	size := n + pp.reserve(pagesFor(n))
	move := size - n - baseReserve
	return pp.has(size, size-baseReserve/2) && (pp.holds(1, n+move) || pp.holds(2, max(n, move))) || pp.extendBy(size)
}

func (pp *pagePool) fits(n int) bool {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	size := n + leastReserve
	return pp.has(size, size) && pp.holds(1, n+smallStart) || pp.extendBy(size)
}

// has reports whether size bytes are at hand, with so many of them in useful runs.
func (pp *pagePool) has(size, useful int) bool {
	return pp.committed-pp.inUse*pageSize >= size && pp.holds(useful/usefulRun, usefulRun)
}

// holds reports whether count blocks of a size could be had without asking the system.
func (pp *pagePool) holds(count, size int) bool {
	length := max(pagesFor(size), 1)
	// The pool grows in steps, the last of which it may not be able to take.
	count -= max(pp.committed-int(pp.mapped.Load())-smallStart, 0) / pageSize / length
	// No run in a lower bin is long enough. Long ones first, for they settle it soonest.
	for bin := len(pp.vacant) - 1; bin >= binOf(length) && count > 0; bin-- {
		for run := pp.vacant[bin].first; run != 0 && count > 0; run = run.info().next {
			count -= int(run.info().length) / length
		}
	}
	return count <= 0
}

func (pp *pagePool) extendBy(size int) bool { return pp.commitTo(int(pp.mapped.Load())+size) == nil }

// reserve includes room to move the longest run, as RENAME or APPEND would,
// once a run of the given length has been taken too.
func (pp *pagePool) reserve(length int) int {
	for width, runs := range pp.taken {
		if runs > 0 {
			length = max(length, 1<<width)
		}
	}
	return baseReserve + length*pageSize
}

func (pp *pagePool) countTaken(length, change int) { pp.taken[bits.Len(uint(length-1))] += change }

// extendTo makes addresses usable up to end and, if it can, the reserve beyond.
func (pp *pagePool) extendTo(end, length int) {
	pp.short.Store(pp.commitTo(end+pp.reserve(length)) != nil || pp.aboveCeiling(end))
	if err := pp.commitTo(end); err != nil {
		panic(fmt.Sprintf("arena: out of memory with %d bytes in use: %v", pp.inUse*pageSize, err))
	}
}

func (pp *pagePool) commitTo(end int) error {
	switch end = roundUp(end, hugePage); {
	case end <= pp.committed:
		return nil
	case end > pp.limit:
		return fmt.Errorf("the system's limits allow %d", pp.limit)
	}
	// The margin is a whole huge page, so that no huge page straddles the end.
	data := unsafe.Slice((*byte)(unsafe.Add(base, pp.committed)), end-pp.committed+hugePage)
	infos := unsafe.Slice((*byte)(pageInfos), (end/pageSize+1)*pageInfoSize)
	for _, region := range [][]byte{data, infos} {
		if err := commit(region); err != nil {
			return err
		}
	}
	pp.committed = end
	return nil
}

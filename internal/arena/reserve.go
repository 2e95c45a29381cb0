package arena

import (
	"errors"
	"fmt"
	"math/bits"
	"unsafe"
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
)

// ErrNoMemory is for work that [Affords] or [Fits] has refused.
var ErrNoMemory = errors.New("the system has no more memory for this server")

// Affords reports whether the system has the memory for a write of n bytes.
func Affords(n int) bool { return n <= smallWrite && !pool.short.Load() || pool.affords(n) }

// Fits is like Affords, but gives up most of the reserve. It is for loading what
// has been accepted before, perhaps by a server that was as full as it could be.
func Fits(n int) bool { return n <= smallWrite && !pool.short.Load() || pool.fits(n) }

// Cramped reports whether there may be too little memory to copy all that is in use.
func Cramped() bool { return pool.short.Load() || 4*int(pool.mapped.Load())+baseReserve > pool.limit }

func (pp *pagePool) affords(n int) bool {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	// Much of the reserve may be scattered among the runs in use, but not all.
	size := n + pp.reserve(pagesFor(n))
	return pp.has(size, size-baseReserve/2)
}

func (pp *pagePool) fits(n int) bool {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	return pp.has(n+leastReserve, n+leastReserve)
}

// has reports whether size bytes can be had, with whole of them in one piece.
func (pp *pagePool) has(size, whole int) bool {
	end := int(pp.mapped.Load())
	beyond, vacant := pp.committed-end, end-pp.inUse*pageSize
	if beyond+vacant >= size && (beyond >= whole || pp.bestFit(pagesFor(whole)) != 0) {
		return true
	}
	return pp.commitTo(end+size) == nil
}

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
	pp.short.Store(pp.commitTo(end+pp.reserve(length)) != nil)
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

package arena

import (
	"fmt"
	"math/bits"
	"unsafe"
)

// Alloc cannot fail: by then a command is half done. So the pool keeps memory
// in reserve beyond its end, and writes ask first whether they would leave it whole.
const (
	// baseReserve is for the growth of tables, and for writes that did not ask.
	baseReserve = 32 << 20
	// smallWrite is how much may be written without asking, while the reserve is whole.
	smallWrite = 256 << 10
)

// Affords reports whether the system has the memory for a write of n bytes.
func Affords(n int) bool { return n <= smallWrite && !pool.short.Load() || pool.affords(n) }

// Cramped reports whether there may be too little memory to copy all that is in use.
func Cramped() bool { return pool.short.Load() || 4*int(pool.mapped.Load())+baseReserve > pool.limit }

func (pp *pagePool) affords(n int) bool {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	end, reserve := int(pp.mapped.Load()), pp.reserve(pagesFor(n))
	// Much of the reserve may be scattered among the runs in use, but not all.
	whole, beyond, vacant := n+reserve-baseReserve/2, pp.committed-end, end-pp.inUse*pageSize
	if beyond+vacant >= n+reserve && (beyond >= whole || pp.bestFit(pagesFor(whole)) != 0) {
		return true
	}
	return pp.commitTo(end+n+reserve) == nil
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

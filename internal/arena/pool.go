package arena

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	hugePage = 2 << 20
	// smallStart is the memory that a process uses before it asks for huge
	// pages, which would only make a nearly empty server larger.
	smallStart = 4 << 20
	// Vacant runs shorter than exactBins are binned by length, the rest by its logarithm.
	exactBins = 64
)

// pool owns the pages that no heap is using.
var pool pagePool

type pagePool struct {
	// mapped is the end of the runs. At least one more page can be read.
	mapped atomic.Uint64
	limit  int
	// short means that the reserve could not be kept when the runs last grew.
	short atomic.Bool
	// ceiling is what [Confine] was given.
	ceiling atomic.Int64

	_      [CacheLine]byte // Every prefetch reads mapped; keep it clear of the lock.
	mu     sync.Mutex
	vacant [exactBins + 32]pageList
	inUse  int // Pages handed out.
	idle   int // Pages marked idle.
	// committed is the end of the addresses that are sure to have memory.
	committed int
	// taken counts the runs in use by their length, rounded up to a power of two.
	taken [32]int
	// holed has the first page of each huge page that the system has been told
	// to leave in pieces.
	holed map[page]bool
}

// reserveOnce claims the largest range that the system will give.
var reserveOnce = sync.OnceValue(func() (err error) {
	for size := 1 << RefBits; size >= 128<<20; size /= 2 {
		// Ask for twice the size first: under a limit on address space, the Go
		// runtime must be left as much as we take.
		if err = probe(2 * size); err != nil {
			continue
		}
		infoSize := size / pageSize * pageInfoSize
		if pageInfos, err = reserve(infoSize + size + 2*hugePage); err != nil {
			return err
		}
		base = unsafe.Add(pageInfos, infoSize)
		base = unsafe.Add(base, -uintptr(base)%hugePage)
		pool.limit = size
		return nil
	}
	return err
})

func binOf(length int) int {
	if length < exactBins {
		return length
	}
	return exactBins + bits.Len(uint(length/exactBins)) - 1
}

// take returns a run of the given length, with its pages marked as of class.
func (pp *pagePool) take(length int, class uint8) page {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	run := pp.bestFit(length)
	if run == 0 {
		pp.grow(length)
		run = pp.bestFit(length)
	}
	if rest := pp.unlist(run) - length; rest > 0 {
		pp.list(run+page(length), rest)
	}
	for p := run; p < run+page(length); p++ {
		if p.info().idle {
			pp.idle--
		}
		*p.info() = pageInfo{class: class, start: run}
	}
	run.info().length = uint32(length)
	pp.inUse += length
	pp.countTaken(length, 1)
	return run
}

// give takes back a run.
func (pp *pagePool) give(run page) {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	length := int(run.info().length)
	for p := run; p < run+page(length); p++ {
		p.info().idle = true
	}
	pp.idle += length
	pp.inUse -= length
	pp.countTaken(length, -1)
	pp.merge(run, length)
}

func (pp *pagePool) bestFit(length int) page {
	// Only the first bin can hold runs that are too short. Give up on it soon.
	const tries = 8
	for _, bin := range pp.vacant[binOf(length):] {
		for run, try := bin.first, 0; run != 0 && try < tries; run, try = run.info().next, try+1 {
			if int(run.info().length) >= length {
				return run
			}
		}
	}
	return 0
}

// merge lists a run as vacant, joined with its vacant neighbours.
func (pp *pagePool) merge(run page, length int) {
	if after := run + page(length); after.info().vacant {
		length += pp.unlist(after)
	}
	if before := (run - 1).info(); before.vacant {
		run = before.start
		length += pp.unlist(run)
	}
	pp.list(run, length)
}

func (pp *pagePool) list(run page, length int) {
	for _, end := range [...]page{run, run + page(length) - 1} {
		end.info().vacant, end.info().start = true, run
	}
	run.info().length = uint32(length)
	pp.vacant[binOf(length)].push(run)
}

func (pp *pagePool) unlist(run page) (length int) {
	length = int(run.info().length)
	pp.vacant[binOf(length)].remove(run)
	return length
}

// grow adds a vacant run of at least the given length at the end of the range.
func (pp *pagePool) grow(length int) {
	from := int(pp.mapped.Load())
	to := from + roundUp((length+1)*pageSize, smallStart)
	pp.extendTo(to, length)
	data := Ref(from).Bytes(to - from + hugePage)
	if from >= smallStart {
		preferHugePages(data)
	} else {
		data[0] = 0 // A lookup that misses prefetches Ref zero, which is slow without a page.
	}
	pp.mapped.Store(uint64(to))
	first := max(pageOf(Ref(from)), 1)
	pp.merge(first, int(pageOf(Ref(to))-first))
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// Pages returns the bytes in the pages that hold blocks, of any heap, and in
// those that hold none but have not been given back to the system.
func Pages() (inUse, idle int64) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	return int64(pool.inUse) * pageSize, int64(pool.idle) * pageSize
}

package arena

import (
	"maps"
	"os"
	"slices"

	"github.com/riffledb/riffle/internal/process"
)

const pagesPerHugePage = hugePage / pageSize

// Release returns idle pages to the system, once they are enough to matter:
// a page that is about to be reused would only be faulted in again.
func Release() {
	pool.mend()
	pool.mu.Lock()
	idle, inUse := pool.idle, pool.inUse
	pool.mu.Unlock()
	if idle <= max(inUse/32, pagesFor(1<<20)) {
		return
	}
	// Releasing any part of a huge page breaks it up, and slows every access to
	// the rest. While little is idle, that must at least gain half of it.
	if idle > inUse/8 {
		pool.releaseEach(1)
	} else {
		pool.releaseEach(pagesPerHugePage / 2)
	}
}

// Purge returns every unused page to the system, whatever that does to huge pages.
func Purge() {
	pool.idleTail()
	pool.releaseEach(1)
}

// idleTail marks the pages that are resident only because they lie in the last
// huge page that is in use.
func (pp *pagePool) idleTail() {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	end := pageOf(Ref(pp.mapped.Load()))
	if end == 0 || !(end - 1).info().vacant {
		return
	}
	for p := (end - 1).info().start; p%pagesPerHugePage != 0; p++ {
		if !p.info().idle {
			p.info().idle = true
			pp.idle++
		}
	}
}

// releaseEach releases from each huge page that has at least so many idle pages.
func (pp *pagePool) releaseEach(atLeast int) {
	pace := process.NewPace()
	for p := page(0); p.ref().Mapped(); p += pagesPerHugePage {
		pp.release(p, p+pagesPerHugePage, atLeast)
		pace.Rest()
	}
}

// release returns the idle pages from..to, if there are at least that many.
func (pp *pagePool) release(from, to page, atLeast int) {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	for p := from; p < to; p++ {
		if p.info().idle {
			atLeast--
		}
	}
	if atLeast > 0 {
		return
	}
	pp.keepHoles(from)
	for p := from; p < to; p++ {
		first := p
		for ; p < to && p.info().idle; p++ {
			p.info().idle, p.info().released = false, true
			pp.idle--
		}
		// The system's pages may be larger than ours.
		unit := os.Getpagesize()
		if start, end := roundUp(int(first.ref()), unit), int(p.ref())/unit*unit; start < end {
			discard(Ref(start).Bytes(end - start))
		}
	}
}

// mostHoled keeps clear of Linux's limit of 65,530 mappings, of which each huge
// page that differs from its neighbours takes two.
const mostHoled = 16 << 10

// keepHoles precedes releasing from the huge page at p. Left to itself, Linux
// would soon fill the holes again, to make it whole.
func (pp *pagePool) keepHoles(p page) {
	if p.ref() < smallStart || pp.holed[p] || len(pp.holed) == mostHoled {
		return
	}
	if pp.holed == nil {
		pp.holed = map[page]bool{}
	}
	pp.holed[p] = true
	avoidHugePages(p.ref().Bytes(hugePage))
}

// mend lets each huge page be made whole again once its holes are mostly in use.
func (pp *pagePool) mend() {
	pp.mu.Lock()
	holed := slices.Collect(maps.Keys(pp.holed))
	pp.mu.Unlock()
	pace := process.NewPace()
	for _, p := range holed {
		pp.mendOne(p)
		pace.Rest()
	}
}

func (pp *pagePool) mendOne(first page) {
	pp.mu.Lock()
	defer pp.mu.Unlock()
	holes := 0
	for p := first; p < first+pagesPerHugePage; p++ {
		if !p.info().released {
			continue
		}
		if holes++; holes > pagesPerHugePage/32 {
			return
		}
	}
	delete(pp.holed, first)
	preferHugePages(first.ref().Bytes(hugePage))
}

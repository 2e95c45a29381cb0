package process

import (
	"runtime"
	"strings"
	"sync"
	"unsafe"
)

// Once Go has mapped all that it may, a large object needs a gap between the
// others, and the runtime does not tell how long its gaps are. So they are
// measured, by filling them with small pieces that are never touched.
var gaps struct {
	sync.Mutex
	// longest is the longest gap, as of when so many bytes had ever been allocated.
	// The runtime fills a gap from its start, so the rest stays in one piece.
	longest, allocated int64
	// slivers is what was idle when a piece last fitted nowhere.
	slivers int64
}

// knownGap returns the length that some gap is sure to have.
func knownGap(h heapState) int64 {
	gaps.Lock()
	defer gaps.Unlock()
	return gaps.longest - (h.allocated - gaps.allocated)
}

// measureGaps updates knownGap. It may make the heap grow by one step.
func measureGaps() {
	gaps.Lock()
	defer gaps.Unlock()
	longest := fillGaps()
	runtime.GC()
	gaps.longest, gaps.allocated = longest, readHeap().allocated
}

func fillGaps() (longest int64) {
	const piece = smallAsk
	var pieces []*byte
	var start, end uintptr
	before := readHeap()
	// Stopping short of the slivers keeps the heap from growing each time.
	unfilled := max(before.idle/16, min(gaps.slivers, before.idle/2))
	if before.mapped > HeapAddresses(0) {
		unfilled = max(unfilled, before.idle/4) // Now it cannot grow at all.
	}
	for now := before; now.idle > unfilled+piece; {
		var b strings.Builder
		b.Grow(piece) // Unlike make, this does not clear it.
		b.WriteByte(0)
		p := unsafe.StringData(b.String())
		if uintptr(unsafe.Pointer(p)) != end {
			start = uintptr(unsafe.Pointer(p))
		}
		pieces, end = append(pieces, p), uintptr(unsafe.Pointer(p))+piece
		longest = max(longest, int64(end-start))
		idle := now.idle
		if now = readHeap(); now.mapped > before.mapped+piece {
			gaps.slivers = idle
			break
		}
	}
	runtime.KeepAlive(pieces)
	return longest - piece
}

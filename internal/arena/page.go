package arena

import (
	"sync/atomic"
	"unsafe"
)

const (
	pageBits = 13
	pageSize = 1 << pageBits
)

// A page is the number of a page of the range. Page 0 is never handed out.
type page uint32

// pageInfo describes a page. Consecutive pages form a run, which is vacant,
// a slab or one large block.
type pageInfo struct {
	// These are valid on the first page of a run.
	freed      uint32 // The first of a slab's freed blocks, as one more than its offset.
	prev, next page   // Neighbours in a pageList.
	length     uint32
	live       uint16 // A slab's blocks that are in use or spare in an arena.

	// These are valid on every page in use, and on both ends of a vacant run.
	vacant bool
	class  uint8
	start  page

	// idle marks a vacant page that still occupies physical memory, and released
	// one that has given it back.
	idle, released bool
	// condemned is set on every page of a slab that is being emptied.
	condemned bool
	// loans counts the holders, less one, of the block that starts in this page.
	loans atomic.Int32
}

// pageInfos is the start of an array with an element for each page.
var pageInfos unsafe.Pointer

const pageInfoSize = int(unsafe.Sizeof(pageInfo{}))

func pageOf(r Ref) page     { return page(r >> pageBits) }
func pagesFor(size int) int { return (size + pageSize - 1) >> pageBits }
func (p page) ref() Ref     { return Ref(p) << pageBits }

func (p page) info() *pageInfo {
	return (*pageInfo)(unsafe.Add(pageInfos, int(p)*pageInfoSize))
}

// A pageList is a doubly linked list of runs.
type pageList struct{ first page }

func (l *pageList) push(p page) {
	p.info().prev, p.info().next = 0, l.first
	if l.first != 0 {
		l.first.info().prev = p
	}
	l.first = p
}

func (l *pageList) remove(p page) {
	prev, next := p.info().prev, p.info().next
	if prev != 0 {
		prev.info().next = next
	} else {
		l.first = next
	}
	if next != 0 {
		next.info().prev = prev
	}
}

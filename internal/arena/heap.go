package arena

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// A Heap is one server's memory. It is safe for concurrent use.
type Heap struct {
	used, indexBytes atomic.Int64

	slabs [classCount]struct {
		sync.Mutex
		open pageList // The slabs that have a free block.
	}
}

// NewHeap returns an empty heap. It fails if no addresses can be reserved.
func NewHeap() (*Heap, error) {
	if err := reserveOnce(); err != nil {
		return nil, fmt.Errorf("reserving address space: %w", err)
	}
	return new(Heap), nil
}

// NewArena returns an arena that allocates from h.
func (h *Heap) NewArena() *Arena { return &Arena{heap: h} }

// Used returns the bytes in allocated blocks, as the arenas last published.
func (h *Heap) Used() int64 { return h.used.Load() }

// refill moves a batch of free blocks to spare.
func (h *Heap) refill(class uint8, spare *freeList) {
	c, slabs := &classes[class], &h.slabs[class]
	slabs.Lock()
	defer slabs.Unlock()
	for range c.batch {
		if slabs.open.first == 0 {
			slabs.open.push(pool.take(int(c.pages), class))
		}
		slab := slabs.open.first
		info := slab.info()
		// While no freed block waits, the blocks in use are the first ones.
		r := slab.ref() + Ref(info.live)*Ref(c.size)
		if info.freed != 0 {
			r = info.freed
			info.freed = *At[Ref](r)
		}
		spare.push(r)
		if info.live++; info.live == c.capacity {
			slabs.open.remove(slab)
		}
	}
}

// drain returns n blocks from spare to their slabs, and empty slabs to the pool.
func (h *Heap) drain(class uint8, spare *freeList, n uint32) {
	c, slabs := &classes[class], &h.slabs[class]
	slabs.Lock()
	defer slabs.Unlock()
	for range n {
		r := spare.pop()
		slab := pageOf(r).info().start
		info := slab.info()
		if info.live == c.capacity {
			slabs.open.push(slab)
		}
		*At[Ref](r), info.freed = info.freed, r
		if info.live--; info.live == 0 {
			slabs.open.remove(slab)
			pool.give(slab)
		}
	}
}

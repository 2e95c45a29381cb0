package arena

import (
	"fmt"
	"sync"
	"sync/atomic"
)

// A Heap is one server's memory. It is safe for concurrent use.
type Heap struct {
	used, indexBytes, reclaimable atomic.Int64
	// condemnations counts the calls of Condemn.
	condemnations atomic.Uint32

	slabs [classCount]slabSet
}

// A slabSet is the slabs of one class that have a free block.
type slabSet struct {
	sync.Mutex
	open, condemned pageList
	openCount       int
	free            int  // Blocks.
	next            page // Where a walk through open will go on, or zero.
}

func (s *slabSet) reopen(slab page) {
	s.open.push(slab)
	s.openCount++
}

func (s *slabSet) close(slab page) {
	if s.next == slab {
		s.next = slab.info().next
	}
	s.open.remove(slab)
	s.openCount--
}

// noteFree counts a change in the free blocks of a class, which is locked.
func (h *Heap) noteFree(class uint8, blocks int) {
	c, s := &classes[class], &h.slabs[class]
	before := s.free / int(c.capacity)
	s.free += blocks
	if slabs := s.free/int(c.capacity) - before; slabs != 0 {
		h.reclaimable.Add(int64(slabs) * c.slabBytes())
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
	freed := -int(c.batch)
	for range c.batch {
		if slabs.open.first == 0 {
			slabs.reopen(pool.take(int(c.pages), class))
			freed += int(c.capacity)
		}
		slab := slabs.open.first
		info := slab.info()
		// While no freed block waits, the blocks in use are the first ones.
		r := slab.ref() + Ref(info.live)*Ref(c.size)
		if info.freed != 0 {
			r = slab.ref() + Ref(info.freed-1)
			info.freed = *At[uint32](r)
		}
		spare.push(r)
		if info.live++; info.live == c.capacity {
			slabs.close(slab)
		}
	}
	h.noteFree(class, freed)
}

// drain returns n blocks from spare to their slabs, and empty slabs to the pool.
func (h *Heap) drain(class uint8, spare *freeList, n uint32) {
	c, slabs := &classes[class], &h.slabs[class]
	slabs.Lock()
	defer slabs.Unlock()
	freed := int(n)
	for range n {
		r := spare.pop()
		slab := pageOf(r).info().start
		info := slab.info()
		if info.live == c.capacity {
			slabs.reopen(slab)
		}
		*At[uint32](r), info.freed = info.freed, uint32(r-slab.ref())+1
		if info.live--; info.live > 0 {
			continue
		}
		if info.condemned {
			slabs.condemned.remove(slab)
		} else {
			slabs.close(slab)
		}
		pool.give(slab)
		freed -= int(c.capacity)
	}
	h.noteFree(class, freed)
}

package arena

import "runtime"

// Deleting blocks here and there frees no slab. To get slabs back, a heap
// condemns its sparsest: nothing more is allocated from those, and each returns
// to the pool with its last block. The owners of the blocks then call
// [Arena.Rescue] on all that they can, and the heap pardons the slabs that remain.

// slabsPerHold bounds how long a class is kept locked: some tens of microseconds.
const slabsPerHold = 512

// Reclaimable returns the bytes of the slabs that would be empty if all blocks were packed.
func (h *Heap) Reclaimable() int64 { return h.reclaimable.Load() }

// Condemn chooses sparse slabs whose blocks fit in the others of their class. It
// must be followed by Pardon before it is called again.
func (h *Heap) Condemn() {
	for class := range h.slabs {
		h.slabs[class].condemn(&classes[class])
	}
	h.condemnations.Add(1)
}

func (s *slabSet) condemn(c *sizeClass) {
	s.Lock()
	defer s.Unlock()
	if s.openCount == 0 {
		return
	}
	capacity := int(c.capacity)
	left, sparse := s.free/capacity, max(capacity-s.free/s.openCount, capacity*3/4)
	s.next = s.open.first
	for n := 1; s.next != 0 && left > 0; n++ {
		slab := s.next
		if s.next = slab.info().next; int(slab.info().live) <= sparse {
			s.close(slab)
			s.condemned.push(slab)
			slab.markCondemned(true)
			left--
		}
		s.breathe(n)
	}
	s.next = 0
}

// Pardon takes the slabs that are still condemned back into use, and returns their bytes.
func (h *Heap) Pardon() (bytes int64) {
	for class := range h.slabs {
		bytes += h.slabs[class].pardon() * classes[class].slabBytes()
	}
	return bytes
}

func (s *slabSet) pardon() (slabs int64) {
	s.Lock()
	defer s.Unlock()
	for n := 1; s.condemned.first != 0; n++ {
		slab := s.condemned.first
		s.condemned.remove(slab)
		s.reopen(slab)
		slab.markCondemned(false)
		slabs++
		s.breathe(n)
	}
	return slabs
}

func (s *slabSet) breathe(slabsSeen int) {
	if slabsSeen%slabsPerHold == 0 {
		s.Unlock()
		runtime.Gosched()
		s.Lock()
	}
}

// markCondemned marks each page of the slab that starts at p.
func (p page) markCondemned(condemned bool) {
	for i := range page(p.info().length) {
		(p + i).info().condemned = condemned
	}
}

// Condemned reports whether the block at r should be moved. It takes no lock:
// an answer that is out of date costs only a move, or a slab.
func (r Ref) Condemned() bool { return pageOf(r).info().condemned }

// Rescue returns r, or, if that block is condemned, a copy in place of it.
func (a *Arena) Rescue(r Ref) Ref {
	if !r.Condemned() {
		return r
	}
	moved := a.Refuge(r)
	a.Free(r)
	return moved
}

// Refuge is like Clone, for a block that is condemned.
func (a *Arena) Refuge(r Ref) Ref {
	class := pageOf(r).info().class
	for spare := &a.spare[class]; spare.length > 0 && spare.head.Condemned(); {
		a.heap.drain(class, spare, 1)
	}
	return a.Clone(r)
}

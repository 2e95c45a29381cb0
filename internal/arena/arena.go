package arena

import (
	"bytes"
	"fmt"

	"github.com/riffledb/riffle/internal/invariants"
)

// An Arena allocates from a Heap on behalf of one goroutine at a time.
type Arena struct {
	heap *Heap
	// unpublished is the change in used bytes that the heap has not been told of.
	unpublished int64
	published   int64
	refills     uint8 // Wraps around.
	// condemnations is the heap's, as of the last Trim.
	condemnations uint32
	spare         [classCount]freeList
}

// A freeList chains free blocks through their first words.
type freeList struct {
	head   Ref
	length uint32
}

func (l *freeList) push(r Ref) {
	*At[Ref](r) = l.head
	l.head = r
	l.length++
}

func (l *freeList) pop() Ref {
	r := l.head
	l.head = *At[Ref](r)
	l.length--
	return r
}

// Alloc returns a block of Fit(size) bytes, whose contents are undefined.
func (a *Arena) Alloc(size int) Ref {
	var r Ref
	if size > slabMax {
		size = Fit(size)
		r = pool.take(pagesFor(size), 0).ref()
	} else {
		class := classOf(size)
		spare := &a.spare[class]
		if spare.length == 0 {
			a.refill(class)
		}
		r, size = spare.pop(), int(classes[class].size)
	}
	a.unpublished += int64(size)
	if invariants.Enabled {
		fill(r.Bytes(size), freshByte)
	}
	return r
}

// refill gets more spare blocks. Now and then it first hands back all the others:
// each pins a slab, and growing values leave some in every class that they pass.
func (a *Arena) refill(class uint8) {
	if a.refills++; a.refills == 0 {
		a.Trim()
	}
	a.heap.refill(class, &a.spare[class])
}

// Clone returns a new block with the size and contents of the one at r.
func (a *Arena) Clone(r Ref) Ref {
	size := r.Size()
	clone := a.Alloc(size)
	copy(clone.Bytes(size), r.Bytes(size))
	return clone
}

// Free gives up the block at r.
func (a *Arena) Free(r Ref) {
	info := pageOf(r).info()
	size := int64(info.blockSize())
	if r.Lent() && !info.letGo() {
		a.unpublished -= size // It is a reply now, and no longer data.
		return
	}
	poison(r)
	a.unpublished -= size
	class := info.class
	if class == 0 {
		pool.give(pageOf(r))
		return
	}
	spare := &a.spare[class]
	spare.push(r)
	if info.condemned {
		a.heap.drain(class, spare, 1)
	} else if batch := classes[class].batch; spare.length > 2*batch {
		a.heap.drain(class, spare, batch)
	}
}

// Publish brings this arena's share of [Heap.Used] up to date.
func (a *Arena) Publish() {
	if a.heap.condemnations.Load() != a.condemnations {
		a.Trim() // Its spare blocks may be all that keeps a slab.
	}
	if a.unpublished != 0 {
		a.heap.used.Add(a.unpublished)
		a.published, a.unpublished = a.Balance(), 0
	}
}

// HeapUsed is [Heap.Used] with this arena's share up to date. It is cheap enough
// for every command, since it publishes only once that share has drifted far.
func (a *Arena) HeapUsed() int64 {
	const drift = 16 << 10
	if a.unpublished > drift || a.unpublished < -drift {
		a.Publish()
	}
	return a.heap.Used() + a.unpublished
}

// Trim publishes, and hands every spare block back to the heap.
func (a *Arena) Trim() {
	a.condemnations = a.heap.condemnations.Load()
	a.Publish()
	for class := range a.spare {
		if spare := &a.spare[class]; spare.length > 0 {
			a.heap.drain(uint8(class), spare, spare.length)
		}
	}
}

// The checked build fills blocks with these, so that a read of memory that is
// unwritten or freed gives a wrong answer at once.
const freshByte, freedByte = 0xCD, 0xDE

func poison(r Ref) {
	if !invariants.Enabled {
		return
	}
	block := r.Bytes(r.Size())
	if body := block[minBlock:]; len(body) >= 8 && bytes.Count(body, []byte{freedByte}) == len(body) {
		panic(fmt.Sprintf("arena: block %#x freed twice", r))
	}
	fill(block, freedByte)
}

func fill(b []byte, with byte) {
	b[0] = with
	for done := 1; done < len(b); done *= 2 {
		copy(b[done:], b[:done])
	}
}

// Balance returns the bytes that a has allocated, less those it has freed.
func (a *Arena) Balance() int64 { return a.published + a.unpublished }

// ChargeToIndexes counts what a has allocated and freed, since its Balance was
// before, as part of [Heap.IndexBytes].
func (a *Arena) ChargeToIndexes(before int64) {
	if change := a.Balance() - before; change != 0 {
		a.heap.indexBytes.Add(change)
	}
}

// IndexBytes returns the bytes that have been charged to indexes.
func (h *Heap) IndexBytes() int64 { return h.indexBytes.Load() }

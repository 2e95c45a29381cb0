package arena

import (
	"sync"
	"testing"
)

func TestTheLastHolderFreesALentBlock(t *testing.T) {
	h := newHeap(t)
	a := h.NewArena()
	var borrowers sync.WaitGroup
	for i := range 2000 {
		m := allocMarked(a, MinLoan+i*40, byte(i))
		for range i % 3 {
			ticket := m.Lend()
			borrowers.Go(func() {
				if !m.intact() {
					t.Errorf("block %#x was reused while it was lent", m.Ref)
				}
				h.Return(ticket)
			})
		}
		a.Free(m.Ref)
	}
	borrowers.Wait()
	checkEmpty(t, h, a)
}

func TestOnlyLargeBlocksShift(t *testing.T) {
	h := newHeap(t)
	a := h.NewArena()
	small, large := a.Alloc(LargeBlock), a.Alloc(LargeBlock+1)
	if _, ok := small.Shift(1); ok {
		t.Error("a block in a slab shifted")
	}
	for _, n := range []int{-1, pageSize} {
		if _, ok := large.Shift(n); ok {
			t.Errorf("a block shifted by %d, out of its first page", n)
		}
	}
	shifted, ok := large.Shift(100)
	if !ok || shifted.Size() != large.Size()-100 {
		t.Errorf("Shift(100) left %d of %d bytes", shifted.Size(), large.Size())
	}
	a.Free(small)
	a.Free(shifted)
	checkEmpty(t, h, a)
}

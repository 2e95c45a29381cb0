package arena

// A block can be lent to a reader who holds no lock, such as a connection that
// is sending it. Its owner may still free it, but must not change what was lent.
// The memory is reused only when the owner and every borrower have let go.

// MinLoan is the smallest block that can be lent. No two such blocks start in
// one page, so the page can keep the count.
const MinLoan = pageSize

// Lend is for the owner of the block at r. It returns a ticket for [Heap.Return].
func (r Ref) Lend() (ticket uint64) {
	pageOf(r).info().loans.Add(1)
	return uint64(r)
}

// Lent tells the owner of the block at r whether it has a borrower.
func (r Ref) Lent() bool { return pageOf(r).info().loans.Load() != 0 }

// Heap returns the heap that a allocates from, to which loans are returned.
func (a *Arena) Heap() *Heap { return a.heap }

// Return ends a loan.
func (h *Heap) Return(ticket uint64) {
	r := Ref(ticket)
	info := pageOf(r).info()
	if !info.letGo() {
		return
	}
	if poison(r); info.class == 0 {
		pool.give(pageOf(r))
		return
	}
	var alone freeList
	alone.push(r)
	h.drain(info.class, &alone, 1)
}

// letGo reports whether the caller, owner or borrower, was the last to hold the block.
func (p *pageInfo) letGo() bool {
	if p.loans.Add(-1) >= 0 {
		return false
	}
	p.loans.Store(0)
	return true
}

package arena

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

package server

import "sync"

// A gate holds replies back until the storage has the writes behind them.
type gate struct {
	store storage
	mu    sync.Mutex
	// waiting are called, once each, when the journal next advances.
	waiting []func()
}

// passes reports whether replies that await mark may be sent.
func (g *gate) passes(mark uint64) bool {
	if mark <= g.store.Committed() {
		return true
	}
	g.store.Flush()
	return mark <= g.store.Committed()
}

// notify has wake called once, when it is worth asking again. To miss nothing,
// ask once more after calling it.
func (g *gate) notify(wake func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting = append(g.waiting, wake)
}

func (g *gate) wakeAll() {
	g.mu.Lock()
	waiting := g.waiting
	g.waiting = nil
	g.mu.Unlock()
	for _, wake := range waiting {
		wake()
	}
}

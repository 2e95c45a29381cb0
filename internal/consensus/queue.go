package consensus

import (
	"sync"

	"github.com/riffledb/riffle/internal/await"
)

// A queue hands its one consumer all that has gathered since it last looked.
type queue[T any] struct {
	ready await.Signal
	mu    sync.Mutex
	items []T
}

func newQueue[T any]() *queue[T] { return &queue[T]{ready: await.NewSignal()} }

// add appends an item, unless limit are waiting. The caller signals ready when it suits.
func (q *queue[T]) add(item T, limit int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.items) < limit {
		q.items = append(q.items, item)
	}
}

func (q *queue[T]) len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.items)
}

// take returns the items, and reuses the slice that it returned last.
func (q *queue[T]) take(last []T) []T {
	clear(last)
	q.mu.Lock()
	defer q.mu.Unlock()
	items := q.items
	q.items = last[:0]
	return items
}

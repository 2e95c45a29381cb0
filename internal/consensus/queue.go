package consensus

import (
	"context"
	"sync"
	"time"
)

// A signal wakes a goroutine. Signals that it has not yet seen merge into one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait reports false if ctx ends first.
func (s signal) wait(ctx context.Context) bool {
	select {
	case <-s:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// A turn is a lock that may be held across a wait.
type turn chan struct{}

func newTurn() turn { return make(turn, 1) }

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (t turn) release() { <-t }

// A queue hands its one consumer all that has gathered since it last looked.
type queue[T any] struct {
	ready signal
	mu    sync.Mutex
	items []T
}

func newQueue[T any]() *queue[T] { return &queue[T]{ready: newSignal()} }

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

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

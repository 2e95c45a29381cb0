// Package await has the ways in which goroutines wait for each other and can
// give up. All are made of channels, so a simulated clock runs on meanwhile, as
// it does not for a [sync.Mutex].
package await

import (
	"context"
	"sync/atomic"
	"time"
)

// A Signal wakes one goroutine. Signals that it has not yet seen merge into one.
type Signal chan struct{}

// NewSignal returns a signal that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never blocks. On a nil signal it does nothing.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait reports false if ctx ends first.
func (s Signal) Wait(ctx context.Context) bool {
	select {
	case <-s:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// A Broadcast wakes any number of goroutines, and costs next to nothing without any.
type Broadcast struct{ awaited atomic.Pointer[chan struct{}] }

// Next returns a channel that the next Raise closes.
func (b *Broadcast) Next() <-chan struct{} {
	for {
		if ch := b.awaited.Load(); ch != nil {
			return *ch
		}
		if ch := make(chan struct{}); b.awaited.CompareAndSwap(nil, &ch) {
			return ch
		}
	}
}

// Raise wakes those who have called Next.
func (b *Broadcast) Raise() {
	if ch := b.awaited.Swap(nil); ch != nil {
		close(*ch)
	}
}

// Until returns once done holds, which must change only before a Raise. It fails if ctx ends first.
func (b *Broadcast) Until(ctx context.Context, done func() bool) error {
	for next := b.Next(); !done(); next = b.Next() {
		select {
		case <-next:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// A Turn is a lock that may be held across a wait, and given up on.
type Turn chan struct{}

// NewTurn returns a turn that is free.
func NewTurn() Turn { return make(Turn, 1) }

// Take is Lock, but fails if ctx ends first.
func (t Turn) Take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// TryLock takes the turn if it is free.
func (t Turn) TryLock() bool {
	select {
	case t <- struct{}{}:
		return true
	default:
		return false
	}
}

// Lock waits for the turn.
func (t Turn) Lock() { t <- struct{}{} }

// Unlock frees the turn. Any goroutine may call it.
func (t Turn) Unlock() { <-t }

// Sleep reports false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool { return Doze(ctx, d, nil) }

// Doze is a Sleep that wake cuts short.
func Doze(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
		return false
	}
	return true
}

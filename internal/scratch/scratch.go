// Package scratch lends slices for the length of a command.
//
// The Go heap holds little, so even modest garbage sets the collector off often,
// and each cycle costs more than the work that made it.
package scratch

import (
	"sync"
	"unsafe"
)

// mostKept is the most bytes that a slice may have and be lent again.
const mostKept = 4 << 20

// A Pool lends slices of a T that holds no pointers. The zero value is ready.
type Pool[T any] struct{ spares sync.Pool }

// Get returns an empty slice.
func (p *Pool[T]) Get() *[]T {
	if s, ok := p.spares.Get().(*[]T); ok {
		return s
	}
	return new([]T)
}

// Put takes back what Get returned.
func (p *Pool[T]) Put(s *[]T) {
	if *s = (*s)[:0]; uintptr(cap(*s))*unsafe.Sizeof(*new(T)) <= mostKept {
		p.spares.Put(s)
	}
}

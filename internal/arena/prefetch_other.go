//go:build !(amd64 || arm64) || purego

package arena

import "unsafe"

// A prefetch is only a hint, and Go has no portable way to give it.

func prefetchEach(unsafe.Pointer, []Ref, int) {}

func prefetchRange(uintptr, int) {}

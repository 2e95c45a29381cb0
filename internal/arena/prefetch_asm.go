//go:build (amd64 || arm64) && !purego

package arena

import "unsafe"

//go:noescape
func prefetchEach(base unsafe.Pointer, refs []Ref, reach int)

func prefetchRange(addr uintptr, n int)

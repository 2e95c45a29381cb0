package process

import "runtime"

// One copy cannot be preempted, so a garbage collection waits for it with every
// other goroutine stopped. For a huge value in untouched memory that is long
// enough for a cluster to take the server for dead. So it is copied in steps.
const copyStep = 1 << 20

// Copy is the built-in copy, for bytes of any size. dst must not begin inside src, nor be shorter.
func Copy(dst, src []byte) {
	if len(src) > copyStep {
		copyInSteps(dst, src)
	} else {
		copy(dst, src)
	}
}

func copyInSteps(dst, src []byte) {
	for at := 0; at < len(src); at += copyStep {
		if at > 0 {
			runtime.Gosched()
		}
		copy(dst[at:], src[at:min(at+copyStep, len(src))])
	}
}

// Append is the built-in append, for bytes of any size.
func Append(b, more []byte) []byte {
	if len(b)+len(more) > copyStep {
		return appendInSteps(b, more)
	}
	return append(b, more...)
}

func appendInSteps(b, more []byte) []byte {
	size := len(b) + len(more)
	if size > cap(b) {
		b = Move(b, max(size+size/8, 2*len(b)))
	}
	copyInSteps(b[len(b):size], more)
	return b[:size]
}

// Move returns a copy of b with the given capacity, to be used in its place.
func Move(b []byte, capacity int) []byte {
	moved := make([]byte, len(b), capacity)
	Copy(moved, b)
	outgrown(len(b))
	return moved
}

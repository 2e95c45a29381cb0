// Package arena allocates memory that the garbage collector never sees.
//
// Memory comes from one range of addresses, reserved once per process, so a
// block is named by its offset: a [Ref], small enough to share a word with
// part of a hash. Three layers divide the range:
//
//   - the page pool hands out runs of pages and returns idle ones to the system;
//   - a [Heap], one per server, cuts runs into slabs of equal blocks;
//   - an [Arena], one per worker, keeps a few free blocks of each size, so that
//     most calls take no lock.
//
// Any arena of a heap may free what another allocated. A value therefore
// moves between shards, or to a background goroutine, without being copied.
//
// Addresses are never unmapped. Reading a stale Ref that is [Ref.Mapped]
// gives rubbish but cannot fault, which lets prefetching run without locks.
package arena

import "unsafe"

const (
	// RefBits is the number of bits that a Ref can occupy: a terabyte's worth.
	RefBits = 40
	// CacheLine is the distance between useful prefetches.
	CacheLine = 64
)

// A Ref is the offset of a byte in the reserved range. No block has Ref zero.
type Ref uint64

// base is the start of the range. It is set before the first Heap is returned.
var base unsafe.Pointer

// Bytes returns the n bytes at r.
func (r Ref) Bytes(n int) []byte {
	return (*[maxView]byte)(unsafe.Add(base, r))[:n:n]
}

// maxView bounds the slices that a Ref can yield.
const maxView = 1 << 34

// Tail returns the bytes from r on, for data that says where it ends.
func (r Ref) Tail() []byte { return r.Bytes(maxView) }

// Mapped reports whether the page's worth of bytes at r can be read.
func (r Ref) Mapped() bool { return uint64(r) < pool.mapped.Load() }

// RefOf returns the Ref of the first byte of b, which must lie in a block.
func RefOf(b []byte) Ref {
	return Ref(uintptr(unsafe.Pointer(unsafe.SliceData(b))) - uintptr(base))
}

// At views the memory at r as a T, which must hold no Go pointers.
func At[T any](r Ref) *T { return (*T)(unsafe.Add(base, r)) }

// SliceAt views the memory at r as n values of a T that holds no Go pointers.
func SliceAt[T any](r Ref, n int) []T { return unsafe.Slice(At[T](r), n) }

// SizeOf returns the number of bytes that a T occupies.
func SizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// Prefetch starts loading the cache line at each Ref, and the line reach
// bytes further on, without waiting. Any Ref is harmless, valid or not.
func Prefetch(refs []Ref, reach int) {
	prefetchEach(base, refs, reach)
}

// PrefetchRange starts loading the n bytes at r.
func PrefetchRange(r Ref, n int) {
	prefetchRange(uintptr(base)+uintptr(r), n)
}

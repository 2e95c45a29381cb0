package ordered

import (
	"encoding/binary"

	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/entry"
)

const (
	// fanout makes a leaf exactly 13 cache lines long.
	fanout      = 64
	elementSize = 13
	addressSize = 5
	branchSize  = 25
)

// A uint40 is wide enough for the address of a block, and so for a count of blocks.
type uint40 [arena.RefBits / 8]byte

func (u *uint40) get() uint64 { return uint64(binary.LittleEndian.Uint32(u[:])) | uint64(u[4])<<32 }

func (u *uint40) set(n uint64) {
	binary.LittleEndian.PutUint32(u[:], uint32(n))
	u[4] = byte(n >> 32)
}

func (u *uint40) ref() arena.Ref     { return arena.Ref(u.get()) }
func (u *uint40) setRef(r arena.Ref) { u.set(uint64(r)) }

// An element is an item of a leaf. Its fields are bytes so that it has no padding.
// In a bare leaf, whose entries store the keys, it ends after the address.
type element struct {
	address uint40
	sortKey [8]byte
}

func (el *element) key() uint64        { return binary.LittleEndian.Uint64(el.sortKey[:]) }
func (el *element) entry() entry.Entry { return entry.Entry(el.address.ref()) }

func (el *element) set(key uint64, e entry.Entry) {
	binary.LittleEndian.PutUint64(el.sortKey[:], key)
	el.address.setRef(arena.Ref(e))
}

// A branch is an item of an inner node. It says all there is to know about a
// child, which therefore needs no header.
type branch struct {
	// Invariant: first is a copy of the least element below. A mere bound would
	// outlive its entry, and a search would then read a freed name.
	first element
	block uint40
	count uint40 // Elements below.
	width uint8  // Items in the child.
	order Order
}

// A node views an array of items. Both kinds of item start with an element, so
// leaves and inner nodes are searched and reshaped by the same code.
type node struct {
	block  arena.Ref
	width  int
	stride int
	order  Order
}

func (o Order) strideAt(level int) int {
	switch {
	case level > 0:
		return branchSize
	case o.KeysAreStored():
		return addressSize
	}
	return elementSize
}

func (n node) bare() bool { return n.stride == addressSize }

// element returns a whole copy of the element that item i starts with.
func (n node) element(i int) (el element) {
	if !n.bare() {
		return *n.at(i)
	}
	e := n.at(i).entry()
	el.set(n.order.StoredKey(e), e)
	return el
}

// put makes e item i of a leaf.
func (n node) put(i int, key uint64, e entry.Entry) {
	if n.bare() {
		n.at(i).address.setRef(arena.Ref(e))
	} else {
		n.at(i).set(key, e)
	}
}

func (n node) address(i int) arena.Ref { return n.block + arena.Ref(i*n.stride) }
func (n node) at(i int) *element       { return arena.At[element](n.address(i)) }

// items returns the bytes of the items from..to.
func (n node) items(from, to int) []byte { return n.address(from).Bytes((to - from) * n.stride) }

// node returns the child of b, which is at the given level.
func (b *branch) node(level int) node {
	return node{b.block.ref(), int(b.width), b.order.strideAt(level), b.order}
}

// branches returns the items of a child that is not a leaf.
func (b *branch) branches() []branch { return arena.SliceAt[branch](b.block.ref(), int(b.width)) }

func (b *branch) len() int { return int(b.count.get()) }

// open inserts an undefined item at index i of the child.
func (b *branch) open(level, i int) {
	n := b.node(level)
	copy(n.items(i+1, n.width+1), n.items(i, n.width))
	b.width++
}

// cut removes count items from index i of the child on.
func (b *branch) cut(level, i, count int) {
	n := b.node(level)
	copy(n.items(i, n.width), n.items(i+count, n.width))
	b.width -= uint8(count)
}

// summarize works out first and count from the child's items.
func (b *branch) summarize(level int) {
	if b.width > 0 {
		b.first = b.node(level).element(0)
	}
	count := int(b.width)
	if level > 0 {
		count = countOf(b.branches())
	}
	b.count.set(uint64(count))
}

func countOf(branches []branch) (count int) {
	for i := range branches {
		count += branches[i].len()
	}
	return count
}

func (b *branch) free(a *arena.Arena, level int) {
	if level > 0 {
		for i := range b.width {
			b.branches()[i].free(a, level-1)
		}
	}
	a.Free(b.block.ref())
}

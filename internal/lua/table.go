package lua

import (
	"iter"
	"math"
	"unsafe"
)

// Table is a Lua table: an array for the keys from 1 up, and a chained
// scatter table for the rest.
//
// Scripts see where a key lies, through the order of pairs and through # on a
// table with holes. So hashing, collisions and resizing follow Lua's rules
// exactly, even where others would be faster.
type Table struct {
	items []Value
	nodes []node // None, or a power of two.
	meta  *Table
	epoch uint64 // See [VM.epoch]; readOnly once sealed.
	spare int32  // No node from here up is unused.
	mark  uint32
}

// node keeps its key when its value becomes nil, so that a traversal can go on from it.
type node struct {
	key, value Value
	hash       uint32
	next       int32 // How many nodes away the next of the chain is; zero at its end.
}

// Value returns t as a value.
func (t *Table) Value() Value { return Value{ref: unsafe.Pointer(t), bits: tagTable} }

// Metatable returns the metatable of t, or nil.
func (t *Table) Metatable() *Table { return t.meta }

func hashString(s string) uint32 {
	h := uint32(len(s))
	for i := len(s) - 1; i >= 0; i-- {
		h ^= h<<5 + h>>2 + uint32(s[i])
	}
	return h
}

func hashOf(key Value) uint32 {
	switch {
	case key.isString():
		return hashString(key.text())
	case key.isNumber() && key.float() != 0:
		return uint32(^key.bits) + uint32(^key.bits>>32)
	case key.bits == tagTrue:
		return 1
	}
	return uint32(key.Address())
}

// home returns the index at which the chain for a key starts.
func (t *Table) home(key Value, hash uint32) int {
	mask := uint32(len(t.nodes) - 1)
	if key.isString() || key.bits == tagTrue {
		return int(hash & mask)
	}
	return int(hash % (mask | 1))
}

// find returns the index of the node with a key, or -1.
func (t *Table) find(key Value, hash uint32) int {
	if len(t.nodes) == 0 {
		return -1
	}
	for i := t.home(key, hash); ; {
		n := &t.nodes[i]
		if n.hash == hash && RawEqual(n.key, key) {
			return i
		}
		if n.next == 0 {
			return -1
		}
		i += int(n.next)
	}
}

// findConstant is a find for the interpreter's loop, which must call nothing.
// It misses a key that is equal but lies elsewhere in memory.
func (t *Table) findConstant(k *constant) *node {
	if len(t.nodes) == 0 {
		return nil
	}
	n := t.nodes[0].skip(int(k.hash) & (len(t.nodes) - 1))
	for n.key.ref != k.ref || n.key.bits != k.bits {
		if n.next == 0 {
			return nil
		}
		n = n.skip(int(n.next))
	}
	return n
}

func (n *node) skip(count int) *node {
	return (*node)(unsafe.Add(unsafe.Pointer(n), count*int(unsafe.Sizeof(node{}))))
}

// item returns the place in the array for a key, or nil.
func (t *Table) item(key Value) *Value {
	f := key.float()
	if i := int(f); float64(i) == f && uint(i-1) < uint(len(t.items)) {
		return &t.items[i-1]
	}
	return nil
}

func (t *Table) lookup(key Value, hash uint32) Value {
	if item := t.item(key); item != nil {
		return *item
	}
	if i := t.find(key, hash); i >= 0 {
		return t.nodes[i].value
	}
	return Nil
}

// Get returns t[key], without metamethods.
func (t *Table) Get(key Value) Value { return t.lookup(key, hashOf(key)) }

// Field returns t[name], without metamethods.
func (t *Table) Field(name string) Value {
	if len(t.nodes) == 0 {
		return Nil
	}
	return t.lookup(String(name), hashString(name))
}

// Item returns t[i], without metamethods.
func (t *Table) Item(i int) Value {
	if uint(i-1) < uint(len(t.items)) {
		return t.items[i-1]
	}
	return t.Get(Int(i))
}

// Len returns #t.
func (t *Table) Len() int {
	n := len(t.items)
	if n > 0 && t.items[n-1].IsNil() {
		present := 0
		for n-present > 1 {
			if mid := int(uint(present+n) / 2); t.items[mid-1].IsNil() {
				n = mid
			} else {
				present = mid
			}
		}
		return present
	}
	if len(t.nodes) == 0 {
		return n
	}
	return t.borderBeyond(n)
}

// borderBeyond finds a border among the nodes, by doubling and then halving.
func (t *Table) borderBeyond(present int) int {
	absent := present + 1
	for !t.Item(absent).IsNil() {
		if present, absent = absent, absent*2; absent > math.MaxInt32 {
			for present = 0; !t.Item(present + 1).IsNil(); {
				present++
			}
			return present
		}
	}
	for absent-present > 1 {
		if mid := (present + absent) / 2; t.Item(mid).IsNil() {
			absent = mid
		} else {
			present = mid
		}
	}
	return present
}

// entryFrom returns the first entry at or after a position, and the position
// after it. Positions count the array, then the nodes. The key is nil at the end.
func (t *Table) entryFrom(position int) (key, value Value, next int) {
	for ; position < len(t.items); position++ {
		if v := t.items[position]; !v.IsNil() {
			return Int(position + 1), v, position + 1
		}
	}
	for ; position-len(t.items) < len(t.nodes); position++ {
		if n := &t.nodes[position-len(t.items)]; !n.value.IsNil() {
			return n.key, n.value, position + 1
		}
	}
	return Nil, Nil, position
}

// All yields the keys and values in the order of pairs.
func (t *Table) All() iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		for position := 0; ; {
			var key, value Value
			if key, value, position = t.entryFrom(position); key.IsNil() || !yield(key, value) {
				return
			}
		}
	}
}

// Capacity returns how many places a traversal of t visits.
func (t *Table) Capacity() int { return len(t.items) + len(t.nodes) }

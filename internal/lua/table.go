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

	// Invariant: unless filled is scattered, exactly the first filled items are
	// not nil. That spares # its search. Items are stored through setItem.
	filled int32
}

const scattered = -1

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

// probe is a find for the interpreter's loop, which must call nothing. It
// returns the first node with the hash of a string, or nil if t lacks that key.
func (t *Table) probe(hash uint32) *node {
	if len(t.nodes) == 0 {
		return nil
	}
	n := at(&t.nodes[0], int(hash)&(len(t.nodes)-1))
	for ; n.hash != hash; n = at(n, int(n.next)) {
		if n.next == 0 {
			return nil
		}
	}
	return n
}

// holds reports whether n has a value under this very string. An equal one
// that lies elsewhere in memory does not count.
func (n *node) holds(key *Value) bool {
	return n != nil && n.key.ref == key.ref && n.key.bits == key.bits && n.value.bits != tagNil
}

// index returns the place in the array for a key, if it has one.
func (t *Table) index(key Value) (int, bool) {
	f := key.float()
	i := int(f)
	return i - 1, uint(i-1) < uint(len(t.items)) && float64(i) == f
}

func (t *Table) setItem(i int, v Value) {
	item := &t.items[i]
	switch {
	case item.IsNil() == v.IsNil():
	case i == int(t.filled):
		t.filled++
	case i+1 == int(t.filled):
		t.filled--
	default:
		t.filled = scattered
	}
	*item = v
}

func (t *Table) lookup(key Value, hash uint32) Value {
	if i, ok := t.index(key); ok {
		return t.items[i]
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
		if t.filled != scattered {
			return int(t.filled)
		}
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

package ordered

import (
	"bytes"
	"cmp"

	"github.com/riffledb/riffle/internal/entry"
)

// An Order says how a tree sorts. It is a number, not a function, because trees
// live off the heap. The zero Order is by key, and then by the bytes of the name.
type Order uint8

type rules struct {
	compareNames func(a, b []byte) int
	keyOf        func(entry.Entry) uint64
}

var orders = []rules{{compareNames: bytes.Compare}}

// ByNames defines an order that breaks ties with compare, by which the empty
// name must come first. It may be called only while packages are initialized.
func ByNames(compare func(a, b []byte) int) Order { return define(rules{compareNames: compare}) }

// ByStoredKey defines an order whose keys can be read from the entries. Leaves
// then hold only addresses: an element takes 5 bytes, and a search for a key
// reads a few entries. It may be called only while packages are initialized.
func ByStoredKey(keyOf func(entry.Entry) uint64) Order { return define(rules{bytes.Compare, keyOf}) }

func define(r rules) Order {
	orders = append(orders, r)
	return Order(len(orders) - 1)
}

// New returns an empty tree with the given order.
func New(o Order) Tree { return Tree{root: branch{order: o}} }

// Order returns the tree's order.
func (t *Tree) Order() Order { return t.root.order }

// KeysAreStored reports whether o came from [ByStoredKey].
func (o Order) KeysAreStored() bool { return o != 0 && orders[o].keyOf != nil }

// StoredKey returns the key that e stores, or zero if o has no such keys.
func (o Order) StoredKey(e entry.Entry) uint64 {
	if !o.KeysAreStored() {
		return 0
	}
	return orders[o].keyOf(e)
}

// Compare compares e with the element that has the given name and stored key.
func (o Order) Compare(e entry.Entry, storedKey uint64, name []byte) int {
	if o == 0 {
		return bytes.Compare(e.Name(), name)
	}
	if key := o.StoredKey(e); key != storedKey && o.KeysAreStored() {
		return cmp.Compare(key, storedKey)
	}
	return orders[o].compareNames(e.Name(), name)
}

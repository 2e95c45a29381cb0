package lua

import (
	"math"
	"math/bits"
)

const (
	readOnly        = 0 // The epoch of a sealed table.
	readOnlyMessage = "Attempt to modify a readonly table"

	maxArrayBits = 26 // Larger integer keys always go to nodes.
)

// NewTable returns an empty table with room for the given numbers of list
// items and other fields.
func (vm *VM) NewTable(items, fields int) *Table {
	t := allocateOne(vm, &vm.pools.tables)
	t.epoch = vm.epoch
	if items > 0 {
		t.items = allocate(vm, &vm.pools.values, items)
	}
	if fields > 0 {
		t.nodes = vm.newNodes(fields)
		t.spare = int32(len(t.nodes))
	}
	return t
}

func (vm *VM) newNodes(count int) []node {
	if count == 0 {
		return nil
	}
	return allocate(vm, &vm.pools.nodes, ceilingPowerOfTwo(count))
}

// Set does t[key] = value, without metamethods.
func (vm *VM) Set(t *Table, key, value Value) {
	vm.prepareWrite(t)
	vm.store(t, key, vm.hash(key), value)
}

// SetField does t[name] = value, without metamethods. The table keeps name.
func (vm *VM) SetField(t *Table, name string, value Value) { vm.Set(t, String(name), value) }

// SetItem does t[i] = value, without metamethods.
func (vm *VM) SetItem(t *Table, i int, value Value) {
	if uint(i-1) < uint(len(t.items)) && t.epoch == vm.epoch {
		t.setItem(i-1, value)
		return
	}
	vm.Set(t, Int(i), value)
}

// MovableItems returns t[1] to t[n], whose values the caller may copy over
// each other, or nil unless t is writable and holds them all in its array.
func (vm *VM) MovableItems(t *Table, n int) []Value {
	if uint(n) > uint(len(t.items)) || t.epoch == readOnly {
		return nil
	}
	vm.prepareWrite(t)
	if n > int(t.filled) {
		t.filled = scattered
	}
	return t.items[:n]
}

// SetMetatable sets or, with nil, removes the metatable of t.
func (vm *VM) SetMetatable(t, meta *Table) {
	vm.prepareWrite(t)
	t.meta = meta
}

// prepareWrite must come before any change to a table.
func (vm *VM) prepareWrite(t *Table) {
	if t.epoch != vm.epoch {
		vm.adopt(t)
	}
}

func (vm *VM) adopt(t *Table) {
	if t.epoch == readOnly {
		vm.Fail(readOnlyMessage)
	}
	t.epoch, vm.escaped = vm.epoch, true
}

// store does t[key] = value. As in Lua, even a nil value makes room for its key.
func (vm *VM) store(t *Table, key Value, hash uint32, value Value) {
	if i, ok := t.index(key); ok {
		t.setItem(i, value)
		return
	}
	if i := t.find(key, hash); i >= 0 {
		t.nodes[i].value = value
		return
	}
	if key.IsNil() {
		vm.Fail("table index is nil")
	}
	if key.isNumber() && math.IsNaN(key.float()) {
		vm.Fail("table index is NaN")
	}
	for !t.add(key, hash, value) {
		vm.rebalance(t, key)
	}
}

// add stores a value under a key that has no node, if there is room.
func (t *Table) add(key Value, hash uint32, value Value) bool {
	if i, ok := t.index(key); ok {
		t.setItem(i, value)
		return true
	}
	n := t.claimNode(key, hash)
	if n != nil {
		n.value = value
	}
	return n != nil
}

// claimNode gives a new key a node, or returns nil if none is left. A key
// always gets its home unless another with the same home is there.
func (t *Table) claimNode(key Value, hash uint32) *node {
	if len(t.nodes) == 0 {
		return nil
	}
	home := t.home(key, hash)
	n := &t.nodes[home]
	if !n.value.IsNil() {
		free := t.takeSpare()
		if free < 0 {
			return nil
		}
		spare := &t.nodes[free]
		onward := int32(0) // From the spare node to what follows n.
		if n.next != 0 {
			onward = n.next + int32(home-free)
		}
		if before := t.home(n.key, n.hash); before == home {
			n.next = int32(free - home)
			n = spare
		} else {
			for before+int(t.nodes[before].next) != home {
				before += int(t.nodes[before].next)
			}
			t.nodes[before].next = int32(free - before)
			*spare = *n
			n.next, n.value.bits = 0, tagNil
		}
		spare.next = onward
	}
	n.key, n.hash = key, hash
	return n
}

func (t *Table) takeSpare() int {
	for t.spare > 0 {
		if t.spare--; t.nodes[t.spare].key.IsNil() {
			return int(t.spare)
		}
	}
	return -1
}

// census counts keys. byBits[b] is how many are integers in (2^(b-1), 2^b].
type census struct {
	byBits          [maxArrayBits + 1]int32
	integers, total int
}

func (c *census) add(key Value) {
	c.total++
	if f := key.float(); f >= 1 && f <= 1<<maxArrayBits && f == float64(int(f)) {
		c.byBits[bits.Len(uint(f)-1)]++
		c.integers++
	}
}

func (c *census) addItems(t *Table) {
	if t.filled == scattered {
		for i := range t.items {
			if !t.items[i].IsNil() {
				c.add(Int(i + 1))
			}
		}
		return
	}
	for b, counted := 0, int32(0); counted < t.filled && b <= maxArrayBits; b++ {
		n := min(1<<b, t.filled) - counted
		c.byBits[b] += n
		c.integers += int(n)
		counted += n
	}
	c.total += int(t.filled)
}

// split returns the largest power of two that, as the size of the array, would
// be more than half used, and how many keys that leaves for nodes.
func (c *census) split() (items, fields int) {
	fields = c.total
	for b, below := 0, 0; 1<<b/2 < c.integers && b <= maxArrayBits; b++ {
		if below += int(c.byBits[b]); c.byBits[b] > 0 && below > 1<<b/2 {
			items, fields = 1<<b, c.total-below
		}
	}
	return items, fields
}

// rebalance resizes both parts of a table that has no room for a new key.
func (vm *VM) rebalance(t *Table, key Value) {
	var c census
	c.add(key)
	c.addItems(t)
	for i := range t.nodes {
		if n := &t.nodes[i]; !n.value.IsNil() {
			c.add(n.key)
		}
	}
	vm.spendOn(t.Capacity())
	items, fields := c.split()
	vm.resize(t, items, fields)
}

func (vm *VM) resize(t *Table, itemCount, fieldCount int) {
	// Allocate first: running out of memory must leave the table whole.
	oldItems, oldNodes := t.items, t.nodes
	nodes := vm.newNodes(fieldCount)
	var outgrown []Value
	switch {
	case itemCount == len(oldItems):
	case itemCount > len(oldItems) && itemCount <= cap(oldItems):
		t.items = oldItems[:itemCount]
	case itemCount == 0:
		t.items, outgrown = nil, oldItems
	default:
		outgrown = oldItems
		// Hidden room saves a growing list its first few copies.
		t.items = allocate(vm, &vm.pools.values, max(itemCount, 4))[:itemCount]
		copy(t.items, oldItems)
	}
	t.nodes, t.spare = nodes, int32(len(nodes))
	for i := itemCount; i < len(oldItems); i++ {
		if key := Int(i + 1); !oldItems[i].IsNil() {
			t.add(key, hashOf(key), oldItems[i])
		}
	}
	for i := len(oldNodes) - 1; i >= 0; i-- {
		if n := &oldNodes[i]; !n.value.IsNil() {
			t.add(n.key, n.hash, n.value)
		}
	}
	vm.pools.values.discard(outgrown)
	vm.pools.nodes.discard(oldNodes)
	if itemCount < len(oldItems) || t.filled == scattered {
		t.countFilled()
	}
}

func (t *Table) countFilled() {
	t.filled = 0
	for i := range t.items {
		if t.items[i].IsNil() {
			continue
		}
		if i > int(t.filled) {
			t.filled = scattered
			return
		}
		t.filled++
	}
}

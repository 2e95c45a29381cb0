package lua

import (
	"math/bits"
	"slices"
	"unsafe"
)

// setItems stores values in the array of t, after an offset.
func (vm *VM) setItems(t *Table, offset int, values []Value) {
	vm.prepareWrite(t)
	if end := offset + len(values); end > len(t.items) {
		vm.resize(t, end, len(t.nodes))
	}
	for i, v := range values {
		t.setItem(offset+i, v)
	}
}

// PopItems pops count values, none of them nil, and returns the table that
// appending them one by one would give.
func (vm *VM) PopItems(count int) *Table {
	t := vm.NewTable(ceilingPowerOfTwo(count), 0)
	vm.top -= count
	vm.setItems(t, 0, vm.stack[vm.top:][:count])
	return t
}

// PopFields pops count pairs of a string and a value other than nil, and
// returns the table that setting them one by one would give.
func (vm *VM) PopFields(count int) *Table {
	var t *Table
	if pairs := vm.stack[vm.top-2*count : vm.top]; count <= 1 || count > maxLayout {
		t = vm.growFields(pairs)
	} else {
		t = vm.placeFields(pairs)
	}
	vm.top -= 2 * count
	return t
}

// growFields adds the pairs one by one. The order of a table depends on every
// size that it grows through, so none of those can be skipped.
func (vm *VM) growFields(pairs []Value) *Table {
	t := vm.NewTable(0, min(len(pairs), 1))
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		vm.Spend(1)
		key, hash := pairs[0], hashString(pairs[0].text())
		if i := t.find(key, hash); i >= 0 {
			t.nodes[i].value = pairs[1]
			continue
		}
		for !t.add(key, hash, pairs[1]) {
			vm.resize(t, 0, 2*len(t.nodes))
		}
	}
	return t
}

const maxLayout = 32

// layout is where growFields puts keys that have the given, distinct hashes.
type layout struct {
	hashes [maxLayout]uint32
	places [maxLayout]struct{ node, next int8 }
	count  int
	spare  int32
}

// layoutCache pays because a server decodes documents of a few shapes, over and over.
type layoutCache [64]layout

// placeFields is growFields, at once for a sequence of keys seen lately.
func (vm *VM) placeFields(pairs []Value) *Table {
	var buffer [maxLayout]uint32
	hashes, sum := buffer[:len(pairs)/2], uint32(0)
	for i := range hashes {
		hashes[i] = hashString(pairs[2*i].text())
		sum = sum*31 + hashes[i]
	}
	known := &vm.layouts[sum%uint32(len(vm.layouts))]
	if !slices.Equal(known.hashes[:known.count], hashes) {
		t := vm.growFields(pairs)
		known.learn(t, hashes)
		return t
	}
	t := vm.NewTable(0, len(hashes))
	t.spare = known.spare
	for i, place := range known.places[:len(hashes)] {
		n := &t.nodes[place.node]
		n.key, n.value, n.hash, n.next = pairs[2*i], pairs[2*i+1], hashes[i], int32(place.next)
	}
	return t
}

func (l *layout) learn(t *Table, hashes []uint32) {
	l.count = 0
	taken := uint64(0)
	for i, hash := range hashes {
		n := t.probe(hash)
		index := (uintptr(unsafe.Pointer(n)) - uintptr(unsafe.Pointer(&t.nodes[0]))) / unsafe.Sizeof(*n)
		if taken&(1<<index) != 0 {
			return // Two keys share a hash, and may or may not be equal next time.
		}
		taken |= 1 << index
		l.places[i].node, l.places[i].next = int8(index), int8(n.next)
	}
	l.count, l.spare = copy(l.hashes[:], hashes), t.spare
}

// ceilingPowerOfTwo leaves zero as it is.
func ceilingPowerOfTwo(n int) int { return min(n, 1) << bits.Len(uint(n-1)) }

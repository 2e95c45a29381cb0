package lua

import "math/bits"

// PopItems pops count values, none of them nil, and
// returns the table that appending them one by one would give.
func (vm *VM) PopItems(count int) *Table {
	size := 0
	if count > 0 {
		size = 1 << bits.Len(uint(count-1))
	}
	t := vm.NewTable(size, 0)
	vm.top -= count
	copy(t.items, vm.stack[vm.top:][:count])
	return t
}

// PopFields pops count pairs of a string and a value other than nil, and
// returns the table that setting them one by one would give.
func (vm *VM) PopFields(count int) *Table {
	t := vm.NewTable(0, 0)
	pairs := vm.stack[vm.top-2*count : vm.top]
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		vm.Set(t, pairs[0], pairs[1])
	}
	vm.top -= 2 * count
	return t
}

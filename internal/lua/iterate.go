package lua

import "github.com/riffledb/riffle/internal/lua/compile"

// stepper marks the iterators that a for loop runs without calling them.
type stepper uint8

const (
	stepsPairs stepper = iota + 1
	stepsItems
)

// NewNext returns Lua's next function.
func (vm *VM) NewNext() Value {
	f := vm.NewFunction(func(c Call) Value {
		t := c.Table(1)
		key, value, _ := c.entryFrom(t, c.positionAfter(t, c.Arg(2)))
		if key.IsNil() {
			return Nil
		}
		return c.Return(key, value)
	})
	f.function().stepper = stepsPairs
	return f
}

// NewNextItem returns the iterator that ipairs hands out.
func (vm *VM) NewNextItem() Value {
	f := vm.NewFunction(func(c Call) Value {
		i := c.Int32(2) + 1
		if v := c.Table(1).Item(i); !v.IsNil() {
			return c.Return(Int(i), v)
		}
		return Pushed
	})
	f.function().stepper = stepsItems
	return f
}

func (vm *VM) positionAfter(t *Table, key Value) int {
	if key.IsNil() {
		return 0
	}
	if i, ok := t.index(key); ok {
		return i + 1
	}
	i := t.find(key, vm.hash(key))
	if i < 0 {
		vm.Raise(String("invalid key to 'next'"))
	}
	return len(t.items) + i + 1
}

// entryFrom counts the empty places that it passes as work.
func (vm *VM) entryFrom(t *Table, position int) (key, value Value, next int) {
	key, value, next = t.entryFrom(position)
	vm.Spend((next - position) >> 3)
	return key, value, next
}

// iterate runs an Iterate instruction whose state starts at a slot, and reports
// whether the loop goes on.
func (vm *VM) iterate(in *compile.Instr, slot int) bool {
	vm.Spend(1)
	state := vm.stack[slot : slot+4+max(int(in.B), 2)]
	if f, t := state[0].AsFunction(), state[1].AsTable(); f != nil && f.stepper == stepsPairs && t != nil {
		// The scratch register remembers the position, which saves hashing the key.
		key, position := state[2], int(state[3].float())
		if i := position - len(t.items) - 1; uint(i) >= uint(len(t.nodes)) || !key.hasRef() ||
			t.nodes[i].key.ref != key.ref || t.nodes[i].key.bits != key.bits {
			position = vm.positionAfter(t, key)
		}
		state[4], state[5], position = vm.entryFrom(t, position)
		state[3].setFloat(float64(position))
		for i := 6; i < len(state); i++ {
			state[i].bits = tagNil
		}
	} else {
		results := vm.callFromGo(state[0], state[1:3], int(in.B))
		state = vm.stack[slot:]
		copy(state[4:], vm.stack[results:results+int(in.B)])
	}
	state[2] = state[4]
	return !state[2].IsNil()
}

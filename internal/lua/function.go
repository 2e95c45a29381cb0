package lua

import (
	"maps"
	"slices"
	"unsafe"
)

// GoFunc is a function that scripts can call. It returns its one result, or
// else [Pushed].
type GoFunc func(c Call) Value

// Function is a Lua closure or a Go function.
type Function struct {
	proto    *proto // Nil for a Go function.
	upvalues []*upvalue
	native   GoFunc
	bound    *Table
	few      [2]*upvalue // Where upvalues lies if it fits, which saves an allocation.
	mark     uint32
	stepper  stepper
	retains  bool // A call of it has stored something that outlives the call.
}

// Value returns f as a value.
func (f *Function) Value() Value { return Value{ref: unsafe.Pointer(f), bits: tagFunction} }

// IsGo reports whether f is written in Go.
func (f *Function) IsGo() bool { return f.proto == nil }

// NewFunction returns fn as a value. Its calls find the bound values in [Call.Bound].
func (vm *VM) NewFunction(fn GoFunc, bound ...Value) Value {
	var t *Table
	if len(bound) > 0 {
		t = vm.NewTable(len(bound), 0)
		vm.setItems(t, 0, bound)
	}
	f := allocateOne(vm, &vm.pools.functions)
	f.native, f.bound = fn, t
	return f.Value()
}

// Instantiate returns the main function of a program.
func (vm *VM) Instantiate(p *Program) Value {
	f := allocateOne(vm, &vm.pools.functions)
	f.proto = p.main
	return f.Value()
}

// Library is a set of Go functions by name.
type Library map[string]GoFunc

// NewLibrary returns a table of the given functions.
func (vm *VM) NewLibrary(functions Library) *Table {
	t := vm.NewTable(0, len(functions))
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		vm.SetField(t, name, vm.NewFunction(functions[name]))
	}
	return t
}

// upvalue is a local that closures share. While it is open, the variable is
// still in its register.
type upvalue struct {
	value  *Value
	closed Value
	epoch  uint64
	mark   uint32

	// While open:
	slot  int
	below *upvalue
	owner *Coroutine
}

// newClosure puts a closure in its slot before it fills it, so that a
// measurement in between finds it in use.
func (vm *VM) newClosure(p *proto, parent *frame, slot int) {
	f := allocateOne(vm, &vm.pools.functions)
	f.proto, vm.stack[slot] = p, f.Value()
	if n := len(p.Captures); n <= len(f.few) {
		f.upvalues = f.few[:n]
	} else {
		f.upvalues = allocate(vm, &vm.pools.captures, n)
	}
	for i, c := range p.Captures {
		if c.IsRegister {
			f.upvalues[i] = vm.capture(parent.base + int(c.Index))
		} else {
			f.upvalues[i] = parent.fn.upvalues[c.Index]
		}
	}
}

// capture returns the open upvalue for a slot of the stack.
func (vm *VM) capture(slot int) *upvalue {
	if u := vm.recentAt(slot); u != nil && u.slot == slot {
		return u
	}
	link := &vm.open
	for *link != nil && (*link).slot > slot {
		link = &(*link).below
	}
	if *link == nil || (*link).slot != slot {
		u := allocateOne(vm, &vm.pools.upvalues)
		u.value, u.epoch, u.slot, u.below, u.owner = &vm.stack[slot], vm.epoch, slot, *link, vm.running
		*link = u
	} else {
		vm.setRecent(slot, *link)
	}
	return *link
}

func (t *thread) recentAt(slot int) *upvalue {
	if t.recent == nil {
		return nil
	}
	return t.recent[uint(slot)%uint(len(t.recent))]
}

func (t *thread) setRecent(slot int, u *upvalue) {
	if t.recent == nil {
		t.recent = new([16]*upvalue)
	}
	t.recent[uint(slot)%uint(len(t.recent))] = u
}

func (t *thread) hasOpenFrom(slot int) bool { return t.open != nil && t.open.slot >= slot }

// closeFrom moves the captured variables at and above a slot off the stack.
func (t *thread) closeFrom(slot int) {
	for t.hasOpenFrom(slot) {
		u := t.open
		t.open = u.below
		if t.recentAt(u.slot) == u {
			t.setRecent(u.slot, nil)
		}
		u.closed = *u.value
		u.value, u.below, u.owner = &u.closed, nil, nil
	}
}

package lua

import "github.com/riffledb/riffle/internal/lua/compile"

// MaxResults bounds the arguments and results of a library function, such as
// unpack, that returns as many values as it is asked for.
const MaxResults = 8000

// Pushed is what a [GoFunc] returns when its results are the values it has
// pushed, which may be none.
var Pushed = Value{bits: tagPushed}

// Push adds a value to those of the running Go function.
func (vm *VM) Push(v Value) {
	vm.ensure(vm.top)
	vm.stack[vm.top] = v
	vm.top++
}

// Pop removes the value pushed last.
func (vm *VM) Pop() Value {
	vm.top--
	return vm.stack[vm.top]
}

// Return pushes values and returns [Pushed].
func (vm *VM) Return(values ...Value) Value {
	vm.ensure(vm.top + len(values))
	for i, v := range values {
		vm.stack[vm.top+i] = v
	}
	vm.top += len(values)
	return Pushed
}

// Call calls a value and returns its first result.
func (vm *VM) Call(callee Value, args ...Value) Value {
	slot := vm.callFromGo(callee, args, 1)
	vm.top = slot
	return vm.stack[slot]
}

// callFromGo leaves the results on the stack, from the slot it returns.
func (vm *VM) callFromGo(callee Value, args []Value, want int) (slot int) {
	if vm.nesting++; vm.nesting >= maxNesting {
		vm.Fail("C stack overflow")
	}
	slot = vm.firstFree()
	vm.ensure(slot + 1 + max(len(args), want))
	vm.stack[slot] = callee
	for i, v := range args {
		vm.stack[slot+1+i] = v
	}
	if vm.beginCall(slot, len(args), want, noRegister) {
		vm.frames[vm.depth].returnsToGo = true
		vm.execute()
	}
	vm.nesting--
	return slot
}

// beginCall calls the value in a slot with the arguments above it. It runs a
// Go function at once. For a Lua function it only adds a frame, and reports true.
func (vm *VM) beginCall(slot, argCount, want, register int) bool {
	f, argCount := vm.callee(slot, argCount, register)
	if f.proto == nil {
		vm.callGo(f, slot, argCount, want)
		return false
	}
	vm.prepareFrame(f, slot, argCount)
	vm.ensureFrame()
	vm.depth++
	vm.frames[vm.depth] = frame{want: want}
	vm.enter(f, slot, argCount)
	return true
}

// callee returns the function to run for a call. If that is a __call
// metamethod, the called value becomes its first argument.
func (vm *VM) callee(slot, argCount, register int) (*Function, int) {
	v := vm.stack[slot]
	if v.bits == tagFunction {
		return v.function(), argCount
	}
	f := vm.metamethod(v, metaCall).AsFunction()
	if f == nil {
		vm.Raise(vm.misuse("call", v, register))
	}
	vm.top = slot + 1 + argCount
	vm.ensure(vm.top)
	copy(vm.stack[slot+1:], vm.stack[slot:vm.top])
	vm.stack[slot] = f.Value()
	return f, argCount + 1
}

// prepareFrame does the part of starting a Lua function that can fail.
func (vm *VM) prepareFrame(f *Function, slot, argCount int) {
	vm.top = slot + 1 + argCount
	vm.Spend(1 + argCount>>2)
	vm.ensure(vm.top + f.proto.Params + f.proto.Registers)
}

// enter makes the running frame one for a Lua function.
func (vm *VM) enter(f *Function, slot, argCount int) {
	p, base := f.proto, slot+1
	for i := argCount; i < p.Params; i++ {
		vm.stack[base+i].bits = tagNil
	}
	if p.IsVararg {
		base += max(argCount, p.Params)
		copy(vm.stack[base:base+p.Params], vm.stack[slot+1:])
	}
	fr := &vm.frames[vm.depth]
	fr.fn, fr.pc, fr.slot, fr.base = f, &p.Code[0], slot, base
}

// tailCall is beginCall, but a Lua function takes over the running frame.
func (vm *VM) tailCall(slot, argCount, register int) {
	f, argCount := vm.callee(slot, argCount, register)
	if f.proto == nil {
		vm.callGo(f, slot, argCount, compile.All)
		return
	}
	vm.prepareFrame(f, slot, argCount)
	fr := &vm.frames[vm.depth]
	vm.closeFrom(fr.base)
	copy(vm.stack[fr.slot:], vm.stack[slot:vm.top])
	fr.tailCalls = min(fr.tailCalls+1, 1<<30)
	vm.enter(f, fr.slot, argCount)
}

func (vm *VM) callGo(f *Function, slot, argCount, want int) {
	end := slot + 1 + argCount
	vm.top, vm.settled = end, vm.pools.tables.used
	vm.fuel -= 1 + argCount>>2 // The caller's next loop or call will notice.
	vm.ensureFrame()
	vm.depth++
	fr := &vm.frames[vm.depth]
	fr.fn, fr.slot, fr.want = f, slot, want
	switch result := f.native(Call{vm, vm.stack[slot+1 : end]}); {
	case result.bits == tagYielded: // Resume will finish the call.
	case result.bits == tagPushed:
		vm.finishCall(end, vm.top-end)
	case want <= 1:
		vm.depth--
		vm.stack[slot], vm.top = result, slot+1
	default:
		vm.stack[slot] = result
		vm.finishCall(slot, 1)
	}
}

// finishCall drops the running frame, and gives its caller the count results
// that start at a slot.
func (t *thread) finishCall(first, count int) {
	fr := &t.frames[t.depth]
	t.depth--
	want := fr.want
	if want == compile.All {
		want = count
	}
	results := t.stack[fr.slot : fr.slot+want]
	for i := range results {
		if i < count {
			results[i] = t.stack[first+i]
		} else {
			results[i].bits = tagNil
		}
	}
	t.top = fr.slot + want
}

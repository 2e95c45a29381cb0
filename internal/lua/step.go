package lua

import "github.com/riffledb/riffle/internal/lua/compile"

// step runs what [VM.execute] has left of an instruction, and reports whether
// a frame has returned to Go or an error has been thrown. Anything that runs script
// code may move the stack and the frames, so no pointer into them is used after that.
func (vm *VM) step(fr *frame, in *compile.Instr) bool {
	base, k := fr.base, fr.fn.proto.constants
	r := vm.stack[base:]
	a, b, c := int(in.A), int(in.B), int(in.C)
	var result Value
	switch in.Op {
	case compile.GetGlobal:
		result = vm.index(vm.globals.Value(), k[c].Value, k[c].hash, noRegister)
	case compile.GetField:
		result = vm.index(r[b], k[c].Value, k[c].hash, b)
	case compile.GetItem:
		result = vm.index(r[b], Int(c), hashOf(Int(c)), b)
	case compile.GetIndex:
		result = vm.index(r[b], r[c], vm.hash(r[c]), b)
	case compile.Method:
		r[a+1] = r[b]
		result = vm.index(r[b], k[c].Value, k[c].hash, b)
	case compile.NewTable:
		result = vm.NewTable(c, 1<<b>>1).Value()
	case compile.Add, compile.Sub, compile.Mul, compile.Div, compile.Mod, compile.Pow:
		result = vm.arithmetic(in.Op, r[b], r[c], b, c)
	case compile.AddK, compile.SubK, compile.MulK, compile.DivK, compile.ModK, compile.PowK:
		result = vm.arithmetic(in.Op-compile.AddK+compile.Add, r[b], k[c].Value, b, noRegister)
	case compile.Negate:
		result = vm.arithmetic(in.Op, r[b], r[b], b, b)
	case compile.Length:
		result = vm.length(r[b], b)
	case compile.Concat:
		result = vm.concat(base, b, c)
	case compile.PackArgs:
		extra := vm.varargs(fr)
		t := vm.NewTable(len(extra), 1)
		vm.setItems(t, 0, extra)
		vm.SetField(t, "n", Int(len(extra)))
		result = t.Value()

	case compile.Closure:
		vm.newClosure(fr.fn.proto.children[c], fr, base+a)
		return false
	case compile.SetGlobal:
		vm.setIndex(vm.globals.Value(), k[c].Value, k[c].hash, r[a], noRegister)
		return vm.thrown != nil
	case compile.SetField:
		vm.setIndex(r[a], k[c].Value, k[c].hash, r[b], a)
		return vm.thrown != nil
	case compile.SetIndex:
		vm.setIndex(r[a], r[c], vm.hash(r[c]), r[b], a)
		return vm.thrown != nil
	default:
		return vm.stepControl(fr, in)
	}
	if vm.thrown != nil {
		return true
	}
	vm.stack[base+a] = result
	return false
}

// stepControl is step for the instructions that move many values, or jump.
func (vm *VM) stepControl(fr *frame, in *compile.Instr) bool {
	slot := fr.base + int(in.A)
	switch in.Op {
	case compile.Call:
		vm.beginCall(slot, vm.countFrom(slot+1, in), int(in.C), int(in.A))
	case compile.TailCall:
		vm.tailCall(slot, vm.countFrom(slot+1, in), int(in.A))
	case compile.Return:
		vm.closeFrom(fr.base)
		vm.finishCall(slot, vm.countFrom(slot, in))
		return fr.returnsToGo
	case compile.SetItems:
		vm.setItems(vm.stack[slot].table(), int(in.C), vm.stack[slot+1:][:vm.countFrom(slot+1, in)])
	case compile.Vararg:
		vm.loadVarargs(fr, slot, int(in.C))
	case compile.Close:
		vm.closeFrom(slot)
	case compile.Loop, compile.ForLoop:
		vm.refuel()
		fr.pc = in
	case compile.ForPrepare:
		vm.convertForState(vm.stack[slot:])
		fr.pc = in
	case compile.Iterate:
		if vm.iterate(in, slot) {
			vm.jump(in)
		}
	default:
		if vm.compare(fr, in) == in.Flag {
			vm.jump(in)
		}
	}
	return false
}

func (vm *VM) jump(in *compile.Instr) { vm.frames[vm.depth].pc = at(in, 1+int(in.C)) }

// countFrom returns how many values, from a slot on, an instruction takes.
func (vm *VM) countFrom(slot int, in *compile.Instr) int {
	if in.Flag {
		return vm.top - slot
	}
	return int(in.B)
}

func (vm *VM) compare(fr *frame, in *compile.Instr) bool {
	r, k := vm.stack[fr.base:], fr.fn.proto.constants
	switch a := r[in.A]; in.Op {
	case compile.Equal:
		return vm.equal(a, r[in.B])
	case compile.EqualK:
		return vm.equal(a, k[in.B].Value)
	case compile.Less:
		return vm.Less(a, r[in.B])
	case compile.LessEqual:
		return vm.lessEqual(a, r[in.B])
	case compile.LessK:
		return vm.Less(a, k[in.B].Value)
	case compile.LessEqualK:
		return vm.lessEqual(a, k[in.B].Value)
	case compile.GreaterK:
		return vm.Less(k[in.B].Value, a)
	case compile.GreaterEqualK:
		return vm.lessEqual(k[in.B].Value, a)
	}
	panic("lua: instruction without a slow path")
}

func (vm *VM) loadVarargs(fr *frame, slot, want int) {
	if want == compile.All {
		want = len(vm.varargs(fr))
		vm.Spend(want >> 2)
		vm.ensure(slot + want)
		vm.top = slot + want
	}
	values := vm.stack[slot : slot+want]
	clear(values[copy(values, vm.varargs(fr)):])
}

func (vm *VM) convertForState(state []Value) {
	for i, what := range [...]string{"initial value", "limit", "step"} {
		n, ok := state[i].ToNumber()
		if !ok {
			vm.Fail("'for' " + what + " must be a number")
		}
		state[i] = Number(n)
	}
}

package lua

import (
	"math"
	"unsafe"

	"github.com/riffledb/riffle/internal/lua/compile"
	"github.com/riffledb/riffle/internal/lua/number"
)

// at returns the element i places after p. The compiler vouches for the bounds.
func at[T any](p *T, i int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), i*int(unsafe.Sizeof(*p))))
}

// execute runs Lua frames until one returns to Go, or the coroutine yields.
//
// The inner loop holds only the common case of each instruction, and calls
// nothing, so its variables stay in machine registers. Any other case leaves
// the switch for [VM.step], after which they are loaded afresh.
//
// Read as a float, a value that is not a number is NaN. So one test of a
// result covers the kinds of both operands.
func (vm *VM) execute() {
reload:
	fr := &vm.frames[vm.depth]
	if fr.fn.proto == nil {
		return // A call of yield.
	}
	pc, base, k := fr.pc, &vm.stack[fr.base], unsafe.SliceData(fr.fn.proto.constants)
	for {
		in := pc
		pc = at(pc, 1)
		a := at(base, int(in.A))
		switch in.Op {
		case compile.Move:
			*a = *at(base, int(in.B))
			continue
		case compile.LoadK:
			*a = at(k, int(in.C)).Value
			continue
		case compile.LoadNil:
			for i := range int(in.B) {
				at(a, i).bits = tagNil
			}
			continue
		case compile.LoadBool:
			a.bits = tagFalse
			if in.Flag {
				a.bits = tagTrue
			}
			pc = at(pc, int(in.C))
			continue
		case compile.GetUpvalue:
			*a = *fr.fn.upvalues[in.B].value
			continue
		case compile.SetUpvalue:
			u := fr.fn.upvalues[in.B]
			if *u.value = *a; u.epoch != vm.epoch && a.hasRef() {
				vm.escaped = true
			}
			continue

		case compile.GetGlobal:
			if n := vm.globals.findConstant(at(k, int(in.C))); n != nil && !n.value.IsNil() {
				*a = n.value
				continue
			}
		case compile.GetField:
			if b := at(base, int(in.B)); b.bits == tagTable {
				if n := b.table().findConstant(at(k, int(in.C))); n != nil && !n.value.IsNil() {
					*a = n.value
					continue
				}
			}
		case compile.GetItem:
			if b, i := at(base, int(in.B)), int(in.C)-1; b.bits == tagTable {
				if items := b.table().items; uint(i) < uint(len(items)) && !items[i].IsNil() {
					*a = items[i]
					continue
				}
			}
		case compile.GetIndex:
			if b := at(base, int(in.B)); b.bits == tagTable {
				if item := b.table().item(*at(base, int(in.C))); item != nil && !item.IsNil() {
					*a = *item
					continue
				}
			}
		case compile.SetIndex:
			if a.bits == tagTable && a.table().epoch == vm.epoch {
				t := a.table()
				if item := t.item(*at(base, int(in.C))); item != nil && (t.meta == nil || !item.IsNil()) {
					*item = *at(base, int(in.B))
					continue
				}
			}
		case compile.SetField:
			if a.bits == tagTable && a.table().epoch == vm.epoch {
				if n := a.table().findConstant(at(k, int(in.C))); n != nil && !n.value.IsNil() {
					n.value = *at(base, int(in.B))
					continue
				}
			}

		case compile.Add:
			if r := at(base, int(in.B)).float() + at(base, int(in.C)).float(); !math.IsNaN(r) {
				a.setFloat(r)
				continue
			}
		case compile.Sub:
			if r := at(base, int(in.B)).float() - at(base, int(in.C)).float(); !math.IsNaN(r) {
				a.setFloat(r)
				continue
			}
		case compile.Mul:
			if r := at(base, int(in.B)).float() * at(base, int(in.C)).float(); !math.IsNaN(r) {
				a.setFloat(r)
				continue
			}
		case compile.Div:
			if r := at(base, int(in.B)).float() / at(base, int(in.C)).float(); !math.IsNaN(r) {
				a.setFloat(r)
				continue
			}
		case compile.Mod:
			if r := number.Mod(at(base, int(in.B)).float(), at(base, int(in.C)).float()); !math.IsNaN(r) {
				a.setFloat(r)
				continue
			}
		case compile.AddK:
			if r := at(base, int(in.B)).float() + at(k, int(in.C)).float(); !math.IsNaN(r) {
				a.setFloat(r)
				continue
			}
		case compile.SubK:
			if r := at(base, int(in.B)).float() - at(k, int(in.C)).float(); !math.IsNaN(r) {
				a.setFloat(r)
				continue
			}
		case compile.MulK:
			if r := at(base, int(in.B)).float() * at(k, int(in.C)).float(); !math.IsNaN(r) {
				a.setFloat(r)
				continue
			}
		case compile.DivK:
			if r := at(base, int(in.B)).float() / at(k, int(in.C)).float(); !math.IsNaN(r) {
				a.setFloat(r)
				continue
			}
		case compile.ModK:
			if r := number.Mod(at(base, int(in.B)).float(), at(k, int(in.C)).float()); !math.IsNaN(r) {
				a.setFloat(r)
				continue
			}
		case compile.Negate:
			if b := at(base, int(in.B)); b.isNumber() {
				a.setFloat(-b.float())
				continue
			}
		case compile.Not:
			if at(base, int(in.B)).Truth() {
				a.bits = tagFalse
			} else {
				a.bits = tagTrue
			}
			continue

		case compile.Jump:
			pc = at(pc, int(in.C))
			continue
		case compile.Loop:
			if vm.fuel--; vm.fuel >= 0 {
				pc = at(pc, int(in.C))
				continue
			}
		case compile.Test:
			pc = branch(in, pc, a.Truth())
			continue
		case compile.IsNil:
			pc = branch(in, pc, a.IsNil())
			continue
		case compile.Equal:
			if equal, known := quickEqual(a, at(base, int(in.B))); known {
				pc = branch(in, pc, equal)
				continue
			}
		case compile.EqualK:
			if equal, known := quickEqual(a, &at(k, int(in.B)).Value); known {
				pc = branch(in, pc, equal)
				continue
			}
		case compile.Less:
			if b := at(base, int(in.B)); a.isNumber() && b.isNumber() {
				pc = branch(in, pc, a.float() < b.float())
				continue
			}
		case compile.LessEqual:
			if b := at(base, int(in.B)); a.isNumber() && b.isNumber() {
				pc = branch(in, pc, a.float() <= b.float())
				continue
			}
		case compile.LessK:
			if a.isNumber() {
				pc = branch(in, pc, a.float() < at(k, int(in.B)).float())
				continue
			}
		case compile.LessEqualK:
			if a.isNumber() {
				pc = branch(in, pc, a.float() <= at(k, int(in.B)).float())
				continue
			}
		case compile.GreaterK:
			if a.isNumber() {
				pc = branch(in, pc, a.float() > at(k, int(in.B)).float())
				continue
			}
		case compile.GreaterEqualK:
			if a.isNumber() {
				pc = branch(in, pc, a.float() >= at(k, int(in.B)).float())
				continue
			}

		case compile.ForPrepare:
			if a.isNumber() && at(a, 1).isNumber() && at(a, 2).isNumber() {
				a.setFloat(a.float() - at(a, 2).float())
				pc = at(pc, int(in.C))
				continue
			}
		case compile.ForLoop:
			if vm.fuel--; vm.fuel >= 0 {
				limit, step := at(a, 1).float(), at(a, 2).float()
				if i := a.float() + step; step > 0 && i <= limit || !(step > 0) && i >= limit {
					a.setFloat(i)
					at(a, 3).setFloat(i)
					pc = at(pc, int(in.C))
				}
				continue
			}
		case compile.Iterate:
			if a.bits == tagFunction && a.function().stepper == stepsItems && at(a, 1).bits == tagTable && in.B <= 2 {
				i := Value{bits: ^math.Float64bits(at(a, 2).float() + 1)}
				if item := at(a, 1).table().item(i); item != nil && !item.IsNil() && vm.fuel > 0 {
					vm.fuel--
					at(a, 2).bits, at(a, 4).bits, *at(a, 5) = i.bits, i.bits, *item
					pc = at(pc, int(in.C))
					continue
				}
			}

		case compile.Call:
			if a.bits != tagFunction || in.Flag {
				break
			}
			f, slot := a.function(), fr.base+int(in.A)
			p := f.proto
			fr.pc = pc
			if p == nil {
				vm.callGo(f, slot, int(in.B), int(in.C))
				goto reload
			}
			if vm.fuel--; vm.fuel >= 0 && !p.IsVararg && int(in.B) >= p.Params &&
				vm.depth+1 < len(vm.frames) && slot+1+p.Registers < len(vm.stack) {
				vm.depth++
				fr = at(fr, 1)
				fr.fn, fr.slot, fr.base, fr.want, fr.tailCalls, fr.returnsToGo = f, slot, slot+1, int(in.C), 0, false
				pc, base, k = unsafe.SliceData(p.Code), at(a, 1), unsafe.SliceData(p.constants)
				continue
			}
		case compile.Return:
			if in.Flag || vm.hasOpenFrom(fr.base) || fr.want != 0 && (in.B != 1 || fr.want > 1) {
				break
			}
			vm.stack[fr.slot], vm.top = *a, fr.slot+1
			vm.depth--
			if fr.returnsToGo {
				return
			}
			goto reload
		}
		fr.pc = pc
		if vm.step(fr, in) {
			return
		}
		goto reload
	}
}

// branch returns the instruction to run after a conditional jump.
func branch(in, next *compile.Instr, outcome bool) *compile.Instr {
	if outcome == in.Flag {
		return at(next, int(in.C))
	}
	return next
}

// quickEqual compares two values, unless that takes reading strings or metatables.
func quickEqual(a, b *Value) (equal, known bool) {
	if a.isNumber() {
		return a.float() == b.float(), true
	}
	if a.bits != b.bits {
		return false, true
	}
	return true, a.bits < tagTable || a.ref == b.ref
}

package lua

import (
	"math"
	"unsafe"

	"github.com/riffledb/riffle/internal/lua/compile"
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
			key := at(k, int(in.C))
			if n := vm.globals.probe(key.hash); n.holds(&key.Value) {
				*a = n.value
				continue
			}
		case compile.GetField:
			if b, key := at(base, int(in.B)), at(k, int(in.C)); b.bits == tagTable {
				if n := b.table().probe(key.hash); n.holds(&key.Value) {
					*a = n.value
					continue
				}
			}
		case compile.Method:
			b, key, meta := at(base, int(in.B)), at(k, int(in.C)), vm.stringMeta
			if b.bits == tagTable && b.table().probe(key.hash) == nil {
				meta = b.table().meta
			} else if !b.isString() {
				break
			}
			if meta == nil {
				break
			}
			if class := meta.probe(metaIndex.hash); class.holds(&metaIndex.Value) && class.value.bits == tagTable {
				if n := class.value.table().probe(key.hash); n.holds(&key.Value) {
					*at(a, 1), *a = *b, n.value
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
			b, key := at(base, int(in.B)), at(base, int(in.C))
			if b.bits != tagTable {
				break
			}
			if t := b.table(); key.isString() {
				if n := t.probe(vm.hashes.entry(key).hash); n.holds(key) {
					*a = n.value
					continue
				}
			} else if i, ok := t.index(*key); ok && !t.items[i].IsNil() {
				*a = t.items[i]
				continue
			}
		case compile.SetIndex:
			if a.bits != tagTable || a.table().epoch != vm.epoch {
				break
			}
			if t, key := a.table(), at(base, int(in.C)); key.isString() {
				if n := t.probe(vm.hashes.entry(key).hash); n.holds(key) {
					n.value = *at(base, int(in.B))
					continue
				}
			} else if i, ok := t.index(*key); ok && (t.meta == nil || !t.items[i].IsNil()) {
				t.setItem(i, *at(base, int(in.B)))
				continue
			}
		case compile.SetField:
			if a.bits != tagTable || a.table().epoch != vm.epoch || len(a.table().nodes) == 0 {
				break
			}
			t, key := a.table(), at(k, int(in.C))
			if n := &t.nodes[int(key.hash)&(len(t.nodes)-1)]; n.key.IsNil() && t.meta == nil {
				n.key, n.hash, n.value = key.Value, key.hash, *at(base, int(in.B))
				continue
			}
			if n := t.probe(key.hash); n.holds(&key.Value) {
				n.value = *at(base, int(in.B))
				continue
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
			if r, known := quickMod(at(base, int(in.B)).float(), at(base, int(in.C)).float()); known {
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
			if r, known := quickMod(at(base, int(in.B)).float(), at(k, int(in.C)).float()); known {
				a.setFloat(r)
				continue
			}
		case compile.Negate:
			if b := at(base, int(in.B)); b.isNumber() {
				a.setFloat(-b.float())
				continue
			}
		case compile.Length:
			if b := at(base, int(in.B)); b.bits == tagTable && b.table().filled != scattered && len(b.table().nodes) == 0 {
				a.setFloat(float64(b.table().filled))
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
				t, i := at(a, 1).table(), Value{bits: ^math.Float64bits(at(a, 2).float() + 1)}
				if n, ok := t.index(i); ok && !t.items[n].IsNil() && vm.fuel > 0 {
					vm.fuel--
					at(a, 2).bits, at(a, 4).bits, *at(a, 5) = i.bits, i.bits, t.items[n]
					pc = at(pc, int(in.C))
					continue
				}
			}

		case compile.Call, compile.TailCall:
			if a.bits != tagFunction {
				break
			}
			f, slot := a.function(), fr.base+int(in.A)
			p, argCount := f.proto, vm.countFrom(slot+1, in)
			fr.pc = pc
			if p == nil {
				vm.callGo(f, slot, argCount, int(in.C))
				goto reload
			}
			if vm.fuel--; vm.fuel >= 0 && in.Op == compile.Call && !p.IsVararg && argCount >= p.Params &&
				vm.depth+1 < len(vm.frames) && slot+1+p.Registers < len(vm.stack) {
				vm.depth++
				fr = at(fr, 1)
				fr.fn, fr.slot, fr.base, fr.want, fr.tailCalls, fr.returnsToGo = f, slot, slot+1, int(in.C), 0, false
				pc, base, k = unsafe.SliceData(p.Code), at(a, 1), unsafe.SliceData(p.constants)
				continue
			}
		case compile.Return:
			if vm.hasOpenFrom(fr.base) || fr.want != 0 && (fr.want > 1 || vm.countFrom(fr.base+int(in.A), in) != 1) {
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

// quickMod is x % y where the quotient is positive and not huge. It avoids
// math.Floor, which is a call on old processors.
func quickMod(x, y float64) (remainder float64, known bool) {
	const rounder = 3 << 51 // A sum with it has no bits left for a fraction.
	q := x / y
	whole := float64(float64(q-0.5)+rounder) - rounder
	if whole+1 <= q { // A tie went down.
		whole++
	}
	return x - float64(whole*y), q > 0 && q < 1<<51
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

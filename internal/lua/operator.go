package lua

import (
	"github.com/riffledb/riffle/internal/lua/compile"
	"github.com/riffledb/riffle/internal/lua/number"
)

// maxMetaChain bounds a chain of __index or __newindex tables.
const maxMetaChain = 100

func metaName(name string) *constant { return new(stringConstant(name)) }

var (
	metaIndex     = metaName("__index")
	metaNewIndex  = metaName("__newindex")
	metaCall      = metaName("__call")
	metaConcat    = metaName("__concat")
	metaEqual     = metaName("__eq")
	metaLess      = metaName("__lt")
	metaLessEqual = metaName("__le")

	metaArithmetic = [...]*constant{
		compile.Add: metaName("__add"), compile.Sub: metaName("__sub"), compile.Mul: metaName("__mul"),
		compile.Div: metaName("__div"), compile.Mod: metaName("__mod"), compile.Pow: metaName("__pow"),
		compile.Negate: metaName("__unm"),
	}
)

// Metatable returns the metatable of any value, or nil.
func (vm *VM) Metatable(v Value) *Table {
	switch {
	case v.bits == tagTable:
		return v.table().meta
	case v.isString():
		return vm.stringMeta
	}
	return nil
}

func (vm *VM) metamethod(v Value, name *constant) Value {
	meta := vm.Metatable(v)
	if meta == nil {
		return Nil
	}
	return meta.lookup(name.Value, name.hash)
}

// eitherMetamethod prefers that of the left operand.
func (vm *VM) eitherMetamethod(a, b Value, name *constant) Value {
	if handler := vm.metamethod(a, name); !handler.IsNil() {
		return handler
	}
	return vm.metamethod(b, name)
}

// sharedMetamethod returns nil unless both operands have the same one.
func (vm *VM) sharedMetamethod(a, b Value, name *constant) Value {
	if handler := vm.metamethod(a, name); RawEqual(handler, vm.metamethod(b, name)) {
		return handler
	}
	return Nil
}

// Index returns object[key], with metamethods.
func (vm *VM) Index(object, key Value) Value { return vm.index(object, key, vm.hash(key), noRegister) }

func (vm *VM) index(object, key Value, hash uint32, register int) Value {
	for range maxMetaChain {
		if t := object.AsTable(); t != nil {
			if v := t.lookup(key, hash); !v.IsNil() || t.meta == nil {
				return v
			}
		}
		switch handler := vm.metamethod(object, metaIndex); {
		case handler.bits == tagFunction:
			return vm.Call(handler, object, key)
		case !handler.IsNil():
			object, register = handler, noRegister
		case object.bits == tagTable:
			return Nil
		default:
			return vm.failType("index", object, register)
		}
	}
	vm.Fail("loop in gettable")
	return Nil
}

func (vm *VM) setIndex(object, key Value, hash uint32, value Value, register int) {
	for range maxMetaChain {
		handler := vm.metamethod(object, metaNewIndex)
		if t := object.AsTable(); t != nil {
			vm.prepareWrite(t)
			if handler.IsNil() || !t.lookup(key, hash).IsNil() {
				vm.store(t, key, hash, value)
				return
			}
			vm.store(t, key, hash, Nil) // Lua makes room for the key all the same.
		}
		switch {
		case handler.bits == tagFunction:
			vm.Call(handler, object, key, value)
			return
		case handler.IsNil():
			vm.failType("index", object, register)
			return
		}
		object, register = handler, noRegister
	}
	vm.Fail("loop in settable")
}

// arithmetic applies an operation from Add to Pow, or Negate with its operand twice.
func (vm *VM) arithmetic(op compile.Op, a, b Value, registerA, registerB int) Value {
	vm.spendOnStrings(a, b)
	x, aIsNumber := a.ToNumber()
	y, bIsNumber := b.ToNumber()
	if aIsNumber && bIsNumber {
		return Number(calculate(op, x, y))
	}
	handler := vm.eitherMetamethod(a, b, metaArithmetic[op])
	if handler.IsNil() {
		if aIsNumber {
			a, registerA = b, registerB
		}
		return vm.failType("perform arithmetic on", a, registerA)
	}
	return vm.Call(handler, a, b)
}

func calculate(op compile.Op, x, y float64) float64 {
	switch op {
	case compile.Add:
		return x + y
	case compile.Sub:
		return x - y
	case compile.Mul:
		return x * y
	case compile.Div:
		return x / y
	case compile.Mod:
		return number.Mod(x, y)
	case compile.Pow:
		return number.Pow(x, y)
	}
	return -x
}

func (vm *VM) spendOnStrings(a, b Value) {
	if a.isString() {
		vm.spendOn(a.length())
	}
	if b.isString() {
		vm.spendOn(b.length())
	}
}

func (vm *VM) equal(a, b Value) bool {
	vm.spendOnStrings(a, b)
	if RawEqual(a, b) {
		return true
	}
	if a.bits != tagTable || b.bits != tagTable {
		return false
	}
	handler := vm.sharedMetamethod(a, b, metaEqual)
	return !handler.IsNil() && vm.Call(handler, a, b).Truth()
}

// Less is Lua's < operator.
func (vm *VM) Less(a, b Value) bool {
	switch {
	case a.isNumber() && b.isNumber():
		return a.float() < b.float()
	case a.isString() && b.isString():
		vm.spendOn(a.length())
		return a.text() < b.text()
	}
	handler := vm.sharedMetamethod(a, b, metaLess)
	if handler.IsNil() {
		vm.failCompare(a, b)
	}
	return vm.Call(handler, a, b).Truth()
}

func (vm *VM) lessEqual(a, b Value) bool {
	switch {
	case a.isNumber() && b.isNumber():
		return a.float() <= b.float()
	case a.isString() && b.isString():
		return !vm.Less(b, a)
	}
	if handler := vm.sharedMetamethod(a, b, metaLessEqual); !handler.IsNil() {
		return vm.Call(handler, a, b).Truth()
	}
	handler := vm.sharedMetamethod(a, b, metaLess)
	if handler.IsNil() {
		vm.failCompare(a, b)
	}
	return !vm.Call(handler, b, a).Truth()
}

func (vm *VM) failCompare(a, b Value) {
	left, right := a.Kind().String(), b.Kind().String()
	if left[2] == right[2] { // Lua's own test, which takes a string and a thread for one type.
		vm.Fail("attempt to compare two " + left + " values")
	}
	vm.Fail("attempt to compare " + left + " with " + right)
}

func (vm *VM) length(v Value, register int) Value {
	if t := v.AsTable(); t != nil {
		return Int(t.Len())
	}
	if !v.isString() {
		return vm.failType("get length of", v, register)
	}
	return Int(v.length())
}

func (v Value) isText() bool { return v.bits >= tagString }

// concat joins the registers from first to last, from the right, and overwrites them.
func (vm *VM) concat(base, first, last int) Value {
	for last > first {
		registers := vm.stack[base:]
		a, b := registers[last-1], registers[last]
		if a.isText() && b.isText() {
			start := last - 1
			for start > first && registers[start-1].isText() {
				start--
			}
			registers[start], last = vm.join(registers[start:last+1]), start
			continue
		}
		handler := vm.eitherMetamethod(a, b, metaConcat)
		if handler.IsNil() {
			culprit := last - 1
			if a.isText() {
				culprit = last
			}
			return vm.failType("concatenate", registers[culprit], culprit)
		}
		last--
		result := vm.Call(handler, a, b)
		vm.stack[base+last] = result
	}
	return vm.stack[base+first]
}

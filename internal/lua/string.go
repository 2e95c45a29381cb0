package lua

import (
	"fmt"
	"unsafe"

	"github.com/riffledb/riffle/internal/lua/number"
)

var everyByte = func() (b [256]byte) {
	for i := range b {
		b[i] = byte(i)
	}
	return b
}()

// NewString returns a value that holds a copy of s.
func (vm *VM) NewString(s string) Value {
	if len(s) == 1 {
		return borrow(everyByte[s[0]:][:1])
	}
	// Part of a pooled string needs no copy. Sharing any other could pin it unseen.
	pool, text := unsafe.SliceData(vm.pools.bytes.block), unsafe.StringData(s)
	if uintptr(unsafe.Pointer(text))-uintptr(unsafe.Pointer(pool)) < uintptr(vm.pools.bytes.used) {
		return String(s)
	}
	v, b := vm.AllocateString(len(s))
	copy(b, s)
	return v
}

// NewBytes returns a string value that holds a copy of b.
func (vm *VM) NewBytes(b []byte) Value {
	return vm.NewString(unsafe.String(unsafe.SliceData(b), len(b)))
}

// AllocateString returns a new string and its n bytes, which the caller must fill at once.
func (vm *VM) AllocateString(n int) (Value, []byte) {
	vm.checkLength(n)
	b := allocate(vm, &vm.pools.bytes, n)
	return Value{ref: unsafe.Pointer(unsafe.SliceData(b)), bits: tagString | uint64(n)}, b
}

func (vm *VM) checkLength(n int) {
	if n > MaxString {
		vm.failLength()
	}
}

func (vm *VM) failLength() { vm.failMemory(fmt.Sprintf("a string may have %d bytes", MaxString)) }

// ToString converts a string or a number to a string, as concatenation does.
func (vm *VM) ToString(v Value) (Value, bool) {
	if v.isNumber() {
		var buf [number.MaxLen]byte
		return vm.NewBytes(number.Append(buf[:0], v.float())), true
	}
	return v, v.isString()
}

// Builder builds a string at the end of the VM's scratch buffer. Builders may
// nest, provided that the inner one is finished first.
type Builder struct {
	vm    *VM
	start int
}

// NewBuilder starts a string.
func (vm *VM) NewBuilder() Builder { return Builder{vm, len(vm.scratch)} }

// Len returns how many bytes have been added.
func (b Builder) Len() int { return len(b.vm.scratch) - b.start }

// Room returns an empty slice to which up to n bytes may be appended. Pass the
// result to [Builder.Commit] before any other use of the VM.
func (b Builder) Room(n int) []byte {
	vm := b.vm
	if cap(vm.scratch)-len(vm.scratch) < n {
		b.grow(n)
	}
	return vm.scratch[len(vm.scratch):]
}

// Commit adds what was appended to the slice from [Builder.Room].
func (b Builder) Commit(room []byte) { b.vm.scratch = b.vm.scratch[:len(b.vm.scratch)+len(room)] }

func (b Builder) grow(n int) {
	vm := b.vm
	vm.checkLength(b.Len() + n)
	size := max(len(vm.scratch)+n, cap(vm.scratch)*3/2)
	vm.scratch = append(allocateOnHeap[byte](vm, size)[:0], vm.scratch...)
}

// Add appends s.
func (b Builder) Add(s string) { b.Commit(append(b.Room(len(s)), s...)) }

// AddByte appends c.
func (b Builder) AddByte(c byte) {
	if len(b.vm.scratch) == cap(b.vm.scratch) {
		b.grow(1)
	}
	b.vm.scratch = append(b.vm.scratch, c)
}

// AddValue appends a string or a number, and reports whether v is either.
func (b Builder) AddValue(v Value) bool {
	switch {
	case v.isString():
		b.Add(v.text())
	case v.isNumber():
		b.Commit(number.Append(b.Room(number.MaxLen), v.float()))
	default:
		return false
	}
	return true
}

// Finish returns the string.
func (b Builder) Finish() Value {
	v := b.vm.NewBytes(b.vm.scratch[b.start:])
	b.vm.scratch = b.vm.scratch[:b.start]
	return v
}

// join concatenates strings and numbers. It may replace a number in parts by its text.
func (vm *VM) join(parts []Value) Value {
	total := 0
	for _, v := range parts {
		if v.isString() {
			total += v.length()
		}
	}
	if p := &vm.pools.bytes; vm.pooled && p.used+total+len(parts)*number.MaxLen <= len(p.block) {
		joined := appendParts(p.block[p.used:p.used], parts)
		p.used += len(joined)
		return borrow(joined)
	}
	if total < 4*longString { // Copying twice is cheaper than making each number a string.
		b := vm.NewBuilder()
		b.Commit(appendParts(b.Room(total+len(parts)*number.MaxLen), parts))
		return b.Finish()
	}
	for i, v := range parts {
		if v.isNumber() {
			parts[i], _ = vm.ToString(v)
			total += parts[i].length()
		}
	}
	joined, room := vm.AllocateString(total)
	appendParts(room[:0], parts)
	return joined
}

func appendParts(dst []byte, parts []Value) []byte {
	for _, v := range parts {
		if v.isNumber() {
			dst = number.Append(dst, v.float())
		} else {
			dst = append(dst, v.text()...)
		}
	}
	return dst
}

package lua

import (
	"unsafe"

	"github.com/riffledb/riffle/internal/lua/compile"
)

const (
	maxFrames  = 20_000
	maxNesting = 200
)

// thread is a stack of calls. The lengths of both slices are high-water marks,
// so that little needs clearing after a short call.
type thread struct {
	stack  []Value
	frames []frame // The first stands for the Go code that started the thread.
	depth  int     // The index of the running frame.
	top    int     // The end of a Go function's values, or of the open values.
	open   *upvalue
	// recent holds open upvalues that are shared, by slot. Without it, each closure
	// that uses a script's first local would walk the whole list to find it. It is made
	// when first needed, and kept apart so that switching threads copies little.
	recent *[16]*upvalue
}

// frame is a call in progress.
type frame struct {
	fn *Function
	pc *compile.Instr // The next instruction; stale while the frame runs fast paths.

	slot int // Where the callee was on the stack, and where its results go.
	base int // The first register. Any varargs lie just below.
	want int // How many results, or compile.All.

	tailCalls   int32 // How many callers it has replaced.
	returnsToGo bool
}

var hostFunction Function

func newThread() thread {
	return thread{stack: make([]Value, 0, 16), frames: append(make([]frame, 0, 4), frame{fn: &hostFunction})}
}

func (t *thread) reset() {
	t.closeFrom(0)
	if cap(t.stack) > keptStack || cap(t.frames) > keptStack {
		*t = newThread()
		return
	}
	clear(t.stack)
	clear(t.frames[1:])
	t.stack, t.frames, t.depth, t.top = t.stack[:0], t.frames[:1], 0, 0
}

// firstFree returns the slot from which the running frame can make a call.
func (t *thread) firstFree() int {
	if fr := &t.frames[t.depth]; fr.fn.proto != nil {
		return fr.base + fr.fn.proto.Registers
	}
	return t.top
}

// ensure makes the stack longer than size. That may move it.
func (vm *VM) ensure(size int) {
	if size >= len(vm.stack) {
		vm.growStack(size + 8)
	}
}

func (vm *VM) growStack(size int) {
	if size > cap(vm.stack) {
		vm.stack = append(allocateOnHeap[Value](vm, 2*size)[:0], vm.stack...)
		for u := vm.open; u != nil; u = u.below {
			u.value = &vm.stack[u.slot]
		}
	}
	vm.stack = vm.stack[:size]
}

// ensureFrame makes room for one more frame.
func (vm *VM) ensureFrame() {
	if vm.depth+1 == len(vm.frames) {
		vm.growFrames()
	}
}

func (vm *VM) growFrames() {
	n := len(vm.frames)
	if n == maxFrames {
		vm.Fail("stack overflow")
	}
	if n == cap(vm.frames) {
		vm.frames = append(allocateOnHeap[frame](vm, 2*n)[:0], vm.frames...)
	}
	vm.frames = vm.frames[:n+1]
}

// instruction returns the one that a Lua frame is running, and its index.
func (fr *frame) instruction() (*compile.Instr, int) {
	code := fr.fn.proto.Code
	offset := uintptr(unsafe.Pointer(fr.pc)) - uintptr(unsafe.Pointer(&code[0]))
	i := max(int(offset/unsafe.Sizeof(code[0]))-1, 0)
	return &code[i], i
}

func (fr *frame) line() int {
	_, pc := fr.instruction()
	return int(fr.fn.proto.Lines[pc])
}

// varargs returns the extra arguments of a frame.
func (t *thread) varargs(fr *frame) []Value {
	return t.stack[fr.slot+1+fr.fn.proto.Params : fr.base]
}

package lua

import (
	"unsafe"

	"github.com/riffledb/riffle/internal/lua/compile"
)

// Coroutine is a thread that a script resumes.
//
// Lua 5.1 cannot yield across a Go function, so a suspended coroutine has
// nothing on the Go stack, and needs no goroutine.
type Coroutine struct {
	thread  thread // Its own; but while it runs, that of its resumer.
	resumer *Coroutine
	status  Status
	nesting int // The VM's, when it was resumed.
	epoch   uint64
	mark    uint32
}

// Status is what coroutine.status reports.
type Status string

// The states of a coroutine.
const (
	Suspended Status = "suspended"
	Running   Status = "running"
	Normal    Status = "normal" // It has resumed another.
	Dead      Status = "dead"
)

// Value returns co as a value.
func (co *Coroutine) Value() Value { return Value{ref: unsafe.Pointer(co), bits: tagCoroutine} }

// NewCoroutine returns a coroutine that will run a Lua function.
func (vm *VM) NewCoroutine(body *Function) *Coroutine {
	t := newThread()
	vm.Charge(int(unsafe.Sizeof(Coroutine{})) + sizeOf(t.stack) + sizeOf(t.frames))
	t.stack, t.top = append(t.stack, body.Value()), 1
	return &Coroutine{thread: t, status: Suspended, epoch: vm.epoch}
}

// Running returns the running coroutine, or nil in the main thread.
func (vm *VM) Running() *Coroutine { return vm.running }

// Status returns the state of co.
func (vm *VM) Status(co *Coroutine) Status {
	if co.status == Running && co != vm.running {
		return Normal
	}
	return co.status
}

// Resume runs co until it yields or returns, and pushes the values with which
// it did. If it fails or cannot be resumed, Resume returns the error.
func (vm *VM) Resume(co *Coroutine, args []Value) *Error {
	if co.status != Suspended {
		return &Error{Value: vm.NewString("cannot resume " + string(vm.Status(co)) + " coroutine")}
	}
	if vm.nesting >= maxNesting {
		return &Error{Value: String("C stack overflow")}
	}
	if co.epoch != vm.epoch {
		co.epoch, vm.escaped = vm.epoch, true
	}
	if failure := vm.switchTo(co, args); failure != nil {
		return failure
	}
	t, first := &co.thread, 0
	if co.status == Suspended {
		first = t.frames[t.depth].slot + 1 // The arguments of yield.
	}
	vm.Return(t.stack[first:t.top]...)
	t.top = first
	return nil
}

func (vm *VM) switchTo(co *Coroutine, args []Value) (failure *Error) {
	nesting, built := vm.nesting, len(vm.scratch)
	vm.nesting++
	co.status, co.resumer, co.nesting = Running, vm.running, vm.nesting
	vm.running, vm.thread, co.thread = co, co.thread, vm.thread
	defer func() {
		if co.status == Running {
			co.status = Dead
			vm.closeFrom(0)
		}
		vm.running, vm.thread, co.thread = co.resumer, co.thread, vm.thread
		co.resumer, vm.nesting, vm.scratch = nil, nesting, vm.scratch[:built]
		failure = scriptError(recover())
	}()

	first := vm.top
	vm.Return(args...)
	if vm.depth == 0 {
		vm.beginCall(0, len(args), compile.All, noRegister)
		vm.frames[1].returnsToGo = true
	} else {
		vm.finishCall(first, len(args))
	}
	vm.execute()
	return nil
}

// Yield suspends the running coroutine, which passes on the arguments of the
// running Go function. That function must return what Yield returns.
func (vm *VM) Yield() Value {
	if vm.running == nil || vm.nesting != vm.running.nesting {
		vm.Fail("attempt to yield across metamethod/C-call boundary")
	}
	vm.running.status = Suspended
	return Value{bits: tagYielded}
}

package lua

import "cmp"

// DefaultMaxMemory is the memory limit of a VM whose options give none.
const DefaultMaxMemory = 1 << 30

const (
	// hookInterval is the work between two calls of the hook. A unit is a turn
	// of a loop, a call, or about as much work in a library.
	hookInterval = 4096

	// Buffers that a call has grown past these sizes are not kept for the next.
	keptStack   = 4 << 10
	keptScratch = 256 << 10
)

// Options configure a VM.
type Options struct {
	// MaxMemory bounds the bytes that a call can keep in use.
	MaxMemory int

	// Hook, if set, is called every few thousand steps of a call, also within
	// slow library functions, so a short call never reaches it. If it returns an
	// error, the call ends with that error, which the script cannot catch. The
	// hook must not use the VM.
	Hook func() error
}

// VM runs scripts.
type VM struct {
	thread  // The one that is running.
	fuel    int
	globals *Table

	// epoch numbers the calls. A table or upvalue carries the epoch of the call
	// that made it, or that last wrote to it.
	//
	// Invariant: whoever stores a reference in an object of another epoch sets
	// escaped. Release then leaves the pools to the garbage collector. Otherwise
	// a lasting closure would find its data overwritten by later calls.
	epoch   uint64
	escaped bool

	active  bool // From the start of a call until Release.
	lasting bool // The call uses no pool, so that its values outlive it.
	pooled  bool // New values come from the pools.
	pools   pools
	scratch []byte

	nesting int        // Of calls made from Go.
	trying  int        // The nesting of the innermost call of Try, if there is one.
	thrown  *Error     // On its way to that.
	running *Coroutine // Nil in the main thread.

	maxMemory        int
	allowance        int // How much more may be charged before the next measurement.
	lastingAllowance int // The same, carried from one Load or Invoke to the next.
	settled          int // How many pooled tables there were when a Go function was last called.
	mark             uint32

	hook       func() error
	stringMeta *Table
	keys, argv Value
	raised     Value     // In use until it is caught, though on no stack.
	published  [2]*Value // The globals KEYS and ARGV, during Run.
	invoked    *Function
	cleanups   []func()
	names      []constant // Keeps the keys of sealed tables interned.

	layouts layoutCache
	hashes  hashCache
}

// New returns a VM.
func New(options Options) *VM {
	vm := &VM{
		thread:    newThread(),
		epoch:     readOnly + 1,
		pools:     newPools(),
		scratch:   make([]byte, 0, 1<<10),
		maxMemory: cmp.Or(options.MaxMemory, DefaultMaxMemory),
		hook:      options.Hook,
	}
	vm.lastingAllowance = vm.allowanceFor(0)
	return vm
}

var keysName, argvName = stringConstant("KEYS"), stringConstant("ARGV")

// Run runs a program with the globals KEYS and ARGV, and returns its first
// result. The error is an [*Error], or what the hook returned.
//
// The script shares the bytes of keys and argv, which must not change until
// [VM.Release]. Call that in every case, when done with the outcome.
func (vm *VM) Run(p *Program, globals *Table, keys, argv [][]byte) (result Value, err error) {
	vm.begin(globals, true, vm.allowanceFor(0))
	defer vm.catch(&err)
	vm.keys, vm.argv = vm.borrowList(keys), vm.borrowList(argv)
	vm.published[0] = vm.publish(&keysName, vm.keys)
	vm.published[1] = vm.publish(&argvName, vm.argv)
	return vm.Call(vm.Instantiate(p)), nil
}

// Load runs a program whose values stay valid after [VM.Release], which must
// follow as it does [VM.Run].
func (vm *VM) Load(p *Program, globals *Table) (err error) {
	vm.begin(globals, false, vm.lastingAllowance)
	defer vm.catch(&err)
	vm.Call(vm.Instantiate(p))
	return nil
}

// Invoke calls a function made during [VM.Load], with lists of keys and argv
// as its two arguments. In all else it is like [VM.Run].
func (vm *VM) Invoke(f *Function, globals *Table, keys, argv [][]byte) (result Value, err error) {
	vm.begin(globals, !f.retains, vm.lastingAllowance)
	defer vm.catch(&err)
	vm.invoked = f
	vm.keys = vm.copyList(keys) // The function might keep them.
	vm.argv = vm.copyList(argv)
	return vm.Call(f.Value(), vm.keys, vm.argv), nil
}

func (vm *VM) begin(globals *Table, pooled bool, allowance int) {
	if vm.active {
		panic("lua: call begun before the last was released")
	}
	vm.epoch++
	vm.active, vm.lasting, vm.pooled, vm.escaped = true, !pooled, pooled, false
	vm.globals, vm.fuel, vm.settled, vm.allowance = globals, hookInterval, 0, allowance
}

func (vm *VM) borrowList(list [][]byte) Value {
	t := vm.NewTable(len(list), 0)
	for i, b := range list {
		vm.checkLength(len(b))
		t.setItem(i, borrow(b))
	}
	return t.Value()
}

func (vm *VM) copyList(list [][]byte) Value {
	t := vm.NewTable(len(list), 0)
	for i, b := range list {
		t.setItem(i, vm.NewBytes(b))
	}
	return t.Value()
}

// publish sets one of the globals for which SealGlobals has kept a node.
func (vm *VM) publish(name *constant, v Value) *Value {
	n := vm.globals.probe(name.hash)
	if n == nil || n.key.ref != name.ref {
		panic("lua: globals not sealed")
	}
	n.value = v
	return &n.value
}

// Release ends a call and frees its values.
func (vm *VM) Release() {
	for _, cleanup := range vm.cleanups {
		cleanup()
	}
	vm.cleanups = nil
	if vm.published[0] != nil {
		*vm.published[0], *vm.published[1] = Nil, Nil
		vm.published[0] = nil
	}
	vm.reset()
	if cap(vm.scratch) > keptScratch {
		vm.scratch = nil
	}
	vm.scratch = vm.scratch[:0]
	if vm.lasting || vm.invoked != nil {
		vm.lastingAllowance = vm.allowance
	}
	if vm.escaped && !vm.lasting {
		vm.pools = newPools()
		if vm.invoked != nil {
			vm.invoked.retains = true
		}
	}
	vm.pools.reset()
	vm.hashes.close()
	vm.keys, vm.argv, vm.raised, vm.invoked = Nil, Nil, Nil, nil
	vm.active, vm.pooled, vm.nesting = false, false, 0
}

// OnRelease has cleanup called once, when the present call is released. A
// library uses it to undo a setting that the script has changed.
func (vm *VM) OnRelease(cleanup func()) { vm.cleanups = append(vm.cleanups, cleanup) }

// Spend counts work toward the next call of the hook. A Go function that may
// be slow calls it as it goes, with a unit for every ten nanoseconds or so.
func (vm *VM) Spend(units int) {
	if vm.fuel -= units; vm.fuel < 0 {
		vm.refuel()
	}
}

// spendOn counts the work of passing over some bytes.
func (vm *VM) spendOn(bytes int) { vm.Spend(bytes >> 4) }

func (vm *VM) refuel() {
	vm.fuel, vm.hashes.open = hookInterval, vm.active
	if vm.hook == nil || !vm.active {
		return
	}
	if err := vm.hook(); err != nil {
		panic(abort{err})
	}
}

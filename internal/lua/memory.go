package lua

import (
	"fmt"
	"unsafe"
)

// pool hands out pieces of one block, and takes them all back at once.
type pool[T any] struct {
	block []T
	used  int
}

type pools struct {
	bytes     pool[byte]
	values    pool[Value]
	nodes     pool[node]
	tables    pool[Table]
	functions pool[Function]
	upvalues  pool[upvalue]
	captures  pool[*upvalue]
}

func newPools() pools {
	return pools{
		bytes:     pool[byte]{block: make([]byte, 256<<10)},
		values:    pool[Value]{block: make([]Value, 16<<10)},
		nodes:     pool[node]{block: make([]node, 4<<10)},
		tables:    pool[Table]{block: make([]Table, 2<<10)},
		functions: pool[Function]{block: make([]Function, 512)},
		upvalues:  pool[upvalue]{block: make([]upvalue, 512)},
		captures:  pool[*upvalue]{block: make([]*upvalue, 2<<10)},
	}
}

func (p *pool[T]) reset() {
	if p.used > 0 {
		clear(p.block[:p.used])
		p.used = 0
	}
}

func (p *pools) reset() {
	p.bytes.used = 0
	p.values.reset()
	p.nodes.reset()
	p.tables.reset()
	p.functions.reset()
	p.upvalues.reset()
	p.captures.reset()
}

// allocate returns n elements, zeroed unless they are bytes.
func allocate[T any](vm *VM, p *pool[T], n int) []T {
	if end := p.used + n; end <= len(p.block) && vm.pooled {
		piece := p.block[p.used:end:end]
		p.used = end
		return piece
	}
	return allocateOnHeap[T](vm, n)
}

func allocateOnHeap[T any](vm *VM, n int) []T {
	var element T
	vm.Charge(n * int(unsafe.Sizeof(element)))
	return make([]T, n)
}

// Charge accounts for bytes about to be taken from the Go heap for the script,
// and raises an error if they do not fit within the limit.
//
// Frees are not tracked. Instead, when enough has been charged that the limit
// might be passed, the VM measures what the script can still reach. To keep
// that rare, it lets a script overshoot by an eighth.
func (vm *VM) Charge(bytes int) {
	vm.spendOn(bytes)
	if vm.charged += bytes; vm.charged > vm.allowance && vm.active {
		vm.checkMemory(bytes)
	}
}

func (vm *VM) checkMemory(wanted int) {
	room := vm.maxMemory - vm.MemoryInUse()
	vm.charged, vm.allowance = 0, max(room, vm.maxMemory/8)
	if wanted > room {
		vm.allowance = max(room, 0)
		vm.failMemory(fmt.Sprintf("a script may use %d bytes", vm.maxMemory))
	}
	vm.charged = wanted
}

func (vm *VM) failMemory(why string) {
	vm.Raise(String(vm.Where(0) + "not enough memory: " + why))
}

// MemoryInUse measures the bytes that the running script can reach.
func (vm *VM) MemoryInUse() int {
	vm.mark++
	m := meter{mark: vm.mark, bytes: cap(vm.scratch)}
	m.thread(&vm.thread)
	m.visit(&vm.keys)
	m.visit(&vm.argv)
	for co := vm.running; co != nil; co = co.resumer {
		m.reach(co.Value())
	}
	m.drain()
	vm.Spend(m.visited)
	return m.bytes
}

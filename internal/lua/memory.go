package lua

import (
	"fmt"
	"unsafe"

	"github.com/riffledb/riffle/internal/process"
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

func allocateOne[T any](vm *VM, p *pool[T]) *T {
	if p.used < len(p.block) && vm.pooled {
		p.used++
		return &p.block[p.used-1]
	}
	vm.pooled = false // The sweep could not find the pooled parts of an object on the heap.
	vm.Charge(int(unsafe.Sizeof(p.block[0])))
	return new(T)
}

// discard clears a piece that may be of the pool, which would keep its contents alive.
func (p *pool[T]) discard(piece []T) {
	if len(piece) > 0 && len(piece) <= p.used {
		clear(piece)
	}
}

func (p *pool[T]) inUse() []T { return p.block[:p.used] }

func allocateOnHeap[T any](vm *VM, n int) []T {
	var element T
	vm.Charge(n * int(unsafe.Sizeof(element)))
	return make([]T, n)
}

// Charge accounts for bytes about to be taken from the Go heap for the script,
// and raises an error if they do not fit within the limit, or the heap.
//
// Frees are not tracked. Instead, when enough has been charged that the limit
// might be passed, the VM measures what the script can still reach. To keep
// that rare, it lets a script overshoot by an eighth.
func (vm *VM) Charge(bytes int) {
	vm.spendOn(bytes)
	if vm.allowance -= bytes; vm.allowance < 0 && vm.active {
		vm.checkMemory(bytes)
	}
	if !process.Affords(bytes) && vm.active {
		vm.failMemory(process.ErrNoMemory.Error())
	}
}

func (vm *VM) checkMemory(wanted int) {
	inUse := vm.MemoryInUse()
	if inUse+wanted > vm.maxMemory {
		vm.allowance = max(vm.maxMemory-inUse, 0)
		vm.failMemory(fmt.Sprintf("a script may use %d bytes", vm.maxMemory))
	}
	vm.allowance = vm.allowanceFor(inUse + wanted)
}

// allowanceFor returns how much may be charged before the next measurement.
// Those come now and then even far below the limit, since they sweep the pools.
func (vm *VM) allowanceFor(inUse int) int {
	return min(max(vm.maxMemory-inUse, vm.maxMemory/8), max(4*inUse, 32<<20))
}

func (vm *VM) failMemory(why string) {
	vm.Raise(String(string(vm.appendWhere(nil, 0)) + "not enough memory: " + why))
}

package lua

import "unsafe"

// MemoryInUse measures the bytes that the running script can reach.
func (vm *VM) MemoryInUse() int {
	vm.mark++
	m := meter{mark: vm.mark, bytes: cap(vm.scratch)}
	m.thread(&vm.thread)
	m.visit(&vm.keys)
	m.visit(&vm.argv)
	m.visit(&vm.raised)
	for co := vm.running; co != nil; co = co.resumer {
		m.reach(co.Value())
	}
	if vm.frames[vm.depth].fn.proto == nil { // Go code may hold the tables that it has made.
		for i := vm.settled; i < vm.pools.tables.used; i++ {
			m.reach(vm.pools.tables.block[i].Value())
		}
	}
	m.drain()
	vm.pools.sweep(vm.mark)
	clear(vm.hashes.entries[:])
	vm.Spend(m.visited)
	return m.bytes
}

// sweep empties the pooled objects that lack a mark. To Go's collector the
// pools are alive as a whole, and so is all that dead objects in them refer to.
func (p *pools) sweep(mark uint32) {
	for i := range p.tables.inUse() {
		if t := &p.tables.block[i]; t.mark != mark && t.epoch != readOnly {
			clear(t.items)
			clear(t.nodes)
			*t = Table{epoch: t.epoch}
		}
	}
	for i := range p.functions.inUse() {
		if f := &p.functions.block[i]; f.mark != mark {
			clear(f.upvalues)
			*f = Function{native: f.native}
		}
	}
	for i := range p.upvalues.inUse() {
		if u := &p.upvalues.block[i]; u.mark != mark {
			*u = upvalue{}
		}
	}
}

// meter adds up the sizes of reachable objects.
type meter struct {
	mark           uint32
	bytes, visited int
	pending        []Value
	seen           map[unsafe.Pointer]struct{}
}

// visit counts a value, or drops its junk pointer, which could pin memory unseen.
func (m *meter) visit(v *Value) {
	m.visited++
	if v.hasRef() {
		m.reach(*v)
	} else if v.ref != nil {
		v.ref = nil
	}
}

func (m *meter) visitAll(values []Value) {
	m.bytes += cap(values) * int(unsafe.Sizeof(Value{}))
	for i := range values {
		m.visit(&values[i])
	}
}

func (m *meter) reach(v Value) {
	var mark *uint32
	switch v.bits {
	case tagTable:
		if v.table().epoch == readOnly {
			return
		}
		mark = &v.table().mark
	case tagFunction:
		mark = &v.function().mark
	case tagCoroutine:
		mark = &v.AsCoroutine().mark
	default:
		// A short string counts once for each use, which spares a huge set.
		if v.length() < longString || m.firstSight(v.ref) {
			m.bytes += v.length()
		}
		return
	}
	if *mark != m.mark {
		*mark = m.mark
		m.pending = append(m.pending, v)
	}
}

func (m *meter) firstSight(p unsafe.Pointer) bool {
	if m.seen == nil {
		m.seen = make(map[unsafe.Pointer]struct{})
	}
	before := len(m.seen)
	m.seen[p] = struct{}{}
	return len(m.seen) > before
}

func (m *meter) drain() {
	for len(m.pending) > 0 {
		v := m.pending[len(m.pending)-1]
		m.pending = m.pending[:len(m.pending)-1]
		switch v.bits {
		case tagTable:
			m.table(v.table())
		case tagFunction:
			m.function(v.function())
		default:
			m.bytes += int(unsafe.Sizeof(Coroutine{}))
			m.thread(&v.AsCoroutine().thread)
		}
	}
}

func (m *meter) table(t *Table) {
	m.bytes += int(unsafe.Sizeof(*t)) + len(t.nodes)*int(unsafe.Sizeof(node{}))
	m.visitAll(t.items)
	for i := range t.nodes {
		m.visit(&t.nodes[i].key)
		m.visit(&t.nodes[i].value)
	}
	if t.meta != nil {
		m.reach(t.meta.Value())
	}
}

func (m *meter) function(f *Function) {
	m.bytes += int(unsafe.Sizeof(*f)) + len(f.upvalues)*int(unsafe.Sizeof(upvalue{}))
	if f.bound != nil {
		m.reach(f.bound.Value())
	}
	for _, u := range f.upvalues {
		if u == nil { // The closure is being made.
			break
		}
		u.mark = m.mark
		m.visit(u.value)
		if u.owner != nil {
			m.reach(u.owner.Value())
		}
	}
	if f.proto != nil && m.firstSight(unsafe.Pointer(f.proto.program)) {
		m.bytes += f.proto.program.size
	}
}

func (m *meter) thread(t *thread) {
	m.bytes += cap(t.frames) * int(unsafe.Sizeof(frame{}))
	clear(t.stack[min(max(t.top, t.firstFree()), len(t.stack)):])
	clear(t.frames[t.depth+1:])
	m.visitAll(t.stack)
	for u := t.open; u != nil; u = u.below {
		u.mark = m.mark
	}
}

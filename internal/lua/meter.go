package lua

import "unsafe"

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
	m.visitAll(f.bound)
	for _, u := range f.upvalues {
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
}

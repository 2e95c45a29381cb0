package compile

import (
	"math"
	"math/bits"

	"github.com/riffledb/riffle/internal/lua/syntax"
)

func stringLiteral(e syntax.Expr) (string, bool) {
	if s, ok := syntax.Unparen(e).(*syntax.String); ok {
		return s.Value, true
	}
	return "", false
}

func numberLiteral(e syntax.Expr) (float64, bool) {
	if n, ok := syntax.Unparen(e).(*syntax.Number); ok {
		return n.Value, true
	}
	return 0, false
}

func isMultiple(e syntax.Expr) bool {
	switch e.(type) {
	case *syntax.Call, *syntax.Vararg:
		return true
	}
	return false
}

// push evaluates e into a new register.
func (g *generator) push(e syntax.Expr) int {
	r := g.reserve(1)
	g.into(e, r)
	return r
}

// operand returns a register that holds e: its own, if e is a local.
func (g *generator) operand(e syntax.Expr) int {
	if local, ok := syntax.Unparen(e).(*syntax.Local); ok {
		return g.register(local.Variable)
	}
	return g.push(e)
}

// pushMultiple evaluates a call or vararg into count new registers.
func (g *generator) pushMultiple(e syntax.Expr, count int) {
	if call, ok := e.(*syntax.Call); ok {
		g.call(call, Call, count)
	} else {
		g.emit(Vararg, g.free, 0, count)
	}
	g.reserve(max(count, 0))
}

// pushAll evaluates a list. It returns how many registers that took, and
// whether open values follow them.
func (g *generator) pushAll(list []syntax.Expr) (fixed int, open bool) {
	for i, e := range list {
		if i == len(list)-1 && isMultiple(e) {
			g.pushMultiple(e, All)
			return i, true
		}
		g.push(e)
	}
	return len(list), false
}

// pushExactly evaluates a list, cut or padded to count registers.
func (g *generator) pushExactly(list []syntax.Expr, count int) {
	end := g.free + count
	for i, e := range list {
		if i == len(list)-1 && isMultiple(e) {
			g.pushMultiple(e, max(end-g.free, 0))
		} else {
			g.push(e)
		}
	}
	if missing := end - g.free; missing > 0 {
		g.emit(LoadNil, g.reserve(missing), missing, 0)
	}
	g.free = end
}

// into evaluates e into dst, which is a local or the newest temporary.
func (g *generator) into(e syntax.Expr, dst int) {
	g.descend()
	free := g.free
	if dst >= len(g.locals) {
		g.free = dst // Nothing reads a temporary before it is set, so e may work in it.
	}
	switch e := syntax.Unparen(e).(type) {
	case *syntax.Nil:
		g.emit(LoadNil, dst, 1, 0)
	case *syntax.Bool:
		g.emitFlagged(LoadBool, dst, 0, 0, e.Value)
	case *syntax.Number:
		g.emit(LoadK, dst, 0, g.constant(e.Value))
	case *syntax.String:
		g.emit(LoadK, dst, 0, g.constant(e.Value))
	case *syntax.Vararg:
		g.emit(Vararg, dst, 0, 1)
	case *syntax.Local:
		g.move(dst, g.register(e.Variable))
	case *syntax.Upvalue:
		g.emit(GetUpvalue, dst, e.Index, 0)
	case *syntax.Global:
		g.line = e.Line
		g.emit(GetGlobal, dst, 0, g.constant(e.Name))
	case *syntax.Index:
		g.index(e, dst)
	case *syntax.Call:
		g.move(dst, g.call(e, Call, 1))
	case *syntax.Function:
		g.closure(e, dst)
	case *syntax.Table:
		g.move(dst, g.table(e))
	case *syntax.Unary:
		g.unary(e, dst)
	case *syntax.Binary:
		g.binary(e, dst)
	}
	g.free = free
	g.depth--
}

func (g *generator) index(e *syntax.Index, dst int) {
	object := g.operand(e.Object)
	var op Op
	var key int
	if name, ok := stringLiteral(e.Key); ok {
		op, key = GetField, g.constant(name)
	} else if n, _ := numberLiteral(e.Key); n >= 1 && n <= math.MaxInt32 && n == math.Trunc(n) {
		op, key = GetItem, int(n)
	} else {
		op, key = GetIndex, g.operand(e.Key)
	}
	g.line = e.Line
	g.describe(object, e.Object)
	g.emit(op, dst, object, key)
}

// call leaves its results from the first free register on, which it returns.
func (g *generator) call(e *syntax.Call, op Op, results int) int {
	callee := g.free
	if e.Method == "" {
		g.push(e.Callee)
	} else {
		object := g.operand(e.Callee)
		g.free = callee
		g.line = e.Line
		g.describe(object, e.Callee)
		g.emit(Method, g.reserve(2), object, g.constant(e.Method))
	}
	_, open := g.pushAll(e.Args)
	g.line = e.Line
	if e.Method == "" {
		g.describe(callee, e.Callee)
	} else {
		g.origin(callee, "method", e.Method)
	}
	g.emitFlagged(op, callee, g.free-callee-1, results, open)
	g.free = callee
	return callee
}

// itemsPerBatch is how many list items a constructor stores at once. Scripts
// can see it, through keyed fields that collide with items.
const itemsPerBatch = 50

// table builds a table in a new register, which it returns.
func (g *generator) table(e *syntax.Table) int {
	t := g.reserve(1)
	create := g.emit(NewTable, t, 0, 0)
	stored, fields, open := 0, 0, false
	pending := func() int { return g.free - t - 1 }
	flush := func() {
		g.emitFlagged(SetItems, t, pending(), stored, open)
		stored += pending()
		g.free = t + 1
	}
	for i, field := range e.Fields {
		if pending() == itemsPerBatch {
			flush()
		}
		switch {
		case field.Key != nil:
			free := g.free
			op, key := g.storeKey(field.Key, nil)
			value := g.operand(field.Value)
			g.line = field.Line
			g.emit(op, t, value, key)
			g.free = free
			fields++
		case i == len(e.Fields)-1 && isMultiple(field.Value):
			g.pushMultiple(field.Value, All)
			open = true
		default:
			g.push(field.Value)
		}
	}
	if open || pending() > 0 {
		flush()
	}
	g.out.Code[create].C = int32(roundSize(stored))
	if fields > 0 {
		g.out.Code[create].B = uint8(bits.Len(uint(fields-1)) + 1)
	}
	return t
}

// roundSize rounds up to four significant bits, as Lua sizes the array of a
// constructor. The # of a table with holes depends on that size.
func roundSize(n int) int {
	shift := max(bits.Len(uint(n))-4, 0)
	return (n + 1<<shift - 1) >> shift << shift
}

package compile

import (
	"math"

	"github.com/riffledb/riffle/internal/lua/syntax"
)

var (
	unaryOps      = map[syntax.Token]Op{'-': Negate, syntax.Not: Not, '#': Length}
	arithmeticOps = map[syntax.Token]Op{'+': Add, '-': Sub, '*': Mul, '/': Div, '%': Mod, '^': Pow}
	comparisons   = map[syntax.Token]comparison{
		syntax.Equal:        {op: Equal, withConstant: EqualK},
		syntax.NotEqual:     {op: Equal, withConstant: EqualK, negated: true},
		'<':                 {op: Less, withConstant: LessK},
		syntax.LessEqual:    {op: LessEqual, withConstant: LessEqualK},
		'>':                 {op: Less, withConstant: GreaterK, swapped: true},
		syntax.GreaterEqual: {op: LessEqual, withConstant: GreaterEqualK, swapped: true},
	}
)

type comparison struct {
	op, withConstant Op
	negated, swapped bool
}

func (g *generator) unary(e *syntax.Unary, dst int) {
	operand := g.operand(e.Operand)
	g.line = e.Line
	g.describe(operand, e.Operand)
	g.emit(unaryOps[e.Op], dst, operand, 0)
}

func (g *generator) binary(e *syntax.Binary, dst int) {
	if op, ok := arithmeticOps[e.Op]; ok {
		g.arithmetic(op, e, dst)
		return
	}
	switch e.Op {
	case syntax.Concat:
		g.concat(e, dst)
	case syntax.And, syntax.Or:
		result := g.push(e.Left)
		decided := g.emitFlagged(Test, result, 0, 0, e.Op == syntax.Or)
		g.into(e.Right, result)
		g.land(decided)
		g.move(dst, result)
	default:
		holds := g.compare(e, true)
		g.emitFlagged(LoadBool, dst, 0, 1, false)
		g.land(holds)
		g.emitFlagged(LoadBool, dst, 0, 0, true)
	}
}

func (g *generator) arithmetic(op Op, e *syntax.Binary, dst int) {
	left := g.operand(e.Left)
	var right int
	if n, ok := numberLiteral(e.Right); ok {
		op, right = op+AddK-Add, g.constant(n)
	} else {
		right = g.operand(e.Right)
		g.describe(right, e.Right)
	}
	g.line = e.Line
	g.describe(left, e.Left)
	g.emit(op, dst, left, right)
}

// concat joins a whole chain a .. b .. c in one instruction.
func (g *generator) concat(e *syntax.Binary, dst int) {
	parts := []syntax.Expr{e.Left}
	for {
		next, ok := syntax.Unparen(e.Right).(*syntax.Binary)
		if !ok || next.Op != syntax.Concat {
			break
		}
		parts, e = append(parts, next.Left), next
	}
	parts = append(parts, e.Right)
	first := g.free
	for _, part := range parts {
		g.push(part)
	}
	for i, part := range parts {
		g.describe(first+i, part)
	}
	g.line = e.Line
	g.emit(Concat, dst, first, g.free-1)
}

// jumpIf emits code that jumps if the truth of e is as given, and otherwise
// falls through. It adds the jumps to a list for the caller to land.
func (g *generator) jumpIf(e syntax.Expr, truth bool, jumps []int) []int {
	g.descend()
	defer func(free int) { g.free, g.depth = free, g.depth-1 }(g.free)
	switch e := syntax.Unparen(e).(type) {
	case *syntax.Bool:
		if e.Value == truth {
			return append(jumps, g.emit(Jump, 0, 0, 0))
		}
		return jumps
	case *syntax.Unary:
		if e.Op == syntax.Not {
			return g.jumpIf(e.Operand, !truth, jumps)
		}
	case *syntax.Binary:
		if _, ok := comparisons[e.Op]; ok {
			return append(jumps, g.compare(e, truth))
		}
		if !isLogical(e) {
			break
		}
		if decisive := e.Op == syntax.Or; decisive == truth {
			return g.jumpIf(e.Right, truth, g.jumpIf(e.Left, truth, jumps))
		}
		skip := g.jumpIf(e.Left, !truth, nil)
		jumps = g.jumpIf(e.Right, truth, jumps)
		g.land(skip...)
		return jumps
	}
	return append(jumps, g.emitFlagged(Test, g.operand(e), 0, 0, truth))
}

// compare emits the one jump that is taken if the comparison comes out as truth.
func (g *generator) compare(e *syntax.Binary, truth bool) int {
	c := comparisons[e.Op]
	left := g.operand(e.Left)
	op := c.withConstant
	right, isConstant := g.comparand(e.Right, c.op == Equal)
	if _, isNil := e.Right.(*syntax.Nil); isNil && c.op == Equal {
		op = IsNil
	} else if !isConstant {
		op, right = c.op, g.operand(e.Right)
		if c.swapped {
			left, right = right, left
		}
	}
	g.line = e.Line
	return g.emitFlagged(op, left, right, 0, truth != c.negated)
}

// comparand returns the index of e if it is a constant that fits an instruction's B.
func (g *generator) comparand(e syntax.Expr, mayBeString bool) (index int, ok bool) {
	if n, isNumber := numberLiteral(e); isNumber {
		index, ok = g.constant(n), true
	} else if s, isString := stringLiteral(e); isString && mayBeString {
		index, ok = g.constant(s), true
	}
	return index, ok && index <= math.MaxUint8
}

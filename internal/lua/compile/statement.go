package compile

import (
	"slices"

	"github.com/riffledb/riffle/internal/lua/syntax"
)

// loop is a loop under construction.
type loop struct {
	outer  *loop
	locals int // How many are in scope outside it.
	exits  []int
}

func (g *generator) statements(list []syntax.Stmt) {
	for _, s := range list {
		g.statement(s)
		g.free = len(g.locals)
	}
}

// block compiles statements in a scope of their own, which starts with the given variables.
func (g *generator) block(list []syntax.Stmt, variables ...*syntax.Variable) {
	outer := len(g.locals)
	g.declare(variables...)
	g.statements(list)
	g.closeFrom(outer)
	g.forgetFrom(outer)
}

// closeFrom detaches closures from the locals in the given register and above.
func (g *generator) closeFrom(register int) {
	if slices.ContainsFunc(g.locals[register:], func(v *syntax.Variable) bool { return v != nil && v.Captured }) {
		g.emit(Close, register, 0, 0)
	}
}

func (g *generator) forgetFrom(register int) {
	g.locals, g.free = g.locals[:register], register
}

func (g *generator) statement(s syntax.Stmt) {
	switch s := s.(type) {
	case *syntax.CallStmt:
		g.call(s.Call, Call, 0)
	case *syntax.Declare:
		g.pushExactly(s.Values, len(s.Variables))
		g.declare(s.Variables...)
	case *syntax.DeclareFunction:
		g.declare(s.Variable)
		g.closure(s.Function, g.free-1)
	case *syntax.Assign:
		g.assign(s)
	case *syntax.Do:
		g.block(s.Body)
	case *syntax.If:
		g.ifStatement(s)
	case *syntax.While:
		g.whileLoop(s)
	case *syntax.Repeat:
		g.repeatLoop(s)
	case *syntax.NumericFor:
		g.numericFor(s)
	case *syntax.GenericFor:
		g.genericFor(s)
	case *syntax.Break:
		g.closeFrom(g.loop.locals)
		g.loop.exits = append(g.loop.exits, g.emit(Jump, 0, 0, 0))
	case *syntax.Return:
		g.returnStatement(s.Values)
	}
}

func (g *generator) ifStatement(s *syntax.If) {
	var done []int
	for i, branch := range s.Branches {
		skip := g.jumpIf(branch.Condition, false, nil)
		g.block(branch.Body)
		if i < len(s.Branches)-1 || len(s.Else) > 0 {
			done = append(done, g.emit(Jump, 0, 0, 0))
		}
		g.land(skip...)
	}
	g.block(s.Else)
	g.land(done...)
}

func (g *generator) enterLoop() { g.loop = &loop{outer: g.loop, locals: len(g.locals)} }

func (g *generator) leaveLoop() {
	g.land(g.loop.exits...)
	g.forgetFrom(g.loop.locals)
	g.loop = g.loop.outer
}

func (g *generator) whileLoop(s *syntax.While) {
	g.enterLoop()
	top := g.pc()
	g.loop.exits = g.jumpIf(s.Condition, false, nil)
	g.block(s.Body)
	g.line = s.Line
	g.emit(Loop, 0, 0, g.offsetTo(top))
	g.leaveLoop()
}

func (g *generator) repeatLoop(s *syntax.Repeat) {
	g.enterLoop()
	top := g.pc()
	g.statements(s.Body)
	done := g.jumpIf(s.Condition, true, nil)
	g.closeFrom(g.loop.locals)
	g.line = s.Line
	g.emit(Loop, 0, 0, g.offsetTo(top))
	g.land(done...)
	g.closeFrom(g.loop.locals)
	g.leaveLoop()
}

func (g *generator) numericFor(s *syntax.NumericFor) {
	g.enterLoop()
	state := g.push(s.Start)
	g.push(s.Limit)
	g.push(s.Step)
	g.declare(nil, nil, nil)
	g.line = s.Line
	prepare := g.emit(ForPrepare, state, 0, 0)
	g.block(s.Body, s.Variable)
	g.land(prepare)
	g.line = s.Line
	g.emit(ForLoop, state, 0, g.offsetTo(prepare+1))
	g.leaveLoop()
}

func (g *generator) genericFor(s *syntax.GenericFor) {
	g.enterLoop()
	state := g.free
	g.pushExactly(s.Values, 3)
	g.declare(nil, nil, nil, nil)
	g.reserve(2) // Iterate may write a key and a value even where only one is wanted.
	enter := g.emit(Jump, 0, 0, 0)
	g.block(s.Body, s.Variables...)
	g.land(enter)
	g.line = s.Line
	g.emit(Iterate, state, len(s.Variables), g.offsetTo(enter+1))
	g.leaveLoop()
}

func (g *generator) returnStatement(values []syntax.Expr) {
	first := g.free
	if len(values) == 1 {
		if call, ok := values[0].(*syntax.Call); ok {
			g.call(call, TailCall, All)
			g.emitFlagged(Return, first, 0, 0, true) // Reached if the callee is a Go function.
			return
		}
		if !isMultiple(values[0]) {
			g.emit(Return, g.operand(values[0]), 1, 0)
			return
		}
	}
	fixed, open := g.pushAll(values)
	g.emitFlagged(Return, first, fixed, 0, open)
}

// place is the target of an assignment, with its table and key evaluated.
type place struct {
	target     syntax.Expr
	table, key int
	op         Op
}

func (g *generator) assign(s *syntax.Assign) {
	if len(s.Targets) == 1 && len(s.Values) == 1 {
		if local, ok := s.Targets[0].(*syntax.Local); ok {
			g.into(s.Values[0], g.register(local.Variable))
			return
		}
		p := g.locate(s.Targets[0], nil)
		g.store(p, g.operand(s.Values[0]), s.Line)
		return
	}
	places := make([]place, len(s.Targets))
	for i, target := range s.Targets {
		places[i] = g.locate(target, s.Targets[i+1:])
	}
	first := g.free
	g.pushExactly(s.Values, len(places))
	for i, p := range slices.Backward(places) {
		g.store(p, first+i, s.Line)
	}
}

// locate evaluates a target. Those in storedFirst will be assigned before it is.
func (g *generator) locate(target syntax.Expr, storedFirst []syntax.Expr) place {
	index, ok := target.(*syntax.Index)
	if !ok {
		return place{target: target}
	}
	p := place{target: target, table: g.stableOperand(index.Object, storedFirst)}
	p.op, p.key = g.storeKey(index.Key, storedFirst)
	return p
}

func (g *generator) storeKey(key syntax.Expr, storedFirst []syntax.Expr) (op Op, c int) {
	if name, ok := stringLiteral(key); ok {
		return SetField, g.constant(name)
	}
	return SetIndex, g.stableOperand(key, storedFirst)
}

// stableOperand is operand, but copies a local that is among the given targets.
func (g *generator) stableOperand(e syntax.Expr, targets []syntax.Expr) int {
	r := g.operand(e)
	for _, target := range targets {
		if local, ok := target.(*syntax.Local); ok && g.register(local.Variable) == r {
			return g.push(e)
		}
	}
	return r
}

func (g *generator) store(p place, value, line int) {
	g.line = line
	switch target := p.target.(type) {
	case *syntax.Local:
		g.move(g.register(target.Variable), value)
	case *syntax.Upvalue:
		g.emit(SetUpvalue, value, target.Index, 0)
	case *syntax.Global:
		g.emit(SetGlobal, value, 0, g.constant(target.Name))
	case *syntax.Index:
		g.describe(p.table, target.Object)
		g.emit(p.op, p.table, value, p.key)
	}
}

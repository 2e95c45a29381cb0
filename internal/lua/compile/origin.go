package compile

import "github.com/riffledb/riffle/internal/lua/syntax"

// describe records that the next instruction finds the value of e in a register.
func (g *generator) describe(register int, e syntax.Expr) {
	switch e := syntax.Unparen(e).(type) {
	case *syntax.Local:
		g.origin(register, "local", e.Variable.Name)
	case *syntax.Upvalue:
		g.origin(register, "upvalue", e.Name)
	case *syntax.Global:
		g.origin(register, "global", e.Name)
	case *syntax.Index:
		name, ok := stringLiteral(e.Key)
		if !ok {
			name = "?"
		}
		g.origin(register, "field", name)
	case *syntax.Binary:
		if isLogical(e) && reachesRight(e) {
			g.describe(register, e.Right)
		}
	}
}

func (g *generator) origin(register int, kind, name string) {
	g.out.Origins = append(g.out.Origins, Origin{int32(g.pc()), uint8(register), kind, name})
}

func isLogical(e *syntax.Binary) bool { return e.Op == syntax.And || e.Op == syntax.Or }

// reachesRight reports whether Lua names an and/or after its right operand. It
// finds names by following its code as if every jump were taken, and so blames
// y in "c and x or y", but nothing in "x or y".
func reachesRight(e *syntax.Binary) bool {
	decisive := e.Op == syntax.Or
	return assumedTruth(e.Left, decisive) != decisive
}

// assumedTruth returns how e comes out on that path, where a test of it would
// jump on the given truth.
func assumedTruth(e syntax.Expr, jumpsOn bool) bool {
	switch e := syntax.Unparen(e).(type) {
	case *syntax.Nil:
		return false
	case *syntax.Bool:
		return e.Value
	case *syntax.Number, *syntax.String:
		return true
	case *syntax.Unary:
		if e.Op == syntax.Not {
			return !assumedTruth(e.Operand, !jumpsOn)
		}
	case *syntax.Binary:
		if !isLogical(e) {
			break
		}
		if reachesRight(e) {
			return assumedTruth(e.Right, jumpsOn)
		}
		return e.Op == syntax.Or
	}
	return jumpsOn
}

package compile

import (
	"slices"

	"github.com/riffledb/riffle/internal/lua/syntax"
)

const (
	maxRegisters = 250
	// maxDepth bounds chains like a+b+c or a.b.c, which the parser reads in a
	// loop but which make a tree as deep as they are long.
	maxDepth = 50_000
)

// Compile returns the main function of a chunk, or a [*syntax.Error].
func Compile(source string) (main *Function, err error) {
	tree, err := syntax.Parse(source)
	if err != nil {
		return nil, err
	}
	defer syntax.Catch(&err)
	return compileFunction(tree, 0), nil
}

// generator emits one function. Locals take the lowest registers, in the order
// of their declaration; temporaries are stacked above them.
type generator struct {
	out       *Function
	tree      *syntax.Function
	constants map[any]int
	locals    []*syntax.Variable // By register; nil for the state of a for loop.
	free      int                // The lowest register not in use.
	loop      *loop
	line      int
	depth     int
}

func compileFunction(tree *syntax.Function, depth int) *Function {
	g := generator{
		out:       &Function{Params: len(tree.Params), IsVararg: tree.IsVararg},
		tree:      tree,
		constants: make(map[any]int),
		line:      max(tree.Line, 1),
		depth:     depth,
	}
	g.declare(tree.Params...)
	if tree.Arg != nil {
		op := PackArgs
		if tree.UsesVararg {
			op = LoadNil
		}
		g.emit(op, g.free, 1, 0)
		g.declare(tree.Arg)
	}
	g.statements(tree.Body)
	// The second keeps a program counter that has passed the first inside the code.
	g.emit(Return, 0, 0, 0)
	g.emit(Return, 0, 0, 0)
	return g.out
}

func (g *generator) closure(tree *syntax.Function, dst int) {
	child := compileFunction(tree, g.depth)
	for _, v := range tree.Upvalues {
		if r := g.register(v); r >= 0 {
			child.Captures = append(child.Captures, Capture{true, uint8(r)})
		} else {
			child.Captures = append(child.Captures, Capture{false, uint8(slices.Index(g.tree.Upvalues, v))})
		}
	}
	g.emit(Closure, dst, 0, len(g.out.Children))
	g.out.Children = append(g.out.Children, child)
}

func (g *generator) fail(message string) {
	panic(&syntax.Error{Line: g.line, Message: message})
}

func (g *generator) descend() {
	if g.depth++; g.depth > maxDepth {
		g.fail("chunk has too many syntax levels")
	}
}

func (g *generator) pc() int { return len(g.out.Code) }

// emit appends an instruction and returns its place.
func (g *generator) emit(op Op, a, b, c int) int { return g.emitFlagged(op, a, b, c, false) }

func (g *generator) emitFlagged(op Op, a, b, c int, flag bool) int {
	g.out.Code = append(g.out.Code, Instr{op, uint8(a), uint8(b), flag, int32(c)})
	g.out.Lines = append(g.out.Lines, int32(g.line))
	return g.pc() - 1
}

// land makes the given jumps go to the next instruction.
func (g *generator) land(jumps ...int) {
	for _, at := range jumps {
		g.out.Code[at].C = int32(g.pc() - at - 1)
	}
}

// offsetTo returns the jump by which the next instruction reaches target.
func (g *generator) offsetTo(target int) int { return target - g.pc() - 1 }

func (g *generator) move(dst, src int) {
	if dst != src {
		g.emit(Move, dst, src, 0)
	}
}

// constant returns the index of a number or string. As in Lua, 0 and -0 share
// one, so a function sees whichever it mentions first.
func (g *generator) constant(value any) int {
	i, ok := g.constants[value]
	if !ok {
		i = len(g.out.Constants)
		g.constants[value] = i
		g.out.Constants = append(g.out.Constants, value)
	}
	return i
}

// reserve takes n registers and returns the first.
func (g *generator) reserve(n int) int {
	g.free += n
	if g.free >= maxRegisters {
		g.fail("function or expression too complex")
	}
	g.out.Registers = max(g.out.Registers, g.free)
	return g.free - n
}

// declare gives the registers above the present locals to new ones.
func (g *generator) declare(variables ...*syntax.Variable) {
	g.free = len(g.locals)
	g.reserve(len(variables))
	g.locals = append(g.locals, variables...)
}

func (g *generator) register(v *syntax.Variable) int { return slices.Index(g.locals, v) }

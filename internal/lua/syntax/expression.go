package syntax

import (
	"math"

	"github.com/riffledb/riffle/internal/lua/number"
)

const unaryPrecedence = 7

// precedence says how tightly a binary operator binds; zero if t is not one.
func precedence(t Token) int {
	switch t {
	case Or:
		return 1
	case And:
		return 2
	case '<', '>', LessEqual, GreaterEqual, Equal, NotEqual:
		return 3
	case Concat:
		return 4
	case '+', '-':
		return 5
	case '*', '/', '%':
		return 6
	case '^':
		return 8
	}
	return 0
}

func (p *parser) expressions() []Expr {
	list := []Expr{p.expression()}
	for p.accept(',') {
		p.blameHere(list[len(list)-1])
		list = append(list, p.expression())
	}
	return list
}

func (p *parser) expression() Expr { return p.operators(1) }

// blameHere moves the line of a variable access to the token just read. Lua
// blames the place where it learns what the value is for.
func (p *parser) blameHere(e Expr) {
	switch e := e.(type) {
	case *Global:
		e.Line = p.lastLine
	case *Index:
		e.Line = p.lastLine
	}
}

// operators parses an expression whose operators have at least the given precedence.
func (p *parser) operators(lowest int) Expr {
	p.descend()
	var left Expr
	if op := p.token; op == Not || op == '-' || op == '#' {
		p.next()
		left = p.unary(op, p.operators(unaryPrecedence))
	} else {
		left = p.operand()
	}
	for precedence(p.token) >= lowest {
		op, level := p.token, precedence(p.token)
		if op != Concat && op != '^' {
			level++ // The others group to the left.
		}
		p.next()
		p.blameHere(left)
		left = p.binary(op, left, p.operators(level))
	}
	p.nesting--
	return left
}

func (p *parser) unary(op Token, operand Expr) Expr {
	if n, ok := numeral(operand); ok && op == '-' {
		return &Number{Value: -n}
	}
	return &Unary{Op: op, Operand: operand, Line: p.lastLine}
}

func (p *parser) binary(op Token, left, right Expr) Expr {
	x, leftKnown := numeral(left)
	y, rightKnown := numeral(right)
	if leftKnown && rightKnown {
		if n := fold(op, x, y); !math.IsNaN(n) {
			return &Number{Value: n}
		}
	}
	return &Binary{Op: op, Left: left, Right: right, Line: p.lastLine}
}

func numeral(e Expr) (float64, bool) {
	if n, ok := Unparen(e).(*Number); ok {
		return n.Value, true
	}
	return 0, false
}

// fold returns x op y, or NaN if that is left for run time.
func fold(op Token, x, y float64) float64 {
	switch {
	case op == '+':
		return x + y
	case op == '-':
		return x - y
	case op == '*':
		return x * y
	case op == '/' && y != 0:
		return x / y
	case op == '%':
		return number.Mod(x, y)
	case op == '^':
		return number.Pow(x, y)
	}
	return math.NaN()
}

// Unparen returns e without the parentheses around it.
func Unparen(e Expr) Expr {
	for {
		paren, ok := e.(*Paren)
		if !ok {
			return e
		}
		e = paren.Inner
	}
}

func (p *parser) operand() Expr {
	var e Expr
	switch p.token {
	case tokNumber:
		e = &Number{Value: p.number}
	case tokString:
		e = &String{Value: p.text}
	case tokNil:
		e = &Nil{}
	case tokTrue, tokFalse:
		e = &Bool{Value: p.token == tokTrue}
	case tokDots:
		if !p.scope.function.IsVararg {
			p.fail("cannot use '...' outside a vararg function")
		}
		p.scope.function.UsesVararg = true
		e = &Vararg{}
	case '{':
		return p.table()
	case tokFunction:
		p.next()
		return p.function(false, p.line)
	default:
		return p.suffixed()
	}
	p.next()
	return e
}

func (p *parser) primary() Expr {
	line := p.line
	if p.token == tokName {
		return p.resolve(p.name())
	}
	if !p.accept('(') {
		p.fail("unexpected symbol")
	}
	inner := p.expression()
	p.expectClosing(')', '(', line)
	p.blameHere(inner)
	return &Paren{Inner: inner}
}

func (p *parser) suffixed() Expr {
	e := p.primary()
	for {
		switch {
		case p.accept('.'):
			e = p.field(e)
		case p.accept('['):
			key := p.expression()
			p.expect(']')
			e = &Index{Object: e, Key: key, Line: p.lastLine}
		case p.accept(':'):
			e = p.call(e, p.name())
		case p.token == '(' || p.token == '{' || p.token == tokString:
			e = p.call(e, "")
		default:
			return e
		}
	}
}

func (p *parser) field(object Expr) Expr {
	key := &String{Value: p.name()}
	return &Index{Object: object, Key: key, Line: p.lastLine}
}

func (p *parser) call(callee Expr, method string) Expr {
	c := &Call{Callee: callee, Method: method, Line: p.line}
	switch p.token {
	case '{', tokString:
		c.Args = []Expr{p.operand()}
	case '(':
		if p.line != p.lastLine {
			p.fail("ambiguous syntax (function call x new statement)")
		}
		p.next()
		if p.accept(')') {
			break
		}
		c.Args = p.expressions()
		p.expectClosing(')', '(', c.Line)
		p.blameHere(c.Args[len(c.Args)-1])
	default:
		p.fail("function arguments expected")
	}
	return c
}

func (p *parser) table() Expr {
	line := p.line
	t := &Table{}
	p.expect('{')
	for p.token != '}' {
		t.Fields = append(t.Fields, p.tableField())
		if !p.accept(',') && !p.accept(';') {
			break
		}
	}
	p.expectClosing('}', '{', line)
	if n := len(t.Fields); n > 0 && t.Fields[n-1].Key == nil {
		p.blameHere(t.Fields[n-1].Value)
	}
	return t
}

func (p *parser) tableField() Field {
	var key Expr
	switch {
	case p.accept('['):
		key = p.expression()
		p.expect(']')
		p.expect('=')
	case p.token == tokName && p.following() == '=':
		key = &String{Value: p.name()}
		p.next()
	}
	value := p.expression()
	return Field{key, value, p.lastLine}
}

// following returns the token after the current one.
func (p *parser) following() Token {
	ahead := p.lexer
	ahead.next()
	return ahead.token
}

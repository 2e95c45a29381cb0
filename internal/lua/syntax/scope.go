package syntax

import (
	"fmt"
	"slices"
	"strings"
)

const (
	maxLocals   = 200
	maxUpvalues = 60
)

// scope is what the parser knows of a function it has not finished.
type scope struct {
	outer    *scope
	function *Function
	visible  []*Variable
	loops    int
}

// newVariable makes a local that stays out of sight until it is declared.
// The pending ones before it count toward the limit.
func (p *parser) newVariable(name string, pending int) *Variable {
	if len(p.scope.visible)+pending >= maxLocals {
		p.failLimit(p.scope.function, maxLocals, "local variables")
	}
	return &Variable{Name: name, owner: p.scope.function}
}

func (p *parser) declare(variables ...*Variable) {
	p.scope.visible = append(p.scope.visible, variables...)
}

// openBlock returns the function that ends the scope of the locals declared from now on.
func (p *parser) openBlock() (closeBlock func()) {
	s, n := p.scope, len(p.scope.visible)
	return func() { s.visible = s.visible[:n] }
}

func (p *parser) resolve(name string) Expr {
	v := p.scope.lookup(name)
	if v == nil {
		return &Global{Name: name, Line: p.lastLine}
	}
	v.used = true
	if v.owner == p.scope.function {
		return &Local{Variable: v}
	}
	v.Captured = true
	for s := p.scope; s.function != v.owner && !slices.Contains(s.function.Upvalues, v); s = s.outer {
		if len(s.function.Upvalues) == maxUpvalues {
			p.failLimit(s.function, maxUpvalues, "upvalues")
		}
		s.function.Upvalues = append(s.function.Upvalues, v)
	}
	return &Upvalue{Name: name, Index: slices.Index(p.scope.function.Upvalues, v)}
}

func (s *scope) lookup(name string) *Variable {
	for ; s != nil; s = s.outer {
		for _, v := range slices.Backward(s.visible) {
			if v.Name == name {
				return v
			}
		}
	}
	return nil
}

func (p *parser) failLimit(f *Function, limit int, what string) {
	who := "main function"
	if f.Line > 0 {
		who = fmt.Sprintf("function at line %d", f.Line)
	}
	panic(&Error{p.line, fmt.Sprintf("%s has more than %d %s", who, limit, what)})
}

// name reads an identifier, copied so that the tree does not pin the source.
func (p *parser) name() string {
	text := p.text
	p.expect(tokName)
	return strings.Clone(text)
}

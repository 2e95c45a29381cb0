package syntax

import "fmt"

// maxNesting bounds blocks and expressions within each other.
const maxNesting = 200

type parser struct {
	lexer
	scope   *scope
	nesting int
}

// Parse returns the main function of a chunk, or an [*Error].
func Parse(source string) (main *Function, err error) {
	defer Catch(&err)
	f := &Function{IsVararg: true}
	p := parser{lexer: lexer{src: source, line: 1}, scope: &scope{function: f}}
	p.next()
	f.Body = p.statements()
	p.expect(tokEOF)
	return f, nil
}

func (p *parser) accept(t Token) bool {
	if p.token != t {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(t Token) {
	if !p.accept(t) {
		p.fail(fmt.Sprintf("'%s' expected", t))
	}
}

func (p *parser) expectClosing(closer, opener Token, openedAt int) {
	if p.token != closer && openedAt != p.line {
		p.fail(fmt.Sprintf("'%s' expected (to close '%s' at line %d)", closer, opener, openedAt))
	}
	p.expect(closer)
}

func (p *parser) descend() {
	if p.nesting++; p.nesting > maxNesting {
		panic(&Error{p.line, "chunk has too many syntax levels"})
	}
}

func (p *parser) atBlockEnd() bool {
	switch p.token {
	case tokElse, tokElseif, tokEnd, tokUntil, tokEOF:
		return true
	}
	return false
}

func (p *parser) statements() []Stmt {
	p.descend()
	var list []Stmt
	for last := false; !last && !p.atBlockEnd(); p.accept(';') {
		last = p.token == tokReturn || p.token == tokBreak
		list = append(list, p.statement())
	}
	p.nesting--
	return list
}

func (p *parser) block() []Stmt {
	defer p.openBlock()()
	return p.statements()
}

// loopBody parses "do ... end" with the loop's own variables in sight.
func (p *parser) loopBody(opener Token, line int, variables ...*Variable) []Stmt {
	defer p.openBlock()()
	p.declare(variables...)
	p.expect(tokDo)
	p.scope.loops++
	body := p.statements()
	p.scope.loops--
	p.expectClosing(tokEnd, opener, line)
	return body
}

func (p *parser) statement() Stmt {
	line := p.line
	switch {
	case p.accept(tokIf):
		return p.ifStatement(line)
	case p.accept(tokWhile):
		condition := p.expression()
		return &While{Branch: Branch{condition, p.loopBody(tokWhile, line)}, Line: line}
	case p.accept(tokDo):
		s := &Do{Body: p.block()}
		p.expectClosing(tokEnd, tokDo, line)
		return s
	case p.accept(tokFor):
		return p.forStatement(line)
	case p.accept(tokRepeat):
		return p.repeatStatement(line)
	case p.accept(tokFunction):
		return p.functionStatement(line)
	case p.accept(tokLocal):
		return p.localStatement()
	case p.accept(tokReturn):
		if p.atBlockEnd() || p.token == ';' {
			return &Return{}
		}
		return &Return{Values: p.expressions()}
	case p.accept(tokBreak):
		if p.scope.loops == 0 {
			p.fail("no loop to break")
		}
		return &Break{}
	}
	return p.callOrAssignment()
}

func (p *parser) ifStatement(line int) Stmt {
	s := &If{}
	for more := true; more; more = p.accept(tokElseif) {
		condition := p.expression()
		p.expect(tokThen)
		s.Branches = append(s.Branches, Branch{condition, p.block()})
	}
	if p.accept(tokElse) {
		s.Else = p.block()
	}
	p.expectClosing(tokEnd, tokIf, line)
	return s
}

func (p *parser) repeatStatement(line int) Stmt {
	defer p.openBlock()() // The condition sees the locals of the body.
	p.scope.loops++
	body := p.statements()
	p.scope.loops--
	p.expectClosing(tokUntil, tokRepeat, line)
	return &Repeat{Branch: Branch{p.expression(), body}, Line: line}
}

func (p *parser) forStatement(line int) Stmt {
	// Three nameless locals hold the loop's state and count toward the limit.
	defer p.openBlock()()
	name := p.name()
	for range 3 {
		p.declare(p.newVariable("", 0))
	}
	first := p.newVariable(name, 0)
	if p.accept('=') {
		s := &NumericFor{Variable: first, Start: p.expression(), Step: &Number{Value: 1}}
		p.expect(',')
		s.Limit = p.expression()
		if p.accept(',') {
			s.Step = p.expression()
		}
		s.Line = p.line
		s.Body = p.loopBody(tokFor, line, first)
		return s
	}
	if p.token != ',' && p.token != tokIn {
		p.fail("'=' or 'in' expected")
	}
	s := &GenericFor{Variables: p.moreVariables(first)}
	p.expect(tokIn)
	s.Line = p.line
	s.Values = p.expressions()
	s.Body = p.loopBody(tokFor, line, s.Variables...)
	return s
}

func (p *parser) moreVariables(first *Variable) []*Variable {
	list := []*Variable{first}
	for p.accept(',') {
		list = append(list, p.newVariable(p.name(), len(list)))
	}
	return list
}

func (p *parser) functionStatement(line int) Stmt {
	target := p.resolve(p.name())
	isMethod := false
	for !isMethod && (p.token == '.' || p.token == ':') {
		isMethod = p.token == ':'
		p.next()
		target = p.field(target)
	}
	return &Assign{Targets: []Expr{target}, Values: []Expr{p.function(isMethod, line)}, Line: line}
}

func (p *parser) localStatement() Stmt {
	if p.accept(tokFunction) {
		v := p.newVariable(p.name(), 0)
		p.declare(v)
		return &DeclareFunction{Variable: v, Function: p.function(false, p.line)}
	}
	s := &Declare{Variables: p.moreVariables(p.newVariable(p.name(), 0))}
	if p.accept('=') {
		s.Values = p.expressions()
	}
	p.declare(s.Variables...)
	return s
}

func (p *parser) callOrAssignment() Stmt {
	target := p.suffixed()
	if call, ok := target.(*Call); ok {
		return &CallStmt{Call: call}
	}
	s := &Assign{}
	for {
		switch target.(type) {
		case *Local, *Upvalue, *Global, *Index:
		default:
			p.fail("syntax error")
		}
		s.Targets = append(s.Targets, target)
		if !p.accept(',') {
			break
		}
		target = p.suffixed()
		if limit := maxNesting - p.nesting; len(s.Targets) > limit {
			p.failLimit(p.scope.function, limit, "variables in assignment")
		}
	}
	p.expect('=')
	s.Values = p.expressions()
	s.Line = p.lastLine
	return s
}

// function parses a parameter list and a body.
func (p *parser) function(isMethod bool, line int) *Function {
	f := &Function{Line: line}
	p.scope = &scope{outer: p.scope, function: f}
	p.expect('(')
	if isMethod {
		f.Params = append(f.Params, p.newVariable("self", 0))
	}
	for more := p.token != ')'; more; more = !f.IsVararg && p.accept(',') {
		switch {
		case p.token == tokName:
			f.Params = append(f.Params, p.newVariable(p.name(), len(f.Params)))
		case p.accept(tokDots):
			f.IsVararg = true
			f.Arg = p.newVariable("arg", len(f.Params))
		default:
			p.fail("<name> or '...' expected")
		}
	}
	p.declare(f.Params...)
	if f.IsVararg {
		p.declare(f.Arg)
	}
	p.expect(')')
	f.Body = p.statements()
	p.expectClosing(tokEnd, tokFunction, line)
	if f.IsVararg && !f.Arg.used {
		f.Arg = nil
	}
	p.scope = p.scope.outer
	return f
}

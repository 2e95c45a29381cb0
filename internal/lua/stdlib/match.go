package stdlib

import (
	"strings"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/pattern"
)

// search is a matcher whose errors and captures go to a script.
type search struct {
	pattern.Matcher
	vm       *lua.VM
	anchored bool
}

// prepare sets the subject and the pattern, which in Lua 5.1 ends at a NUL.
func (s *search) prepare(vm *lua.VM, subject, text string) {
	s.vm, s.Meter, s.Subject = vm, vm, subject
	s.Pattern = lua.CString(text)
	vm.Spend(len(text) / 64)
}

func (s *search) allowAnchor() { s.Pattern, s.anchored = strings.CutPrefix(s.Pattern, "^") }

func (s *search) find(from int) bool {
	found, err := s.Find(from, s.anchored)
	if err != nil {
		s.vm.Errorf("%v", err)
	}
	return found
}

// after returns where the search goes on after the last match.
func (s *search) after() int { return max(s.End, s.Start+1) }

// view returns a capture that still shares the subject's bytes.
func (s *search) view(i int) lua.Value {
	text, position, err := s.Capture(i)
	if err != nil {
		s.vm.Errorf("%v", err)
	}
	if position > 0 {
		return lua.Int(position)
	}
	return lua.String(text)
}

func (s *search) capture(i int) lua.Value {
	v := s.view(i)
	if text, ok := v.AsString(); ok {
		return s.vm.NewString(text)
	}
	return v
}

// pushCaptures pushes the captures, and at least the given number of them.
func (s *search) pushCaptures(least int) lua.Value {
	for i := range max(s.Captures(), least) {
		s.vm.Push(s.capture(i))
	}
	return lua.Pushed
}

func searchArgs(c lua.Call) (subject, text string, from int) {
	subject, text = c.String(1), c.String(2)
	from = fromStart(c.OptionalInt(3, 1), subject) - 1
	return subject, text, min(max(from, 0), len(subject))
}

func find(c lua.Call) lua.Value {
	subject, text, from := searchArgs(c)
	if c.Arg(4).Truth() || pattern.IsLiteral(text) {
		i := strings.Index(subject[from:], text)
		if i < 0 {
			c.Spend((len(subject) - from) / 16)
			return lua.Nil
		}
		c.Spend((i + len(text)) / 16)
		return c.Return(lua.Int(from+i+1), lua.Int(from+i+len(text)))
	}
	var s search
	s.prepare(c.VM, subject, text)
	s.allowAnchor()
	if !s.find(from) {
		return lua.Nil
	}
	c.Return(lua.Int(s.Start+1), lua.Int(s.End))
	return s.pushCaptures(0)
}

func match(c lua.Call) lua.Value {
	subject, text, from := searchArgs(c)
	var s search
	s.prepare(c.VM, subject, text)
	s.allowAnchor()
	if !s.find(from) {
		return lua.Nil
	}
	return s.pushCaptures(1)
}

func gmatch(c lua.Call) lua.Value {
	return c.NewFunction(nextMatch, lua.String(c.String(1)), lua.String(c.String(2)), lua.Int(0))
}

func nextMatch(c lua.Call) lua.Value {
	state := c.Bound()
	subject, _ := state[0].AsString()
	text, _ := state[1].AsString()
	from, _ := state[2].AsNumber()
	var s search
	s.prepare(c.VM, subject, text)
	if !s.find(int(from)) {
		return lua.Pushed
	}
	state[2] = lua.Int(s.after())
	return s.pushCaptures(1)
}

func gsub(c lua.Call) lua.Value {
	var s search
	s.prepare(c.VM, c.String(1), c.String(2))
	s.allowAnchor()
	limit := c.OptionalInt32(4, len(s.Subject)+1)
	if s.anchored {
		limit = min(limit, 1)
	}
	replacement, isText := c.ToString(c.Arg(3))
	if kind := replacement.Kind(); !isText && kind != lua.KindFunction && kind != lua.KindTable {
		c.ArgError(3, "string/function/table expected")
	}
	b := c.NewBuilder()
	count, copied := 0, 0
	for from := 0; count < limit && s.find(from); from = s.after() {
		b.Add(s.Subject[copied:s.Start])
		if template, ok := replacement.AsString(); ok {
			s.expand(b, template)
		} else {
			s.substitute(c, b, replacement)
		}
		count, copied = count+1, s.End
	}
	b.Add(s.Subject[copied:])
	return c.Return(b.Finish(), lua.Int(count))
}

// expand appends a template with the captures that it names filled in.
func (s *search) expand(b lua.Builder, template string) {
	s.vm.Spend(1 + len(template)/4)
	for {
		literal, rest, found := strings.Cut(template, "%")
		b.Add(literal)
		switch {
		case !found:
			return
		case rest == "":
			b.AddByte(0) // Lua takes the end of its C string for the escaped byte.
			return
		case rest[0] == '0':
			b.Add(s.Subject[s.Start:s.End])
		case rest[0]-'0' <= 9:
			b.AddValue(s.view(int(rest[0] - '1')))
		default:
			b.AddByte(rest[0])
		}
		template = rest[1:]
	}
}

// substitute appends what a function or a table gives for the match.
func (s *search) substitute(c lua.Call, b lua.Builder, source lua.Value) {
	c.Spend(1)
	var v lua.Value
	if source.Kind() == lua.KindTable {
		v = c.Index(source, s.capture(0))
	} else {
		s.pushCaptures(1)
		v = c.Call(source, c.Results()...)
		for range c.Results() {
			c.Pop()
		}
	}
	if !v.Truth() {
		b.Add(s.Subject[s.Start:s.End])
	} else if !b.AddValue(v) {
		c.Errorf("invalid replacement value (a %s)", v.Kind())
	}
}

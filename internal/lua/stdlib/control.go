package stdlib

import "github.com/riffledb/riffle/internal/lua"

func assert(c lua.Call) lua.Value {
	if !c.Any(1).Truth() {
		c.Errorf("%s", lua.CString(c.OptionalString(2, "assertion failed!")))
	}
	return c.Return(c.Args...)
}

func raise(c lua.Call) lua.Value { return raiseAt(c, c.Arg(1), c.OptionalInt32(2, 1)) }

// raiseAt puts a position before a message, and raises any other value as it is.
func raiseAt(c lua.Call, v lua.Value, level int) lua.Value {
	if message, ok := c.ToString(v); ok && level > 0 {
		text, _ := message.AsString()
		v = c.Message(level, text)
	}
	return c.Throw(v)
}

// pcall is Redis's: a table with a message in its err field is caught as that
// message, and any other table comes with its err field as a third result.
func pcall(c lua.Call) lua.Value {
	c.Push(lua.True)
	callee, args := lua.True, c.Args // Given nothing, Redis calls its own first result.
	if len(args) > 0 {
		callee, args = args[0], args[1:]
	}
	failure := c.Try(callee, args...)
	if failure == nil {
		return lua.Pushed
	}
	c.Pop()
	if failure.Value.Kind() != lua.KindTable {
		return c.Return(lua.False, failure.Value)
	}
	text := c.Index(failure.Value, lua.String("err"))
	if text.Kind() == lua.KindString || text.Kind() == lua.KindNumber {
		return c.Return(lua.False, text)
	}
	return c.Return(lua.False, failure.Value, text)
}

// maxHandlerFailures bounds how often a handler is called for its own errors.
const maxHandlerFailures = 200

// xpcall calls the handler after the stack has unwound. With no debug library,
// a script has little means to tell.
func xpcall(c lua.Call) lua.Value {
	handler := c.Any(2)
	c.Push(lua.True)
	failure := c.Try(c.Arg(1))
	if failure == nil {
		return lua.Pushed
	}
	c.Results()[0] = lua.False
	for i := 0; i < maxHandlerFailures && handler.Kind() == lua.KindFunction; i++ {
		if failure = c.Try(handler, failure.Value); failure == nil {
			for c.Push(lua.Nil); len(c.Results()) > 2; {
				c.Pop()
			}
			return lua.Pushed
		}
	}
	return c.Return(lua.String("error in error handling"))
}

func loadString(c lua.Call) lua.Value {
	source := c.String(1)
	return compile(c, c.OptionalString(2, source), source)
}

func load(c lua.Call) lua.Value {
	name, reader := c.OptionalString(2, "=(load)"), c.Function(1)
	failure := c.Try(c.NewFunction(readAll), reader.Value())
	if failure != nil {
		return c.Return(lua.Nil, failure.Value)
	}
	source, _ := c.Pop().AsString()
	return compile(c, name, source)
}

// readAll joins what a function returns, until that is nil or empty.
func readAll(c lua.Call) lua.Value {
	b := c.NewBuilder()
	for {
		c.Spend(1)
		piece, before := c.Call(c.Arg(1)), b.Len()
		if !b.AddValue(piece) && !piece.IsNil() {
			c.Raise(c.Message(2, "reader function must return a string"))
		}
		if b.Len() == before {
			return b.Finish()
		}
	}
}

// bytesToCompile is about the most that compiling allocates for a byte of source.
const bytesToCompile = 100

func compile(c lua.Call, name, source string) lua.Value {
	c.Charge(len(name) + (len(source)+8)*bytesToCompile)
	program, err := lua.Compile(name, source)
	if err != nil {
		return c.Return(lua.Nil, c.NewString(err.Error()))
	}
	return c.Instantiate(program)
}

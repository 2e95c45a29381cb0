package stdlib

import "github.com/riffledb/riffle/internal/lua"

var coroutineLibrary = lua.Library{
	"create":  createCoroutine,
	"resume":  resume,
	"running": runningCoroutine,
	"status":  func(c lua.Call) lua.Value { return lua.String(string(c.Status(coroutineArg(c)))) },
	"wrap":    func(c lua.Call) lua.Value { return c.NewFunction(resumeWrapped, createCoroutine(c)) },
	"yield":   func(c lua.Call) lua.Value { return c.Yield() },
}

func coroutineArg(c lua.Call) *lua.Coroutine {
	co := c.Arg(1).AsCoroutine()
	if co == nil {
		c.ArgError(1, "coroutine expected")
	}
	return co
}

func createCoroutine(c lua.Call) lua.Value {
	body := c.Arg(1).AsFunction()
	if body == nil || body.IsGo() {
		c.ArgError(1, "Lua function expected")
	}
	return c.NewCoroutine(body).Value()
}

func runningCoroutine(c lua.Call) lua.Value {
	if co := c.Running(); co != nil {
		return co.Value()
	}
	return lua.Nil
}

func resume(c lua.Call) lua.Value {
	c.Push(lua.True)
	if failure := c.Resume(coroutineArg(c), c.Args[1:]); failure != nil {
		c.Pop()
		return c.Return(lua.False, failure.Value)
	}
	return lua.Pushed
}

func resumeWrapped(c lua.Call) lua.Value {
	if failure := c.Resume(c.Bound()[0].AsCoroutine(), c.Args); failure != nil {
		return raiseAt(c, failure.Value, 1)
	}
	return lua.Pushed
}

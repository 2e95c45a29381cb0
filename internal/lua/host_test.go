package lua_test

import (
	"errors"
	"fmt"
	"runtime"
	"testing"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/luatest"
)

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestKeysAndArgv(t *testing.T) {
	m := luatest.New(lua.Options{}, nil)
	program := luatest.Compile(t, "KEYS[3] = 'x' return #KEYS .. KEYS[2] .. #ARGV .. (ARGV[1] or '-')")
	expect(t, m.Finish(m.Run(program, m.Globals, luatest.Bytes("a", "b"), luatest.Bytes("c"))), "3b1c")
	expect(t, m.Finish(m.Run(program, m.Globals, luatest.Bytes("", "d"), nil)), "3d0-")
}

func TestErrorCarriesValueAndPosition(t *testing.T) {
	m := luatest.New(lua.Options{}, lua.Library{"fail": func(c lua.Call) lua.Value {
		failure := c.NewTable(0, 1)
		c.SetField(failure, "err", c.Arg(1))
		return c.Raise(failure.Value())
	}})
	expect(t, m.Eval(t, "return select(2, pcall(host.fail, 'WRONGTYPE caught'))"), "WRONGTYPE caught")

	_, err := m.Run(luatest.Compile(t, "local function f()\nhost.fail('E raised')\nend\nf()"), m.Globals, nil, nil)
	defer m.Release()
	failure, ok := errors.AsType[*lua.Error](err)
	if !ok {
		t.Fatalf("got %v, want a script error", err)
	}
	text, _ := failure.Value.AsTable().Field("err").AsString()
	expect(t, fmt.Sprintf("%s at %s:%d", text, failure.Source, failure.Line), "E raised at @user_script:2")
}

func TestNothingLeaksIntoTheNextCall(t *testing.T) {
	const probe = "return cjson.encode({math.pi, cjson.decode('[]')}) .. math.random(1e9)"
	m := luatest.New(lua.Options{}, nil)
	expect(t, m.Eval(t, `cjson.encode_number_precision(2) cjson.decode_array_with_array_mt(true)
		math.randomseed(1) math.random() error('stop', 0)`), "error: stop")
	expect(t, m.Eval(t, probe), luatest.New(lua.Options{}, nil).Eval(t, probe))
}

func TestCoroutinesNeedNoGoroutines(t *testing.T) {
	m := luatest.New(lua.Options{}, lua.Library{
		"goroutines": func(lua.Call) lua.Value { return lua.Int(runtime.NumGoroutine()) },
	})
	expect(t, m.Eval(t, `local before = host.goroutines()
		for i = 1, 100 do coroutine.wrap(function() coroutine.yield() end)() end
		return host.goroutines() <= before`), "true")
}

func TestDumpsTellFunctionsApartButDoNotLoad(t *testing.T) {
	m := luatest.New(lua.Options{}, nil)
	expect(t, m.Eval(t, `local function dump(body) return string.dump(loadstring(body)) end
		local seen = {}
		for _, body in ipairs{"return 1.5", "return 2.5", "return '1.5'", "return ...", "return function() return 1.5 end"} do
			local chunk = dump(body)
			if seen[chunk] or chunk ~= dump(body) or loadstring(chunk) then return body end
			seen[chunk] = true
		end
		return true`), "true")
	expect(t, m.Eval(t, "return string.dump(type)"), "error: user_script:1: unable to dump given function")
}

// loadLibrary runs a body that hands one closure to keep(), its only global.
func loadLibrary(t *testing.T, m luatest.Machine, body string) (kept *lua.Function) {
	t.Helper()
	globals := m.NewLibrary(lua.Library{"keep": func(c lua.Call) lua.Value {
		kept = c.Function(1)
		return lua.Pushed
	}})
	m.SealGlobals(globals)
	expect(t, m.Finish(lua.Nil, m.Load(luatest.Compile(t, body), globals)), "nil")
	return kept
}

func TestLastingClosuresKeepWhatTheyStore(t *testing.T) {
	for name, body := range map[string]string{
		"upvalue":   `local seen = '' keep(function(_, argv) seen = seen .. argv[1] return seen end)`,
		"table":     `local seen = {} keep(function(_, argv) seen[#seen + 1] = argv[1] return table.concat(seen) end)`,
		"new table": `local seen keep(function(_, argv) seen = seen or {} table.insert(seen, argv) local s = '' for _, a in ipairs(seen) do s = s .. a[1] end return s end)`,
		"coroutine": `local f keep(function(_, argv)
			f = f or coroutine.wrap(function(s) while true do s = s .. coroutine.yield(s) end end) return f(argv[1]) end)`,
	} {
		t.Run(name, func(t *testing.T) {
			m := luatest.New(lua.Options{}, nil)
			f, want := loadLibrary(t, m, body), ""
			for _, word := range []string{"one", "two", "six"} {
				argv := luatest.Bytes(word)
				want += word
				expect(t, m.Finish(m.Invoke(f, m.Globals, nil, argv)), want)
				clear(argv[0])
				expect(t, m.Eval(t, "local t = {} for i = 1, 99 do t[i] = {'junk' .. i} end return #t"), "99")
			}
		})
	}
}

func TestLastingClosureSeesTheGlobalsOfEachCall(t *testing.T) {
	m := luatest.New(lua.Options{}, nil)
	f := loadLibrary(t, m, "keep(function(keys) return type(keys) .. tostring(pcall(function() return keep end)) end)")
	expect(t, m.Finish(m.Invoke(f, m.Globals, nil, nil)), "tablefalse")
}

func TestLastingDataCountsTowardTheLimit(t *testing.T) {
	m := luatest.New(lua.Options{MaxMemory: 1 << 20}, nil)
	f := loadLibrary(t, m, "local all = {} keep(function() all[#all + 1] = ('x'):rep(1000) end)")
	for range 2000 {
		if got := m.Finish(m.Invoke(f, m.Globals, nil, nil)); got != "nil" {
			expect(t, got, "error: not enough memory: a script may use 1048576 bytes")
			return
		}
		expect(t, m.Eval(t, "return 1"), "1")
	}
	t.Error("a library grew to twice the limit")
}

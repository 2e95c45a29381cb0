package lua_test

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/luatest"
)

func TestMemoryLimit(t *testing.T) {
	m := luatest.New(lua.Options{MaxMemory: 2 << 20}, nil)
	for _, source := range []string{
		"return ('x'):rep(1e8)",
		"return ('xxxx'):rep(2^30)",
		"local s = 'x' while true do s = s .. s end",
		"local t = {} for i = 1, 1e9 do t[i] = i end",
		"local t = {} for i = 1, 1e9 do t['k' .. i] = true end",
		"local t while true do t = {t} end",
		"local f while true do local g = f f = function() return g end end",
		"local t = {} for i = 1, 1e9 do t[i] = coroutine.create(function() end) end",
		"local t = {} for i = 1, 1e9 do t[i] = loadstring('return 1') end",
		"local t = {} for i = 1, 1e9 do t[i] = cjson.new() end",
		"local t = {} for i = 1, 1e9 do t[i] = ('x'):rep(1e4):gmatch('x') end",
		"local function f(...) return 1 + f(1, ...) end f()",
		"local s = ('x'):rep(1e4) return s:gsub('.', s)",
		"local s, t = ('x'):rep(1e4), {} for i = 1, 1e4 do t[i] = s end return table.concat(t)",
		"local t = {} for i = 1, 60 do t = {t, t} end return cjson.encode(t)",
		"local t = {} for i = 1, 15 do t = {t, t, t, t, t} end return cmsgpack.pack(t)",
		"return cjson.decode('[' .. ('{},'):rep(1e5) .. '1]')",
		"return cmsgpack.unpack('\\221\\0\\1\\0\\0' .. ('\\144'):rep(65536))",
	} {
		if got := m.Eval(t, source); !strings.Contains(got, "not enough memory") {
			t.Errorf("%s: got %.80q, want a memory error", source, got)
		}
	}
	expect(t, m.Eval(t, `pcall(function() local t while true do t = {t} end end)
		return #('x'):rep(1e6)`), "1000000")
	expect(t, m.Eval(t, `local s, t = ('x'):rep(1e6), {} for i = 1, 100 do t[i] = s end
		for i = 1, 20 do local garbage = ('y'):rep(1e5) end return #t`), "100")
}

func TestLongScriptHasItsGarbageCollected(t *testing.T) {
	m := luatest.New(lua.Options{MaxMemory: 2 << 20}, lua.Library{"heap": func(lua.Call) lua.Value {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return lua.Number(float64(stats.HeapAlloc))
	}})
	expect(t, m.Eval(t, `local before = host.heap()
		for i = 1, 1e5 do local t = {('x'):rep(1000), function() return i end} end
		local grown = host.heap() - before return grown < 5e6 or grown`), "true")
}

func TestNestingLimits(t *testing.T) {
	m := luatest.New(lua.Options{}, nil)
	for source, want := range map[string]string{
		"return ('a'):rep(2e4):find(('a?'):rep(2e4))":                       "pattern too complex",
		"assert(loadstring('return x' .. ('.a'):rep(1e5)))":                 "too many syntax levels",
		"assert(loadstring('if x' .. (' and x'):rep(1e5) .. ' then end'))":  "too many syntax levels",
		"assert(loadstring('f(' .. ('1,'):rep(300) .. '1)'))":               "function or expression too complex",
		"cjson.decode_max_depth(1e9) cjson.decode(('['):rep(1e6))":          "too many nested data structures (4001)",
		"cjson.encode_max_depth(1e9) local t = {} t[1] = t cjson.encode(t)": "excessive nesting (4001)",
		"cmsgpack.unpack(('\\129'):rep(1e6))":                               "stack overflow",
	} {
		if got := m.Eval(t, source); !strings.Contains(got, want) {
			t.Errorf("%s: got %.120q, want %q", source, got, want)
		}
	}
}

func TestHookEndsAnyScript(t *testing.T) {
	killed, armed := errors.New("killed"), false
	m := luatest.New(lua.Options{Hook: func() error {
		if armed {
			return killed
		}
		return nil
	}}, lua.Library{"arm": func(lua.Call) lua.Value {
		armed = true
		return lua.Pushed
	}})
	const setup = "local big, text = {}, ('a'):rep(1e5) for i = 1, 2e4 do big[i] = -i end local json = cjson.encode(big) host.arm() "
	for _, source := range []string{
		"while true do end",
		"repeat until false",
		"for i = 1, 2, 0 do end for i = 2, 1, 0 do end",
		"for _ in math.random, 1, 1 do end",
		"for _ in ipairs(big) do end",
		"for _ in pairs(big) do end",
		"local function f() return f() end f()",
		"local function f(n) if n > 0 then f(n - 1) f(n - 1) end end f(99)",
		"while true do pcall(function() while true do end end) end",
		"xpcall(function() while true do end end, function() while true do end end)",
		"coroutine.resume(coroutine.create(function() pcall(function() while true do end end) end))",
		"text:find(('a*'):rep(20) .. 'b')",
		"text:find('.-.-.-.-b')",
		"text:find('%bab')",
		"text:gsub('', '')",
		"table.sort(big)",
		"table.concat(big)",
		"table.insert({}, -2e9, 1)",
		"cjson.encode(big)",
		"cjson.decode(json)",
		"cmsgpack.pack(big)",
		"load(math.random)",
	} {
		armed = false
		if got := m.Eval(t, setup+source); got != "error: killed" {
			t.Errorf("%s: got %.80q", source, got)
		}
		expect(t, m.Eval(t, "return coroutine.running() == nil"), "true")
	}
}

package lua_test

import (
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/luatest"
	"github.com/riffledb/riffle/internal/redistest"
)

type workload struct{ name, source string }

const document = `{"id":1234,"name":"Ada Lovelace","visits":17,"active":true,"tags":["a","b","c"],"plan":{"tier":"pro","seats":5}}`

// shortScripts call a host that answers at once, so they time the VM alone.
var shortScripts = []workload{
	{"Empty", `return 1`},
	{"RateLimiter", `local n = host.incr('INCR', KEYS[1])
		if n == 1 then host.incr('PEXPIRE', KEYS[1], ARGV[1]) end
		if n > tonumber(ARGV[2]) then return 0 end
		return 1`},
	{"FiftyGets", `local out = {} for i = 1, 50 do out[i] = host.get('GET', 'prefix:' .. i) end return out`},
	{"JSON", `local doc = cjson.decode(host.document('GET', KEYS[1]))
		doc.visits = doc.visits + 1
		host.incr('SET', KEYS[1], cjson.encode(doc))
		return doc.visits`},
	// Libraries such as BullMQ put all their helpers before each script.
	{"Helpers", `local call, last = host.incr, type ` +
		strings.Repeat(`local last = function(key) return call('INCR', key) or last(key) end `, 40) + `return last(KEYS[1])`},
}

var fakeHost = lua.Library{
	"incr":     func(c lua.Call) lua.Value { return lua.Int(min(len(c.String(2)), 1)) },
	"get":      func(c lua.Call) lua.Value { return c.NewString("a stored value") },
	"document": func(c lua.Call) lua.Value { return c.NewString(document) },
}

// longScripts run for milliseconds, so that Redis can be timed over a socket.
var longScripts = []workload{
	{"Arithmetic", `local x = 0 for i = 1, 1e6 do x = (x + i * 2 - 1) % 1000003 if x > 5e5 then x = x / 2 end end return x`},
	{"TableLoop", `local t, s = {}, 0 for i = 1, 1000 do t[i] = i end
		for _ = 1, 500 do for i = 1, #t do s = s + t[i] * 2 t[i] = s % 7 end end return s`},
	{"Calls", `local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end return fib(26)`},
	{"Methods", `local C = {} C.__index = C function C:add(n) self.total = self.total + math.floor(n) end
		local o = setmetatable({total = 0}, C) for i = 1, 2e5 do o:add(i) end return o.total`},
	{"Closures", `local s = 0 for i = 1, 1e5 do local f = function() return i end s = s + f() end return s`},
	{"SmallTables", `local s = 0 for i = 1, 1e5 do local p = {x = i, y = 2, i} s = s + p.x + p[1] end return s`},
	{"BigArray", `local t = {} for i = 1, 5e5 do t[#t + 1] = i end local s = 0 for _, v in ipairs(t) do s = s + v end return s`},
	{"BigHash", `local t = {} for i = 1, 5e4 do t['key:' .. i] = i end local s = 0 for k in pairs(t) do s = s + t[k] end return s`},
	{"StringKeys", `local keys, t = {}, {} for i = 1, 100 do keys[i] = 'user:session:' .. i t[keys[i]] = 0 end
		for _ = 1, 2000 do for i = 1, 100 do local k = keys[i] t[k] = t[k] + 1 end end`},
	{"Pairs", `local t, s = {}, 0 for i = 1, 100 do t['k' .. i] = i end for _ = 1, 3000 do for _, v in pairs(t) do s = s + v end end return s`},
	{"Insert", `local t = {} for i = 1, 1e5 do table.insert(t, i) end for _ = 1, 1e5 do table.remove(t) end`},
	{"Sort", `local t = {} for i = 1, 3e4 do t[i] = i * 7919 % 10007 end table.sort(t)`},
	{"SortBy", `local t = {} for i = 1, 2e4 do t[i] = i * 7919 % 10007 end table.sort(t, function(a, b) return a > b end)`},
	{"Append", `local s = '' for i = 1, 3000 do s = s .. 'item' .. i end return #s`},
	{"Concat", `local t = {} for i = 1, 5e4 do t[i] = 'item' .. i end return #table.concat(t, ',')`},
	{"Format", `for i = 1, 3e4 do string.format('%s:%d:%5.2f', 'name', i, i / 3) end`},
	{"Gsub", `local s = ('the quick brown fox '):rep(50) for _ = 1, 100 do s:gsub('%w+', '<%0>') s:gsub('o', '0') s:gsub('%a+', string.upper) end`},
	{"Match", `for _ = 1, 3e4 do local a, b = ('user:1234:name'):match('^(%a+):(%d+)') local c = a:sub(2, 3):byte() + a:find('e') end`},
	{"Errors", `for _ = 1, 2e4 do pcall(error, 'x') pcall(type, 1) end`},
	{"Faults", `local function f(t) return t.field end for _ = 1, 2e4 do pcall(f) end`},
	{"Coroutines", `local f = coroutine.wrap(function() while true do coroutine.yield(1) end end) for _ = 1, 1e5 do f() end`},
	{"JSON", `for _ = 1, 3000 do cjson.encode(cjson.decode('` + document + `')) end`},
	{"MessagePack", `local doc = cjson.decode('` + document + `') for _ = 1, 3000 do cmsgpack.unpack(cmsgpack.pack(doc)) end`},
}

// runner returns a function that runs a script once.
func runner(t testing.TB, source string) func() {
	m, program := luatest.New(lua.Options{}, fakeHost), luatest.Compile(t, source)
	keys, argv := luatest.Bytes("user:1234"), luatest.Bytes("60000", "100")
	return func() {
		if _, err := m.Run(program, m.Globals, keys, argv); err != nil {
			t.Fatal(err)
		}
		m.Release()
	}
}

func TestShortScriptsAllocateNothing(t *testing.T) {
	for _, w := range shortScripts {
		if n := testing.AllocsPerRun(100, runner(t, w.source)); n != 0 {
			t.Errorf("%s: %v allocations a call", w.name, n)
		}
	}
}

func repeat(run func()) func(*testing.B) {
	return func(b *testing.B) {
		for b.Loop() {
			run()
		}
	}
}

func BenchmarkShort(b *testing.B) {
	for _, w := range shortScripts {
		b.Run(w.name, repeat(runner(b, w.source)))
	}
}

func BenchmarkLong(b *testing.B) {
	for _, w := range longScripts {
		b.Run(w.name, repeat(runner(b, w.source)))
	}
}

func BenchmarkLongOnRedis(b *testing.B) {
	conn := redistest.Dial(b, redistest.StartRedis(b))
	for _, w := range longScripts {
		b.Run(w.name, repeat(func() {
			if reply := conn.Do("EVAL", w.source, "0"); reply.IsError() {
				b.Fatal(reply)
			}
		}))
	}
}

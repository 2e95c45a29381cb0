local a, b = 1, 2 a, b = b, a return a, b
--> 2, 1

local t, i = {}, 1 t[i], i = 'x', i + 1 return t, i
--> {"x"}, 2

local t, i = {}, 1 i, t[i] = i + 1, 'x' return t, i
--> {"x"}, 2

local a, b, c = (function() return 1, 2, 3, 4 end)() local d, e = 5 return a, b, c, d, e
--> 1, 2, 3, 5, nil

local function f(...) return select('#', ...), ... end return f(), f(nil, nil), (f(1, 2))
--> 0, 2, 2

local function f(a, b, ...) local t = {...} return a, b, #t, ... end return f(1), f(1, 2, 3, 4)
--> 1, 1, 2, 2, 3, 4

local function old(...) return arg end local function new(...) return arg, ... end return old(7, 8), new(9)
--> {7, 8, ["n"]=2}, nil, 9

local fs = {} for i = 1, 3 do fs[i] = function() i = i + 1 return i end end return fs[1](), fs[1](), fs[2]()
--> 2, 3, 3

local fs, i = {}, 0 repeat local j = i i = i + 1 fs[i] = function() return j end until j >= 2 return fs[1](), fs[3]()
--> 0, 2

local f while true do local x = 5 f = function() return x end break end local y = 6 return f()
--> 5

local n = 0 pcall(function() n = 1 error('x') end) return n
--> 1

local f pcall(function() local x = 3 f = function() return x end error() end) local a, b, c = 7, 8, 9 return f()
--> 3

local function outer() local x = 0 return function() return function() x = x + 1 return x end end end local g = outer() g()() return g()()
--> 2

local function loop(n) if n == 0 then return 'done' end return loop(n - 1) end return loop(100000)
--> "done"

local function sum(n) if n == 0 then return 0 end return n + sum(n - 1) end return sum(5000)
--> 12502500

local function f() return 1 + f() end return f()
--> error "case:1: stack overflow"

local function f() return ('a'):gsub('a', f) end return f()
--> error "C stack overflow"

local out = {} for i = 3, 1, -1 do out[#out + 1] = i end for i = 1, 2, 0.5 do out[#out + 1] = i end for i = '1', '2' do out[#out + 1] = i end return out
--> {3, 2, 1, 1, 1.5, 2, 1, 2}

for i = 1, {} do end
--> error "case:1: 'for' limit must be a number"

for i = 'x', 2 do end
--> error "case:1: 'for' initial value must be a number"

for i = 1, 2, nil do end
--> error "case:1: 'for' step must be a number"

for k in 5 do end
--> error "case:1: attempt to call a number value"

for k in pairs(nil) do end
--> error "case:1: bad argument #1 to 'pairs' (table expected, got nil)"

for k in next, 5 do end
--> error "case:1: bad argument #1 to '(for generator)' (table expected, got number)"

local s = 0 for a, b, c in function(_, i) if i < 3 then return i + 1, 10 end end, nil, 0 do s = s + a + b + (c or 100) end return s
--> 336

local t = {a = 1, b = 2, c = 3, 4, 5} for k in pairs(t) do t[k] = nil end return next(t)
--> nil

return next({}, 'absent')
--> error "invalid key to 'next'"

return 6 % -3, 7 % -3, -7 % 3, 5.5 % 2, 1 % 0, 2 ^ -1, -2 ^ 2, 2 ^ 3 ^ 2, 10 ^ 30, 1 / 0, 0 / 0
--> 0, -2, 2, 1.5, -nan, 0.5, -4, 512, 1e+30, inf, -nan

return '10' + 1, '0x10' * 1, ' 1e1 ' / 2, -'2', 017, 1 .. 2, 1e15 .. '', 2 ^ 53 .. '', 1e14, 99999999999999
--> 11, 16, 5, -2, 17, "12", "1e+15", "9.007199254741e+15", 1e+14, 99999999999999

return nil and 1, false or nil, 1 and 2, nil or 'x', not nil, not 0, 1 < 2, 'a' < 'b', 'a\0b' < 'a\0c', 1 == '1'
--> nil, nil, 2, "x", true, false, true, true, true, false

return '\65\066\0673\a\q\
', [[
a]], [==[]]]==] --[[ comment ]] -- another
--> "ABC3\007q\010", "a", "]]"

return #{1, 2, nil, 4}, #{1, nil, 3, nil}, #{nil, nil, 3}, #{n = 1}, #{[1] = 1, [2] = 2, [4] = 4}
--> 4, 1, 3, 0, 4

return {a = 1, b = 2, c = 3, hello = 4, world = 5, [1.5] = 1, [100] = 2, [true] = 1}
--> {["a"]=1, [true]=1, ["c"]=3, ["b"]=2, [100]=2, ["hello"]=4, [1.5]=1, ["world"]=5}

return {[1] = 'keyed', 'listed', [2] = 'b'}, {unpack({1, 2}), unpack({3, 4})}
--> {"listed", "b"}, {1, 3, 4}

local t = {} t[nil] = 1
--> error "case:1: table index is nil"

local t = {} t[0 / 0] = 1
--> error "case:1: table index is NaN"

local t = {} return t.a.b
--> error "case:1: attempt to index field 'a' (a nil value)"

local t = {} return t[1].b
--> error "case:1: attempt to index field '?' (a nil value)"

local up return (function() return up.x end)()
--> error "case:1: attempt to index upvalue 'up' (a nil value)"

local t = {} t:missing()
--> error "case:1: attempt to call method 'missing' (a nil value)"

local s = 'x' return s + 1
--> error "case:1: attempt to perform arithmetic on local 's' (a string value)"

local t = {} return 'a' .. t.x .. 'b'
--> error "case:1: attempt to concatenate field 'x' (a nil value)"

local t = {} return #t.x
--> error "case:1: attempt to get length of field 'x' (a nil value)"

local t = {}
return 1 +
t

--> error "case:3: attempt to perform arithmetic on local 't' (a table value)"

local t = {}
t.f(1,
2)
--> error "case:2: attempt to call field 'f' (a nil value)"

return 1 < 'x'
--> error "case:1: attempt to compare number with string"

return {} <= {}
--> error "case:1: attempt to compare two table values"

local x return x > 5
--> error "case:1: attempt to compare number with nil"

return missing
--> error "case:1: Script attempted to access nonexistent global variable 'missing'"

created = 1
--> error "case:1: Attempt to modify a readonly table"

string.x = 1
--> error "case:1: Attempt to modify a readonly table"

rawset(_G, 'a', 1)
--> error "Attempt to modify a readonly table"

setmetatable(string, {})
--> error "Attempt to modify a readonly table"

getmetatable('').__index = nil
--> error "case:1: Attempt to modify a readonly table"

table.insert(math, 1)
--> error "Attempt to modify a readonly table"

return _G[{}]
--> error "case:1: Second argument to luaProtectedTableError must be a string or number"

local mt = {} for _, e in ipairs{'add', 'sub', 'mul', 'div', 'mod', 'pow', 'unm', 'concat'} do mt['__' .. e] = function() return e end end
local t = setmetatable({}, mt) return t + 1, 1 - t, t * t, t / 'x', t % 2, t ^ 2, -t, 'a' .. 'b' .. t
--> "add", "sub", "mul", "div", "mod", "pow", "unm", "aconcat"

local mt = {__eq = function() return 1 end, __lt = function(a, b) return a[1] < b[1] end, __len = function() return 9 end}
local a, b = setmetatable({1}, mt), setmetatable({2}, mt) return a == b, a ~= b, a == {}, a < b, a <= b, a >= b, #a
--> true, false, false, true, true, false, 1

local log = {} local t = setmetatable({}, {__newindex = log, __index = function(_, k) return k .. '!' end}) t.x = 1 return t.x, rawget(t, 'x'), log
--> "x!", nil, {["x"]=1}

local t = {} setmetatable(t, {__index = t}) return t.x
--> error "case:1: loop in gettable"

local t = setmetatable({}, {__call = function(self, a, b) return a + b end}) return t(1, 2), pcall(t, 3, 4)
--> 3, true, 7

local t = setmetatable({}, {__metatable = 'locked', __tostring = function() return 'T' end}) return getmetatable(t), tostring(t), pcall(setmetatable, t, {})
--> "locked", "T", false, "cannot change a protected metatable"

local o = {n = {v = 2}} function o.n:twice(x) return self.v * x end return o.n:twice(4)
--> 8

return pcall(error, {err = 'E x'})
--> false, "E x"

return pcall(error, {code = 1})
--> false, {["code"]=1}, nil

return pcall(error)
--> false, nil

return pcall(pcall)
--> true, false, "attempt to call a boolean value"

error(1.5)
--> error "case:1: 1.5"

local function f() error('up', 2) end
local function g()
f() end
g()
--> error "case:3: up"

local function f() error('lost', 2) end local function g() return f() end g()
--> error "lost"

return xpcall(function() error({err = 'x'}) end, function(e) return e, 2 end)
--> false, {["err"]="x"}

return xpcall(function() return 1, 2 end, error)
--> true, 1, 2

return xpcall(error, function() error('again') end)
--> false, "error in error handling"

return xpcall(error, function() end)
--> false, nil

local co = coroutine.create(function(a, b) local c = coroutine.yield(a + b) local d, e = coroutine.yield(c) return d, e end)
return {coroutine.resume(co, 1, 2)}, {coroutine.resume(co, 'c')}, coroutine.status(co), {coroutine.resume(co, 4, 5)}, coroutine.status(co), coroutine.resume(co)
--> {true, 3}, {true, "c"}, "suspended", {true, 4, 5}, "dead", false, "cannot resume dead coroutine"

local out = {} for v in coroutine.wrap(function() for i = 1, 3 do coroutine.yield(i) end end) do out[v] = v end return out
--> {1, 2, 3}

local co co = coroutine.create(function() return coroutine.status(co), coroutine.running() == co, coroutine.wrap(function() return coroutine.status(co), coroutine.resume(co) end)() end) return coroutine.running(), coroutine.resume(co)
--> nil, true, "running", true, "normal", false, "cannot resume normal coroutine"

local f = coroutine.wrap(function(...) return coroutine.yield(...) end) return f(1), f(2, 3)
--> 1, 2, 3

local get local f = coroutine.wrap(function() local x = 1 get = function() return x end coroutine.yield() x = 2 error('boom') end) f() return get(), pcall(f), get()
--> 1, false, 2

coroutine.wrap(function() error('inner') end)()
--> error "case:1: case:1: inner"

return coroutine.wrap(function() return pcall(coroutine.yield) end)()
--> false, "attempt to yield across metamethod/C-call boundary"

coroutine.yield()
--> error "attempt to yield across metamethod/C-call boundary"

local function nest() return coroutine.wrap(nest)() end return select(2, pcall(nest)):sub(-16)
--> "C stack overflow"

coroutine.create(type)
--> error "case:1: bad argument #1 to 'create' (Lua function expected)"

local c, t = false, {} return 1 + (c and 1 or t.x)
--> error "case:1: attempt to perform arithmetic on field 'x' (a nil value)"

local t = {} return 1 + (t.x or t.y)
--> error "case:1: attempt to perform arithmetic on a nil value"

local names, uses = {}, {}
for i = 1, 40 do names[i] = 'v' .. i uses[i] = 'f[#f + 1] = function() v' .. i .. ' = (v' .. i .. ' or 0) + 1 return v' .. i .. ' end' end
local body = 'local ' .. table.concat(names, ',') .. ' ' .. (table.concat(uses, ' ') .. ' '):rep(3)
local sum = 0
for _, f in ipairs(loadstring('local f = {} for _ = 1, 2 do ' .. body .. ' end return f')()) do sum = sum + f() end
return sum
--> 480

-- A caught error leaves the variable that its instruction would have set, and runs nothing more.
local seen = {}
for _, source in ipairs{'x = x.f', 'x = x + 1', 'x = #x', 'x = "a" .. x .. "b"', 'x.f = 1', 'x[1] = 1', 'x:f()'} do
  local get
  local f = loadstring('local keep, x = ... keep(function() return x end) ' .. source .. ' x = "went on"')
  local ok = pcall(f, function(g) get = g end, true)
  seen[#seen + 1] = tostring(ok) .. ' ' .. tostring(get())
end
return table.concat(seen, ', ')
--> "false true, false true, false true, false true, false true, false true, false true"

-- So does one in a metamethod, a coroutine or a library function, with a pcall further out.
local t = setmetatable({}, {__index = function(_, k) return k.x.y end})
return select(2, pcall(function() return t[1] end)),
  select(2, pcall(function() return select(2, coroutine.resume(coroutine.create(function(a) return -a end))) end)),
  select(2, pcall(function() return (('a'):gsub('a', setmetatable({}, {__index = true}))) end))
--> "case:2: attempt to index local 'k' (a number value)", "case:4: attempt to perform arithmetic on local 'a' (a nil value)", "attempt to index a boolean value"

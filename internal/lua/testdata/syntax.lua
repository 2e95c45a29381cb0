x =
--> syntax case:1: unexpected symbol near '<eof>'

x = "a
b"
--> syntax case:1: unfinished string near '"a'

x = "a
--> syntax case:1: unfinished string near '<eof>'

x = [[a
--> syntax case:1: unfinished long string near '<eof>'

--[[a
--> syntax case:1: unfinished long comment near '<eof>'

x = 1..2
--> syntax case:1: malformed number near '1..2'

x = 0x
--> syntax case:1: malformed number near '0x'

x = 1e+
--> syntax case:1: malformed number near '1e+'

x = "\300"
--> syntax case:1: escape sequence too large near '"'

x = [=a
--> syntax case:1: invalid long string delimiter near '[='

x = [[ [[ ]]
--> error "case:1: Attempt to modify a readonly table"

f
(1)
--> syntax case:2: ambiguous syntax (function call x new statement) near '('

break
--> syntax case:1: no loop to break near '<eof>'

while true do break x = 1 end
--> syntax case:1: 'end' expected near 'x'

return function() return ... end
--> syntax case:1: cannot use '...' outside a vararg function near '...'

for a b
--> syntax case:1: '=' or 'in' expected near 'b'

a.b
--> syntax case:1: '=' expected near '<eof>'

a:b
--> syntax case:1: function arguments expected near '<eof>'

x = }
--> syntax case:1: unexpected symbol near '}'

if x then

else
--> syntax case:3: 'end' expected (to close 'if' at line 1) near '<eof>'

x = {1

, 2
--> syntax case:3: '}' expected (to close '{' at line 1) near '<eof>'

function f(1) end
--> syntax case:1: <name> or '...' expected near '1'

return 1;;
--> syntax case:1: '<eof>' expected near ';'

(a) = 1
--> syntax case:1: syntax error near '='

a, f() = 1
--> syntax case:1: syntax error near '='

x = 1 "b"
--> syntax case:1: unexpected symbol near '"b"'

x = 1 [=[b]=]
--> syntax case:1: unexpected symbol near '[=[b]=]'

goto done
--> syntax case:1: '=' expected near 'done'

x = a ~ b
--> syntax case:1: unexpected symbol near '~'

return loadstring('\27Lua')
--> nil, "[string "\027Lua"]:1: unexpected symbol near 'char(27)'"

return loadstring('return ' .. ('('):rep(300), '=deep')
--> nil, "deep:1: chunk has too many syntax levels"

return loadstring('local ' .. ('a,'):rep(200) .. 'a', '=locals')
--> nil, "locals:1: main function has more than 200 local variables"

local names = {} for i = 1, 61 do names[i] = 'v' .. i end names = table.concat(names, ',')
return loadstring('local ' .. names .. ' return function() return ' .. names .. ' end', '=upvalues')
--> nil, "upvalues:1: function at line 1 has more than 60 upvalues"

return loadstring('return 0' .. ('+#""+1'):rep(5000))()
--> 5000

local items = {} for i = 1, 700 do items[i] = i + 0.5 end
local t = loadstring('local t = {' .. table.concat(items, ',') .. '} return t[700] > 700.25 and t')() return #t, t[51]
--> 700, 51.5

return loadstring('x =\n' .. ('y'):rep(100) .. ' ='), pcall(loadstring('error("e")' .. (' '):rep(100)))
--> nil, false, "[string "error("e")                                 ..."]:1: e"

return loadstring('return 1\r\n\n\r+', '@' .. ('n'):rep(100))
--> nil, "...nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn:3: unexpected symbol near '<eof>'"

local parts, i = {'return ', 4, '2'}, 0 return load(function() i = i + 1 return parts[i] end)()
--> 42

return load(function() return {} end)
--> nil, "case:1: reader function must return a string"

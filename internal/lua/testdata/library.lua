local names = {} for _, lib in ipairs{'string', 'table', 'math', 'coroutine', 'os', 'cjson', 'struct', 'bit'} do for name in pairs(_G[lib]) do names[#names + 1] = name end end
table.sort(names) return table.concat(names, ' ')
--> "_NAME _VERSION abs acos arshift asin atan atan2 band bnot bor bswap bxor byte ceil char clock concat cos cosh create decode decode_array_with_array_mt decode_invalid_numbers decode_max_depth deg dump encode encode_invalid_numbers encode_keep_buffer encode_max_depth encode_number_precision encode_sparse_array exp find floor fmod foreach foreachi format frexp getn gfind gmatch gsub huge insert ldexp len log log10 lower lshift match max maxn min mod modf new null pack pi pow rad random randomseed remove rep resume reverse rol ror rshift running setn sin sinh size sort sqrt status sub tan tanh tobit tohex unpack upper wrap yield"

return tonumber('1e3'), tonumber('0x'), tonumber('0x1p4'), tonumber('inf'), tonumber(' 1 '), tonumber('1\0a'), tonumber(''), tonumber('1_0'), tonumber({})
--> 1000, nil, 16, inf, 1, 1, nil, nil, nil

return tonumber('ff', 16), tonumber('0xff', 16), tonumber('-1', 2), tonumber('8', 8), tonumber('zz', 36), tonumber(11, 2), pcall(tonumber, '1', 99)
--> 255, 255, 1.844674407371e+19, nil, 1295, 3, false, "bad argument #2 to '?' (base out of range)"

return select(-1, 1, 2), select('#'), select(2, 'a', 'b', 'c')
--> 2, 0, "b", "c"

return select(0)
--> error "case:1: bad argument #1 to 'select' (index out of range)"

return select('#', unpack({}, 1, 7997)), pcall(unpack, {}, 1, 7998)
--> 7997, false, "too many results to unpack"

return assert(1, 2), pcall(assert, nil), pcall(assert, false, 'why')
--> 1, false, false, "why"

return tostring(nil), tostring(true), tostring(cjson.null), type(cjson.null), tostring(1e100), _VERSION
--> "nil", "true", "userdata: (nil)", "userdata", "1e+100", "Lua 5.1"

return ('x'):rep({})
--> error "case:1: bad argument #1 to 'rep' (number expected, got table)"

return string.rep()
--> error "case:1: bad argument #1 to 'rep' (string expected, got no value)"

return ('abc'):sub(-2), ('abc'):sub(0, 100), ('abc'):sub(3, 2), ('aB'):upper(), ('aB'):lower(), ('ab'):reverse(), ('ab'):rep(3), ('abc'):byte(1, -1)
--> "bc", "abc", "", "AB", "ab", "ba", "ababab", 97, 98, 99

return string.char(65, 0, 255), pcall(string.char, 256)
--> "A\000\255", false, "bad argument #1 to '?' (invalid value)"

return ('%d|%5.2f|%-4d|%04x|%g|%i|%u|%c|%5s|%.2s|%%'):format(3.9, 2.345, 7, 255, 1234567, 4, 5, 65, 'a', 'abc')
--> "3| 2.35|7   |00ff|1.23457e+06|4|5|A|    a|ab|%"

return ('%+d|%#x|%#o|%#g|%e|%.3d|% f|%05f|%.0f|%X|%G'):format(1, 255, 8, 1, 1, 5, 1 / 0, 0 / 0, 2.5, -1, 1e-10)
--> "+1|0xff|010|1.00000|1.000000e+00|005| inf| -nan|2|FFFFFFFFFFFFFFFF|1E-10"

return ('%q'):format('a\nb\0\r"\\'), ('%d %x'):format(2 ^ 63, 2 ^ 63)
--> ""a\\010b\000\r\"\\"", "-9223372036854775808 8000000000000000"

return ('%d'):format('word')
--> error "case:1: bad argument #1 to 'format' (number expected, got string)"

return ('%d'):format()
--> error "case:1: bad argument #1 to 'format' (no value)"

return ('%y'):format(1)
--> error "case:1: invalid option '%y' to 'format'"

return ('%100d'):format(1)
--> error "case:1: invalid format (width or precision too long)"

return ('a.b'):find('.', 1, true), ('abc'):find('b()'), ('abc'):find('', 10), ('abc'):find('^b'), ('a\0b'):find('%z')
--> 2, 2, 4, nil, 2, 2

return ('key = value'):match('^(%w+)%s*=%s*(%w+)$')
--> "key", "value"

return ('f(a(b)c)d'):match('%b()'), ('THE (quick) fox'):match('%f[%a]%l+'), ('abab'):match('(ab)%1'), ('a]-'):match('[]-]+')
--> "(a(b)c)", "quick", "ab", "]-"

local out = {} for k, v in ('a=1, b=2'):gmatch('(%w)=(%w)') do out[k] = v end for s in ('ab'):gmatch('x*') do out[#out + 1] = s end return out
--> {"", "", "", ["a"]="1", ["b"]="2"}

return ('hello'):gsub('l', '%0%%'), ('abc'):gsub('', '-'), ('abc'):gsub('%w', {a = 1, b = false}), ('aaa'):gsub('^a', 'b'), ('aaa'):gsub('a', string.upper, 2)
--> "hel%l%o", "-a-b-c-", "1bc", "baa", "AAa", 2

return ('a'):gsub('a', '%2')
--> error "case:1: invalid capture index"

return ('a'):gsub('a', {a = {}})
--> error "case:1: invalid replacement value (a table)"

return ('a'):find('[a')
--> error "case:1: malformed pattern (missing ']')"

return ('a'):find('(a')
--> error "case:1: unfinished capture"

return ('a'):match('a)')
--> error "case:1: invalid pattern capture"

return ('a'):find('%')
--> error "case:1: malformed pattern (ends with '%')"

return ('a'):find(('()'):rep(33))
--> error "case:1: too many captures"

local t = {1, 2, 3} table.insert(t, 4) table.insert(t, 1, 0) table.insert(t, 9, 9) return t, table.remove(t, 2), table.remove(t, 20), table.maxn(t), table.getn({1})
--> {0, 2, 3, 4, [9]=9}, 1, nil, 9, 1

return table.concat({1, 'a', 2.5}, ', '), table.concat({1, 2, 3}, '', 2), pcall(table.concat, {{}})
--> "1, a, 2.5", "23", false, "invalid value (table) at index 1 in table for 'concat'"

local t = {5, 2, 8, 1, 9, 3} table.sort(t) local u = {'b', 'c', 'a'} table.sort(u, function(a, b) return a > b end) return t, u
--> {1, 2, 3, 5, 8, 9}, {"c", "b", "a"}

table.sort({3, 1, 2, 4, 5, 6}, function() return true end)
--> error "case:1: invalid order function for sorting"

table.sort({1, 'a'})
--> error "attempt to compare string with number"

return table.foreach({a = 1}, function(k) return k end), table.foreachi({5, 6}, function(i, v) if i == 2 then return v end end), pcall(table.setn, {}, 1)
--> "a", 6, false, "'setn' is obsolete"

return math.floor(-1.5), math.ceil(1.2), math.fmod(-7, 3), math.max(1, 3, 2), math.min(2, 1), math.log10(1000), math.sqrt(-1), math.log(-1), math.acos(2), math.huge, math.pi, math.modf(-2.5)
--> -2, 2, -1, 3, 1, 3, -nan, nan, nan, inf, 3.1415926535898, -2, -0.5

math.randomseed(5) return math.random(1000), math.random(10, 20), math.random(), pcall(math.random, 0)
--> 525, 13, 0.7885994686692, false, "bad argument #1 to '?' (interval is empty)"

return bit.band('10', 12), bit.bor(1, 2, 8), bit.bnot(0), bit.lshift(1, 31), bit.rshift(-1, 28), bit.arshift(-64, 3), bit.tobit(2 ^ 32 + 5), bit.tohex(48879), bit.tohex(255, -2), bit.rol(1, 33), bit.bswap(1), bit.tobit(2.5)
--> 8, 11, -1, -2147483648, 15, -8, 5, "0000beef", "FF", 2, 16777216, 2

return cjson.encode({}), cjson.encode({[1] = 'a', [3] = 'c'}), cjson.encode('a/b\127\t\255'), cjson.encode({1e15, 0.1 + 0.2, 1e-7, cjson.null, true}), cjson.encode({[1.5] = 1})
--> "{}", "["a",null,"c"]", ""a\/b\u007f\t\255"", "[1e+15,0.3,1e-07,null,true]", "{"1.5":1}"

return cjson.encode({[1] = 'a', [500] = 'b'})
--> error "case:1: Cannot serialise table: excessively sparse array"

return cjson.encode({1 / 0})
--> error "case:1: Cannot serialise number: must not be NaN or Inf"

return cjson.encode({[true] = 1})
--> error "case:1: Cannot serialise boolean: table key must be a number or string"

local t = {} t[1] = t return cjson.encode(t)
--> error "case:1: Cannot serialise, excessive nesting (1001)"

return cjson.decode(('['):rep(1001))
--> error "case:1: Found too many nested data structures (1001) at character 1001"

return cjson.decode('{"id":7,"name":"a\\u00e9\\ud83d\\ude00\\n","tags":[1,null,{}],"ok":true,"x":-1.5e2}')
--> {["ok"]=true, ["x"]=-150, ["name"]="a\195\169\240\159\152\128\010", ["tags"]={1, userdata: (nil), {}}, ["id"]=7}

local out = {} for i, s in ipairs{'', '{', '{"a"', '{"a":1', '[1', '[1,]', '1 2', '"a', '"\\x"', '"\\ud800"', 'tru', '+1', '0x10', '-', 'Inf', 'a\0', '{"a":1,}', '[1 "a', '{1'} do out[i] = select(2, pcall(cjson.decode, s)) end return out
--> {"Expected value but found T_END at character 1", "Expected object key string but found T_END at character 2", "Expected colon but found T_END at character 5", "Expected comma or object end but found T_END at character 7", "Expected comma or array end but found T_END at character 3", "Expected value but found T_ARR_END at character 4", "Expected the end but found T_NUMBER at character 3", "Expected value but found unexpected end of string at character 3", "Expected value but found invalid escape code at character 2", "Expected value but found invalid unicode escape code at character 2", "Expected value but found invalid token at character 1", 1, 16, "Expected value but found invalid number at character 1", inf, "JSON parser does not support UTF-16 or UTF-32", "Expected object key string but found T_OBJ_END at character 8", "Expected comma or array end but found unexpected end of string at character 6", "Expected object key string but found T_NUMBER at character 2"}

local j = cjson.new() j.encode_sparse_array(true) j.encode_number_precision(3) j.encode_invalid_numbers('null') return j.encode({[50] = math.pi}), j.encode(0 / 0), j.encode_invalid_numbers(), cjson.encode_sparse_array()
--> "{"50":3.14}", "null", "null", false, 2, 10

local j = cjson.new() j.decode_array_with_array_mt(true) j.decode_invalid_numbers(false) return j.encode(j.decode('{"a":[]}')), pcall(j.decode, '01')
--> "{"a":[]}", false, "Expected value but found invalid number at character 1"

return cjson.encode_number_precision(15)
--> error "case:1: bad argument #1 to 'encode_number_precision' (expected integer between 1 and 14)"

return cmsgpack.pack(1, -33, 300, 2 ^ 40, 0.5, 0.1, 'a', true, nil, {1, 2}, {a = {}})
--> "\001\208\223\205\001,\207\000\000\001\000\000\000\000\000\202?\000\000\000\203?\185\153\153\153\153\153\154\161a\195\192\146\001\002\129\161a\144"

return cmsgpack.unpack(cmsgpack.pack({1, {x = -70000}}, ('s'):rep(40), false))
--> {1, {["x"]=-70000}}, "ssssssssssssssssssssssssssssssssssssssss", false

return {cmsgpack.unpack_one('\1\2')}, {cmsgpack.unpack_one('\1\2', 1)}, {cmsgpack.unpack_limit('\1\2\3', 2)}, pcall(cmsgpack.unpack, '\145')
--> {1, 1}, {-1, 2}, {2, 1, 2}, false, "Missing bytes in input."

local t = {} t[1] = t return cmsgpack.pack(t)
--> "\145\145\145\145\145\145\145\145\145\145\145\145\145\145\145\145\192"

return cmsgpack.unpack(('\145'):rep(9000) .. '\1')
--> error "case:1: stack overflow (in function mp_decode_to_lua_array)"

return struct.pack('>I2i4', 513, -2), struct.pack('<d', 1.5), struct.pack('Bc0', 3, 'elm'), struct.pack('!4bis', 1, 2, 'oak'), struct.size('!bdi0i16')
--> "\002\001\255\255\255\254", "\000\000\000\000\000\000\248?", "\003elm", "\001\000\000\000\002\000\000\000oak\000", 32

return struct.unpack('dLc0', struct.pack('dLc0', 42, 3, 'ash'))
--> 42, "ash", 20

return struct.unpack('i', 'a')
--> error "case:1: bad argument #2 to 'unpack' (data string too short)"

return struct.pack('i')
--> error "case:1: bad argument #2 to 'pack' (number expected, got nil)"

return struct.size('s')
--> error "case:1: bad argument #1 to 'size' (option 's' has no fixed size)"

return cmsgpack.unpack('\207\255\255\255\255\255\255\255\255'), struct.size('1y'), ('%c'):format(2 ^ 40 + 65)
--> -1, 0, ""

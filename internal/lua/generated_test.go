package lua_test

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/riffledb/riffle/internal/lua/luatest"
)

// grammar maps a symbol to its alternatives, which mention symbols as $name.
// The first alternative of each must lead to an end.
type grammar map[string][]string

var symbol = regexp.MustCompile(`\$[a-z]+`)

func (g grammar) expand(t *rapid.T, text string, depth int) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		alternatives, ok := g[name[1:]]
		if !ok {
			t.Fatalf("no rule for %s", name)
		}
		choice := 0
		if depth > 0 {
			// rapid favours small numbers. Scrambling keeps zero, so cases still shrink.
			choice = int(rapid.Uint32().Draw(t, name) * 2654435761 >> 8 % uint32(len(alternatives)))
		}
		return g.expand(t, alternatives[choice], depth-1)
	})
}

func words(s string) []string { return strings.Split(s, " ") }

var rules = grammar{
	// Programs. Loops are bounded and no function calls itself, so all of them end.
	"program": {`local a, b, c, t, log = 1, 2, '3', {10, 20, x = 5}, {}
		local function many(...) log[#log + 1] = select('#', ...) return ... end
		local o = setmetatable({}, {__index = function(_, k) return many(k) end, __newindex = t, __call = function(_, ...) return ... end,
			__add = function() return 7 end, __concat = function() return 'cat' end, __unm = function() return -7 end})
		local ok, fault = pcall(function(...) $block $block $block end, 4, nil)
		return ok, fault, a, b, c, t, #t, log`},
	"block": {"", "$stmt", "$stmt; $stmt", "$stmt;\n$stmt;\n$stmt"},
	"stmt": {
		"a = 1", "$target = $expr", "$target = $sum", "$target, $target = $list", "$target, $target, $target = $list",
		"local $var = $expr", "local a, c = $list", "many($list)", "log[#log + 1] = $expr", "do $block end",
		"gcinfo()", // Measuring memory sweeps the pools.
		"if $expr then $block end", "if $expr then $block elseif $expr then $block else $block end",
		"for i = $small, $small do local b = i; $block end", "for a = 3, 1, -1 do $block end",
		"for a, b in ipairs({$list}) do $block end", "for c, a in pairs({$fields}) do $block end",
		"for _ = 1, 3 do $block; if $expr then break end end",
		"do local n = 0 while n < 2 and ($expr) do n = n + 1; $block end end",
		"do local n = 0 repeat n = n + 1 local a = $expr; $block until n > 1 or $expr end",
		"log[#log + 1] = {pcall(function(...) $block; return $list end, $list)}",
		"do local f for i = 1, 2 do local b = $expr; f = f or function() b = i return b, a end end many(f()) end",
		"do local f = coroutine.wrap(function(...) $block; a = coroutine.yield($list); return $list end) many(f($list)) many(f($list)) end",
	},
	"var":    words("a b c"),
	"target": {"a", "b", "c", "t.x", "t[$small]", "t[$small]", "t[#t + 1]", "o.y"},
	"list":   {"$atom", "$expr", "$expr, $expr", "$expr,\n$expr, $expr", "$expr, ...", "$expr, many($list)"},
	"fields": {"", "$list", "x = $expr, $list", "[$small] = $expr; $expr, y = $expr", "$expr, [$small] = $expr, $fields"},
	"atom":   words("1 a b c a b 2 0.5 -3 '4' 'k' nil true false t.x t[1] t[$small] #t"),
	"sum":    {"$small", "$var", "$sum $arith $sum", "($sum $arith $small)", "- $sum", "#t"},
	"arith":  words("+ - * / % + - *"),
	"expr": {
		"$atom", "$atom", "$sum", "$sum", "($expr)", "not $expr", "$expr and $expr", "$expr or $expr", "($expr and $expr or $expr)",
		"$expr == $expr", "$expr ~= $atom", "($sum $order $sum)", "($sum $order $sum)", "($expr $order $expr)", "($sum .. $atom .. $sum)",
		"($expr $arith\n$expr)", "#($expr and $atom or $atom)", "{$fields}", "#{$fields}", "many($list)", "(...)", "o($list)", "o[$atom]", "(o + $atom)", "($atom .. o)", "-o",
		"(function(a, ...) $block; return $list end)($list)", "select($small, $list)", "('abc'):sub($sum)",
	},
	"order": words("< <= > >="),
	"small": words("1 2 3 4 5 6 7 8 9 0"),

	// Tables, whose layout shows through # and pairs.
	"tables": {"local t, log = $table, {} $edits $edits $edits $edits return #t, log, t"},
	"table":  {"{}", "{$items}", "{$items, [$key] = 1, x = 2}", "{unpack({$items})}", "cjson.decode('$object')", "cjson.decode('[1,2,3,4,5]')"},
	"items":  {"1", "nil", "$items, $items", "1, 2, $items", "$items, nil, 3, 4, 5, $items"},
	"edits":  {"$edit", "$edit $edit log[#log + 1] = #t", "$edits $edits", "$edits $edit $edit $edits"},
	"edit": {
		"t[1] = 1", "t[$key] = 1", "t[$key] = 2", "t[$key] = nil", "t[$small] = nil", "t[#t + 1] = 3", "t[#t] = nil", "t.x = 1", "t.name = nil",
		"table.insert(t, 4)", "table.insert(t, $small, 5)", "table.insert(t, $small, nil)", "table.remove(t)", "table.remove(t, $small)",
		"for i = $small, 1$small do t[i] = i end", "for i = 2$small, $small, -1 do t[i] = i end", "for i = 1, $small do t['k' .. i] = i end",
		"for i = $small, 30, 2 do t[i] = nil end",
	},
	"key": words("1 $small $small 1$small 3$small -$small $small.5 'k$small' 'name' true false 1e$small cjson.null"),

	"sorting": {`local t = {} for i = 1, $small$small do t[i] = {i * i * $small % 1$small, i} end
		local ok, fault = pcall(table.sort, t, function(a, b) return a[1] $order b[1] end)
		for i, v in pairs(t) do t[i] = v[2] end return ok, fault, t`},

	// Text that is mostly not Lua.
	"soup":   {"return select(2, loadstring([===[$tokens $tokens]===], '=soup'))"},
	"tokens": {"$token", "$token $token", "$token$token", "$tokens $tokens", "x = $tokens", "f($tokens", "if x then $tokens", "x = {$tokens"},
	"token": words("x y 1 0x 1e .5 'a' \"b ' \\ [[ ]] [=[ -- --[[ \n \r\n ( ) { } [ ] = == ~ . .. ... , ; : # - ^ < ! " +
		"and break do else elseif end false for function if in local nil not repeat return then until while"),

	// Library calls.
	"call": {"return $function()", "return $function($arg)", "return $function($arg, $arg)", "return $function($arg, $arg)", "return $function($arg, $arg, $arg)"},
	"function": words("type assert select tonumber unpack rawequal rawget next ipairs setmetatable error pcall xpcall " +
		"string.byte string.char string.len string.lower string.upper string.reverse string.sub string.find string.match string.gsub string.format " +
		"('text'):sub ('text'):find table.concat table.getn table.maxn table.remove table.sort table.foreach table.foreachi " +
		"math.abs math.ceil math.floor math.fmod math.modf math.frexp math.ldexp math.max math.min math.sqrt math.deg math.rad " +
		"bit.band bit.bor bit.bxor bit.bnot bit.lshift bit.rshift bit.arshift bit.rol bit.ror bit.bswap bit.tobit bit.tohex " +
		"cjson.encode cjson.decode cmsgpack.pack cmsgpack.unpack cmsgpack.unpack_one cmsgpack.unpack_limit struct.size struct.pack struct.unpack " +
		"coroutine.status coroutine.resume cjson.new().encode_sparse_array cjson.new().encode_invalid_numbers"),
	"arg":     {"$small", "$small", "-$small", "$number", "$number", "'$numeral'", "'$subject'", "nil", "true", "{}", "{3, 1, 2}", "{'a', x = 1}", "math.abs"},
	"number":  words("1 $small -$small$small 2.5 -0.75 1e15 123456789012345 2^31 2^32+5 -2^31 2^53 2^63 -2^63 1e100 1e-5 0.1 1/3 1/0 -1/0 2.675 255 65536 -129"),
	"numeral": {"1", "$numeral$numeral", "$small$small", ".", "e", "E-", "0x", "f", "p", " ", "-", "+", "$small.$small", "inf"},

	"matching": {
		"return ('$subject'):find('$pattern', $small - 3)", "return ('$subject'):match('$pattern')",
		"return ('$subject'):gsub('$pattern', '$template')", "return ('$subject'):gsub('$pattern', function(x, y) return y or x == 'a' and 1 end, $small)",
		"local out = {} for x, y in ('$subject'):gmatch('$pattern') do out[#out + 1] = {x, y} end return out",
	},
	"subject":  {"a", "", "b", "ab", "A1", " ", "(a)", "-", "]", "\\0", "\\200", "$subject$subject", "$subject$subject$subject", "$subject$subject$subject"},
	"pattern":  {"a", "$item", "$item$repeat", "$item$repeat", "$pattern$pattern", "$pattern$pattern", "($pattern)", "^$pattern", "$pattern$", "()$pattern", "$oddity"},
	"item":     words("a b . . %a %d %s %W %p %z %x %U %c %( [ab] [^a] [a-z] [%d-] []] [^%s%]] [a-%%]"),
	"repeat":   words("* + - ?"),
	"oddity":   words("%b() %bab %b %f[%w] %f[^a] %f %1 %2 %0 ( ) [ [^ % ] * \\0"),
	"template": {"x", "", "%0", "%1", "%2", "%%", "%", "%a", "$template$template"},

	"formatting": {"return ('<%$flags$width$precision$verb>'):format($number)", "return ('%$flags$width$precision$textverb'):format('$subject')"},
	"flags":      {"", "", "-", "+", " ", "#", "0", "$flags$flags"},
	"width":      {"", "", "$small", "2$small"},
	"precision":  {"", "", ".", ".$small", ".1$small"},
	"verb":       words("d i u o x X e E f g G g s c"),
	"textverb":   words("s s q d"),

	"json":   {"local v = cjson.decode('$value') return v, cjson.encode(v), cmsgpack.pack(v), cmsgpack.unpack(cmsgpack.pack(v))"},
	"value":  {"1", "$object", "$object", "[$value, $value]", "[]", `"$text"`, `"$text"`, "$small.$small$smallE-2", "-$small", "true", "null", "[$value,$value,$value]", "$debris"},
	"object": {"{}", "{$members}", "{$members, $members}"},
	"members": {
		`"a":1`, `"k$small":$small`, `"name":"$text"`, `"id$small$small" : [$small]`, "$members,$members", "$members,$members,$members",
	},
	"text":   {"a", "", `\\n`, `\\u00e9`, `\\ud83d\\ude00`, "/", `\200`, `\\"`, "$text$text"},
	"debris": {"", "$numeral", "tru", "{$value", "[$value $value]", `{"a" $value}`, `"\\u12"`, `"\\ud800x"`, `"\\q"`, `"a`, "$value,", `\0`, "nan"},

	"msgpack": {"return cmsgpack.unpack('$bytes$bytes')", "return cmsgpack.pack($number, -$number, {$items}, {[$key] = $number})"},
	"bytes":   words(`\1 \0 \255 \12$small \14$small \16$small \19$small \20$small \21$small \22$small $bytes$bytes $bytes$bytes \0\0\0\1 \0\1$bytes`),

	"structs": {
		"local s = struct.pack('$layout', $number, $small, '$subject', $number) return s, struct.unpack('$layout', s)",
		"return struct.unpack('$layout', ('\\2\\200ab\\0\\7'):rep($small), $small)", "return struct.size('$layout')",
	},
	"layout": words("b B h H l L T i I i$small I$small i12 f d x s c c$small < > ! !$small $layout$layout $layout$layout $layout$layout$layout >$layout !$layout"),
}

func TestGeneratedScriptsAgreeWithRedis(t *testing.T) {
	ours, redis := luatest.Ours(t), luatest.Redis(t)
	for _, start := range words("program tables sorting soup call matching formatting json msgpack structs") {
		t.Run(start, rapid.MakeCheck(func(t *rapid.T) {
			for range 5 {
				source := rules.expand(t, "$"+start, 7)
				if got, want := ours(source), redis(source); got != want {
					t.Fatalf("%s\n got: %s\nwant: %s", source, got, want)
				}
			}
		}))
	}
}

package lua_test

import (
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/luatest"
)

// FuzzCompile runs whatever compiles. Nothing may panic, hang or spoil the VM.
func FuzzCompile(f *testing.F) {
	for _, w := range longScripts {
		f.Add(w.source)
	}
	f.Add("local function f(...) return arg, ... end repeat local a, b = f(1, nil) until a or #{f()} > 0 --[==[ ]==]")
	m := luatest.NewBounded()
	f.Fuzz(func(t *testing.T, source string) {
		if program, err := lua.Compile("@fuzz", source); err == nil {
			m.Finish(m.Run(program, m.Globals, nil, nil))
			expect(t, m.Eval(t, "return cjson.encode({ARGV[1] .. 1})", "ok"), `["ok1"]`)
		}
	})
}

// fuzzScript gives two strings to a script that returns true unless a property fails.
func fuzzScript(f *testing.F, script string, seeds ...[2]string) {
	for _, seed := range seeds {
		f.Add(seed[0], seed[1])
	}
	m, program := luatest.NewBounded(), luatest.Compile(f, "local a, b = ARGV[1], ARGV[2] "+script)
	f.Fuzz(func(t *testing.T, a, b string) {
		got := m.Finish(m.Run(program, m.Globals, nil, luatest.Bytes(a, b)))
		if got != "true" && !strings.HasSuffix(got, luatest.ErrTooLong.Error()) {
			t.Fatal(got)
		}
	})
}

func FuzzPattern(f *testing.F) {
	fuzzScript(f, `local ok, replaced = pcall(string.gsub, a, b, '%0')
		local found, first, last = pcall(string.find, a, b)
		pcall(string.gsub, a, b, b)
		return (not ok or replaced == a) and (not found or not first or first <= last + 1 and last <= #a)`,
		[2]string{"key = (a(b))", "^(%w+)%s*=%s-(%b())$"}, [2]string{"abab", "%f[%a]()([^c-]?b)%2"})
}

func FuzzFormat(f *testing.F) {
	fuzzScript(f, `pcall(string.format, a, tonumber(b) or b, -1e308, b)
		return loadstring('return ' .. ('%q'):format(b))() == b`,
		[2]string{"%-+5d %#099.99f %.3s", "12"}, [2]string{"%q%c%#g", "a\n\x00"})
}

func FuzzJSON(f *testing.F) {
	fuzzScript(f, `if cjson.decode(cjson.encode(b)) ~= b then return 'string changed' end
		local ok, text = pcall(function() return cjson.encode(cjson.decode(a)) end)
		return not ok or #cjson.encode(cjson.decode(text)) == #text`,
		[2]string{document, "a/\x7f"}, [2]string{`[1e3,-0.5,null,"\ud83d\ude00\n",{}]`, ""})
}

func FuzzMessagePack(f *testing.F) {
	fuzzScript(f, `if cmsgpack.unpack(cmsgpack.pack({b}))[1] ~= b then return 'string changed' end
		local ok, value = pcall(cmsgpack.unpack, a)
		return not ok or type(cmsgpack.unpack(cmsgpack.pack(value))) == type(value)`,
		[2]string{"\x82\xa1a\x92\xcd\x01\x00\xc0\x01\xcb\x3f\xf8\x00\x00\x00\x00\x00\x00", "text"})
}

func FuzzStruct(f *testing.F) {
	fuzzScript(f, `pcall(struct.unpack, a, b)
		local packed, data = pcall(struct.pack, a, 1, -2, b, 3)
		local sized, size = pcall(struct.size, a)
		return not packed or not sized or #data == size`,
		[2]string{">!4bi3c2xd", "0123456789abcdefghij"}, [2]string{"Bc0s", "\x02abc\x00"})
}

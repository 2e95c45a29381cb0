package difftest

import (
	"bytes"
	"crypto/sha1"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/riffledb/riffle/internal/rdb"
)

var _ = register(family{
	name: "script",
	templates: []string{
		"EVAL commanding numkeys key [key ...]",
		"EVAL commanding numkeys key [key ...]",
		"EVAL commanding numkeys key [key ...]",
		"EVAL_RO commanding numkeys key [key ...]",
		"EVAL returning numkeys key [key ...]",
		"EVAL returning numkeys key [key ...]",
		"EVAL helping numkeys key [key ...]",
		"EVAL helping numkeys key [key ...]",
		"EVAL stock count [value ...]",
		"EVALSHA digest numkeys key [key ...] [value]",
		"EVALSHA_RO digest numkeys key [key ...] [value]",
		"SCRIPT LOAD stock",
		"SCRIPT EXISTS digest [digest ...]",
		"SCRIPT FLUSH [ASYNC|SYNC]",
		"SCRIPT KILL",
	},
	words: vocabulary{
		"commanding": commandingScript,
		"returning":  func(g *generator) string { return prologue(g) + "return " + luaValue(g, 3) },
		"helping":    helpingScript,
		"stock":      oneOf(stockScripts...),
		"digest": func(g *generator) string {
			return fmt.Sprintf(pick(g, "%x", "%x", "%X"), sha1.Sum([]byte(pick(g, stockScripts...))))
		},
	},
})

var _ = register(family{
	name: "function",
	templates: []string{
		"FUNCTION LOAD [REPLACE] library",
		"FUNCTION LOAD REPLACE library",
		"FCALL function numkeys key [key ...] [value]",
		"FCALL function numkeys key [key ...] [value]",
		"FCALL_RO function count [value ...]",
		"FUNCTION LIST [LIBRARYNAME names] [WITHCODE]",
		"FUNCTION DELETE name",
		"FUNCTION FLUSH [ASYNC|SYNC]",
		"FUNCTION DUMP",
		"FUNCTION RESTORE payload [FLUSH|APPEND|REPLACE]",
		"FUNCTION STATS",
		"FUNCTION KILL",
	},
	words: vocabulary{
		"library":  library,
		"payload":  libraryPayload,
		"function": functionName,
		"name":     libraryName,
		"names":    oneOf("*", "lib[01]", "LIB*", "x"),
	},
	rules: map[string]rule{"FUNCTION": {agree: sameLibraries}},
})

var stockScripts = []string{
	"return {KEYS, ARGV}",
	"return redis.call('strlen', KEYS[1])",
	"#!lua\nreturn redis.call('append', KEYS[1], ARGV[1])",
	"#!lua flags=no-writes\nreturn redis.call('del', KEYS[1])",
	"redis.call('select', 1) return redis.call('incr', 'counter')",
	"return (", "x = 1", "return x", "redis.call = nil", "#!lua", "#!perl\n",
}

// show renders a value with its types, and its tables in the order of pairs.
const show = `local function show(v)
	if type(v) ~= 'table' then return type(v) .. ':' .. tostring(v) end
	local parts = {}
	for key, item in pairs(v) do parts[#parts + 1] = show(key) .. '=' .. show(item) end
	return '{' .. table.concat(parts, ',') .. '}#' .. #v
end
`

func prologue(g *generator) string {
	shebang := ""
	if g.chance(15) {
		shebang = "#!lua " + pick(g, "", "flags=", "flags=no-writes", "flags=allow-oom,no-cluster", "flags=x", "name=x", "'") + "\n"
	}
	return shebang + show + pick(g, "", "redis.setresp(3)\n")
}

// outcome returns code that evaluates an expression and reports on it.
func outcome(g *generator, expression string) string {
	return fmt.Sprintf(pick(g, "return %s", "return show(%s)", "return show({pcall(function() return %s end)})"), expression)
}

// commandingScript runs a command whose reply leaves nothing open.
func commandingScript(g *generator) string {
	call := pick(g, "redis.call", "redis.pcall")
	if g.chance(15) { // Small collections have an order, which the other families' rules do not rely on.
		return prologue(g) + "redis.call('hset', 'pairs', 'b', 1, 'a', 2, 'c', 3) redis.call('sadd', 'members', 3, 1, 2)\n" +
			outcome(g, call+pick(g, "('hgetall', 'pairs')", "('smembers', 'members')", "('hmget', 'pairs', 'a', 'x', 'b', 'y')",
				"('ping')", "('multi')", "('eval', 'return 1', 0)", "('nosuch')", "('config')", "('client', 'nosuch')"))
	}
	for {
		inner := &generator{Rand: g.Rand}
		args := inner.call(g.familyWithKeys())
		if r := ruleFor(args); r.agree != nil || r.then != nil || r.cursorAt > 0 || len(args) > mostLuaArguments {
			continue
		}
		for i, arg := range args {
			if !decimal.MatchString(arg) || g.chance(50) {
				args[i] = luaString(arg)
			}
		}
		return prologue(g) + outcome(g, call+"("+strings.Join(args, ", ")+")")
	}
}

const mostLuaArguments = 200

var decimal = regexp.MustCompile(`^-?[1-9][0-9]{0,5}(\.[0-9]+)?$`)

// helpingScript calls the API with arguments of any kind.
func helpingScript(g *generator) string {
	var args []string
	for range pick(g, 0, 1, 1, 1, 1, 2) {
		args = append(args, luaValue(g, 1))
	}
	list := strings.Join(args, ", ")
	return prologue(g) + outcome(g, pick(g,
		"redis."+pick(g, "error_reply", "status_reply", "sha1hex", "setresp", "log", "acl_check_cmd", "pcall", "debug")+"("+list+")",
		"redis."+pick(g, "call", "pcall", "acl_check_cmd")+"('echo', "+luaValue(g, 1)+")",
		pick(g, "error("+pick(g, "", "'x'", "'x', 0", "1.5", "true", "{}", "{err = 'A b'}", "{err = 5}", "redis.error_reply('x')")+")",
			"redis.set_repl("+pick(g, "", "redis.REPL_ALL", "4", "-1")+")",
			"{redis.REPL_NONE, redis.REPL_AOF, redis.REPL_SLAVE, redis.REPL_REPLICA, redis.breakpoint(), redis.replicate_commands()}",
			"{redis.LOG_DEBUG, redis.LOG_VERBOSE, redis.LOG_NOTICE, redis.LOG_WARNING, math.floor(redis.REDIS_VERSION_NUM / 256)}"),
	))
}

func luaValue(g *generator, depth int) string {
	if depth == 0 || g.chance(40) {
		return pick(g, luaScalar(g), luaText(g))
	}
	var fields []string
	for range g.IntN(4) {
		item := luaValue(g, depth-1)
		fields = append(fields, pick(g, item, item, item,
			pick(g, "err", "ok", "double", "big_number", "other")+" = "+luaValue(g, 0),
			pick(g, "map", "set")+" = "+pick(g, item, "{a = "+item+", b = false, [2] = 1}"),
			"verbatim_string = {format = "+pick(g, "'txt'", "'markdown'", "'m'", "1")+", string = "+luaValue(g, 0)+"}"))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func luaScalar(g *generator) string {
	return pick(g, "nil", "true", "false", "0", "2", "3", "-1", "3.99", "-3.99", "0.1", "1/3", "1e15", "1e17", "2^53 + 2",
		"2^62", "1e21", "-1e300", "1e-7", "math.huge", "-math.huge")
}

func luaText(g *generator) string {
	return luaString(pick(g, g.value(), "", "-", "ERR x", "-CODE some text", " x", "a b\r\n", "\r\na\nb c", "a\x00b c", "3", "get"))
}

func luaString(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < ' ' || c > '~' || c == '\'' || c == '\\' {
			fmt.Fprintf(&b, `\%03d`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return "'" + b.String() + "'"
}

var (
	libraryName  = oneOf("lib0", "lib1", "lib2", "LIB0")
	functionName = oneOf("f0", "f1", "f2", "F0")
)

func library(g *generator) string {
	header := "#!lua name=" + libraryName(g)
	if g.chance(10) {
		header = pick(g, "", "#!lua", "#!perl name=x", "#!LUA NAME=lib1", "#!lua name=", "#!lua name=a-b", header+" name=x", header+" x", "#!lua '")
	}
	name := luaString(functionName(g))
	callback := "function(keys, args) " + pick(g, "return {keys, args}", "calls = calls + 1 return calls", "error('x')", "return KEYS",
		"return redis.call('append', keys[1], 'x')", "return api.call('ping')", "api.register_function('late', type)",
		"return redis.debug", "redis.setresp(3) return false") + " end"
	arguments := pick(g, "("+name+", "+callback+")", "{function_name = "+name+", callback = "+callback+", "+
		pick(g, "", "description = 'd'", "flags = {'no-writes'}", "flags = {'ALLOW-OOM', 'no-cluster', 'allow-stale'}")+"}")
	if g.chance(15) {
		arguments = pick(g, "()", "(1)", "({}, 1)", "('f', 1)", "('a-b', "+callback+")", "{1}", "{[true] = 1}", "{function_name = {}}",
			"{function_name = 'f'}", "{callback = 1}", "{callback = "+callback+"}", "{description = {}}", "{flags = 1}", "{flags = {'x'}}")
	}
	register := "redis.register_function" + arguments + "\n"
	if g.chance(10) {
		register = pick(g, "", "return (", "x = 1", "local x = string", "redis.call('ping')", "redis.log()", register+register)
	}
	return header + "\nlocal api, calls = redis, 0\n" + register
}

// libraryPayload has at most one library: of several that clash, Redis names any.
func libraryPayload(g *generator) string {
	var sources [][]byte
	if g.chance(90) {
		sources = append(sources, []byte(library(g)))
	}
	return string(rdb.AppendLibraries(nil, sources, g.chance(50)))
}

// sameLibraries accepts a list or a dump of libraries in any order.
func sameLibraries(args []string, got, want reply) bool {
	if !hasWord(args[1:2], "DUMP") {
		return hasWord(args[1:2], "LIST") && anyOrder(args, got, want)
	}
	ours, ourErr := rdb.ParseLibraries([]byte(got.Text))
	theirs, theirErr := rdb.ParseLibraries([]byte(want.Text))
	slices.SortFunc(ours, bytes.Compare)
	slices.SortFunc(theirs, bytes.Compare)
	return ourErr == nil && theirErr == nil && slices.EqualFunc(ours, theirs, bytes.Equal)
}

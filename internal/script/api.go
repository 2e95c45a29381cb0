package script

import (
	"context"
	"log/slog"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/number"
	"github.com/riffledb/riffle/internal/lua/stdlib"
)

// logLevels are in the order of their numbers in Lua.
var logLevels = []struct {
	name  string
	level slog.Level
}{
	{"LOG_DEBUG", slog.LevelDebug},
	{"LOG_VERBOSE", (slog.LevelDebug + slog.LevelInfo) / 2},
	{"LOG_NOTICE", slog.LevelInfo},
	{"LOG_WARNING", slog.LevelWarn},
}

// The arguments of redis.set_repl.
const (
	replicateNone = iota
	replicateToLog
	replicateToReplicas
	replicateAll
)

func (r *runner) openGlobals() {
	vm := r.vm
	loading := r.newAPI(lua.Library{"register_function": r.registerFunction})
	vm.SealGlobals(loading) // Whatever else a library asks it for is an error, not nil.
	r.loadGlobals = r.seal(vm.NewTable(0, 0), loading)
	r.functionGlobals = r.seal(stdlib.Open(vm), r.newRoutineAPI())

	api := r.newRoutineAPI()
	// Effects are all that is ever replicated, and no debugger is ever attached.
	vm.SetField(api, "replicate_commands", vm.NewFunction(func(lua.Call) lua.Value { return lua.True }))
	vm.SetField(api, "breakpoint", vm.NewFunction(func(lua.Call) lua.Value { return lua.False }))
	vm.SetField(api, "debug", vm.NewFunction(func(lua.Call) lua.Value { return lua.Pushed }))
	r.scriptGlobals = r.seal(stdlib.Open(vm), api)
}

// seal gives globals the API, under Redis's name for it and Valkey's.
func (r *runner) seal(globals, api *lua.Table) *lua.Table {
	r.vm.SetField(globals, "redis", api.Value())
	r.vm.SetField(globals, "server", api.Value())
	r.vm.SealGlobals(globals)
	return globals
}

// newAPI returns a table of functions, with what all Lua code gets.
func (r *runner) newAPI(functions lua.Library) *lua.Table {
	functions["log"] = r.log
	api := r.vm.NewLibrary(functions)
	for i, l := range logLevels {
		r.vm.SetField(api, l.name, lua.Int(i))
	}
	version := 0
	for part := range strings.SplitSeq(command.RedisVersion, ".") {
		n, _ := strconv.Atoi(part)
		version = version<<8 | n
	}
	r.vm.SetField(api, "REDIS_VERSION", lua.String(command.RedisVersion))
	r.vm.SetField(api, "REDIS_VERSION_NUM", lua.Int(version))
	return api
}

// newRoutineAPI returns what scripts and functions both get.
func (r *runner) newRoutineAPI() *lua.Table {
	api := r.newAPI(lua.Library{
		"call": r.call, "pcall": r.protectedCall, "acl_check_cmd": r.checkCommand,
		"setresp": r.setProtocol, "set_repl": checkReplication,
		"error_reply": errorReply, "status_reply": statusReply, "sha1hex": sha1Hex,
	})
	r.vm.SetField(api, "REPL_NONE", lua.Int(replicateNone))
	r.vm.SetField(api, "REPL_AOF", lua.Int(replicateToLog))
	r.vm.SetField(api, "REPL_SLAVE", lua.Int(replicateToReplicas))
	r.vm.SetField(api, "REPL_REPLICA", lua.Int(replicateToReplicas))
	r.vm.SetField(api, "REPL_ALL", lua.Int(replicateAll))
	return api
}

// errorTable returns an error as scripts see it. Text of one word lacks a code,
// and is given ERR.
func errorTable(vm *lua.VM, text string) lua.Value {
	code, message, hasCode := strings.Cut(lua.CString(text), " ")
	if !hasCode {
		code, message = "ERR", code
	}
	b := vm.NewBuilder()
	b.Add(code)
	b.AddByte(' ')
	b.Add(strings.Trim(message, "\r\n"))
	return wrap(vm, "err", b.Finish())
}

// require raises an error unless ok.
func require(c lua.Call, ok bool, otherwise string) {
	if !ok {
		c.Raise(errorTable(c.VM, otherwise))
	}
}

// integer truncates v, and takes what is not a number for zero.
func integer(v lua.Value) int {
	f, ok := v.ToNumber()
	if !ok {
		return 0
	}
	return int(number.Int(f))
}

const badReplyArguments = "ERR wrong number or type of arguments"

func errorReply(c lua.Call) lua.Value {
	text, ok := c.Arg(1).AsString()
	if !ok || len(c.Args) != 1 {
		text = badReplyArguments
	}
	return errorTable(c.VM, strings.TrimPrefix(text, "-"))
}

func statusReply(c lua.Call) lua.Value {
	if c.Arg(1).Kind() != lua.KindString || len(c.Args) != 1 {
		return errorTable(c.VM, badReplyArguments)
	}
	return wrap(c.VM, "ok", c.Arg(1))
}

func sha1Hex(c lua.Call) lua.Value {
	require(c, len(c.Args) == 1, "ERR wrong number of arguments")
	text, _ := c.ToString(c.Arg(1))
	c.Spend(len(text.Bytes()) >> 3)
	digest := digestOf(text.Bytes())
	return c.NewBytes(digest[:])
}

func (r *runner) setProtocol(c lua.Call) lua.Value {
	require(c, len(c.Args) == 1, "ERR redis.setresp() requires one argument.")
	version := integer(c.Arg(1))
	require(c, version == 2 || version == 3, "ERR RESP version must be 2 or 3.")
	r.replies.RESP3 = version == 3
	return lua.Pushed
}

// checkReplication is redis.set_repl. It withholds nothing: a write that is in
// the keyspace but not in its copies would make them differ for good.
func checkReplication(c lua.Call) lua.Value {
	require(c, len(c.Args) == 1, "ERR redis.set_repl() requires one argument.")
	require(c, integer(c.Arg(1))&^replicateAll == 0,
		"ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	return lua.Pushed
}

// checkCommand is redis.acl_check_cmd.
func (r *runner) checkCommand(c lua.Call) lua.Value {
	if err := r.takeArgs(c.Args); err != nil {
		c.Raise(errorTable(c.VM, err.Error()))
	}
	cmd, arityFits := r.session.Engine().Table().Resolve(r.args)
	require(c, cmd != nil, "ERR Invalid command passed to redis.acl_check_cmd()")
	require(c, arityFits, "ERR Wrong number of args for redis.acl_check_cmd()")
	return lua.Bool(r.session.Allows(cmd, r.args))
}

func (r *runner) log(c lua.Call) lua.Value {
	require(c, len(c.Args) >= 2, "ERR redis.log() requires two arguments or more.")
	_, isNumber := c.Arg(1).ToNumber()
	require(c, isNumber, "ERR First argument must be a number (log level).")
	level := integer(c.Arg(1))
	require(c, 0 <= level && level < len(logLevels), "ERR Invalid log level.")

	ctx, log := context.Background(), r.session.Engine().Log()
	if !log.Enabled(ctx, logLevels[level].level) {
		return lua.Pushed
	}
	b := c.NewBuilder()
	for i, v := range c.Args[1:] {
		if i > 0 && isText(v) {
			b.AddByte(' ')
		}
		b.AddValue(v)
	}
	// As an attribute the text is quoted, so it cannot pass for a line of ours.
	log.Log(ctx, logLevels[level].level, "a script says", "text", string(b.Finish().Bytes()))
	c.Spend(slowWork)
	return lua.Pushed
}

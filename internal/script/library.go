package script

import (
	"errors"
	"fmt"
	"strings"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/lua"
)

// engineName is the language of every library.
const engineName = "LUA"

// A library is the functions that one piece of source has registered.
type library struct {
	name, source string
	functions    map[string]*function // By name, in lower case.
}

type function struct {
	routine
	library     *library
	description *string
}

var errNoFunctions = errors.New("ERR No functions registered")

// loadInto makes a library from its source, and adds it to a catalog.
func (h *Host) loadInto(c *catalog, s *command.Session, source []byte, replace bool) (*library, error) {
	if err := admitSource(s.Tx(), len(source)); err != nil {
		return nil, err
	}
	lib := &library{source: string(source), functions: map[string]*function{}}
	name, code, err := parseLibrary(lib.source)
	if err != nil {
		return nil, err
	}
	if lib.name = name; c.libraries[name] != nil && !replace {
		return nil, fmt.Errorf("ERR Library '%s' already exists", name)
	}
	program, err := lua.Compile("@user_function", code)
	if err != nil {
		return nil, fmt.Errorf("ERR Error compiling function: %w", err)
	}
	if err := h.runner.load(s, lib, program); err != nil {
		return nil, err
	}
	return lib, c.add(map[string]*library{name: lib})
}

// load runs the program that registers the functions of lib.
func (r *runner) load(s *command.Session, lib *library, program *lua.Program) error {
	r.begin(s)
	defer r.end()
	r.loading = lib
	if err := r.vm.Load(program, r.loadGlobals); err != nil {
		return fmt.Errorf("ERR Error registering functions: %s", describe(err))
	}
	if len(lib.functions) == 0 {
		return errNoFunctions
	}
	return nil
}

// registerFunction is redis.register_function.
func (r *runner) registerFunction(c lua.Call) lua.Value {
	require(c, r.loading != nil, "ERR redis.register_function can only be called on FUNCTION LOAD command")
	require(c, len(c.Args) == 1 || len(c.Args) == 2, "ERR wrong number of arguments to redis.register_function")
	f := &function{library: r.loading}
	if len(c.Args) == 1 {
		f.readNamed(c)
	} else {
		f.name = keepText(c, c.Arg(1), "ERR first argument to redis.register_function must be a string")
		f.callback = c.Arg(2).AsFunction()
		require(c, f.callback != nil, "ERR second argument to redis.register_function must be a function")
	}
	require(c, validName(f.name), errBadName.Error())
	key := strings.ToLower(f.name)
	require(c, r.loading.functions[key] == nil, "ERR Function already exists in the library")
	r.loading.functions[key] = f
	return lua.Pushed
}

// readNamed fills f in from a table of named arguments.
func (f *function) readNamed(c lua.Call) {
	named, hasName := c.Arg(1).AsTable(), false
	require(c, named != nil, "ERR calling redis.register_function with a single argument "+
		"is only applicable to Lua table (representing named arguments).")
	for key, v := range named.All() {
		switch strings.ToLower(keepText(c, key, "ERR named argument key given to redis.register_function is not a string")) {
		case "function_name":
			f.name, hasName = keepText(c, v, "ERR function_name argument given to redis.register_function must be a string"), true
		case "description":
			f.description = new(keepText(c, v, "ERR description argument given to redis.register_function must be a string"))
		case "callback":
			f.callback = v.AsFunction()
			require(c, f.callback != nil, "ERR callback argument given to redis.register_function must be a function")
		case "flags":
			f.readFlags(c, v.AsTable())
		default:
			require(c, false, "ERR unknown argument given to redis.register_function")
		}
	}
	require(c, hasName, "ERR redis.register_function must get a function name argument")
	require(c, f.callback != nil, "ERR redis.register_function must get a callback argument")
}

func (f *function) readFlags(c lua.Call, names *lua.Table) {
	const unknown = "ERR unknown flag given"
	require(c, names != nil, "ERR flags argument to redis.register_function must be a table representing function flags")
	for i := 1; !names.Item(i).IsNil(); i++ {
		require(c, f.flags.add(strings.ToLower(keepText(c, names.Item(i), unknown))), unknown)
	}
}

// keepText returns a copy of a string or a number, or raises an error.
func keepText(c lua.Call, v lua.Value, otherwise string) string {
	text, ok := c.ToString(v)
	require(c, ok, otherwise)
	c.Charge(len(text.Bytes()))
	return string(text.Bytes())
}

// Package stdlib provides the libraries that Redis gives to scripts: base,
// string, table, math, coroutine and os.clock, with cjson, cmsgpack, struct
// and bit. None of them reaches a file, the network or bytecode.
package stdlib

import (
	"time"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/bit"
	"github.com/riffledb/riffle/internal/lua/cjson"
	"github.com/riffledb/riffle/internal/lua/cmsgpack"
	"github.com/riffledb/riffle/internal/lua/structlib"
)

// Open returns a new table of globals that holds every library. The host adds
// its own and then calls [lua.VM.SealGlobals].
func Open(vm *lua.VM) *lua.Table {
	globals, strings := openBase(vm), openString(vm)
	vm.SetField(globals, "_G", globals.Value())
	vm.SetField(globals, "string", strings.Value())
	vm.SetField(globals, "table", vm.NewLibrary(tableLibrary).Value())
	vm.SetField(globals, "math", openMath(vm).Value())
	vm.SetField(globals, "coroutine", vm.NewLibrary(coroutineLibrary).Value())
	vm.SetField(globals, "os", vm.NewLibrary(lua.Library{"clock": clock}).Value())
	vm.SetField(globals, "cjson", cjson.Open(vm).Value())
	vm.SetField(globals, "cmsgpack", cmsgpack.Open(vm).Value())
	vm.SetField(globals, "struct", structlib.Open(vm).Value())
	vm.SetField(globals, "bit", bit.Open(vm).Value())

	meta := vm.NewTable(0, 1)
	vm.SetField(meta, "__index", strings.Value())
	vm.SetStringMetatable(meta)
	return globals
}

var started = time.Now()

// clock gives elapsed seconds. Processor time, which Redis gives, would count
// the other cores' work too.
func clock(lua.Call) lua.Value {
	return lua.Number(float64(time.Since(started).Microseconds()) / 1e6)
}

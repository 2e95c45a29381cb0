// Package lua runs Lua 5.1 as Redis does, down to error texts, the order of
// pairs and the length of a table with holes. It knows nothing of the server.
//
// # Setting up
//
// A [VM] runs one call at a time and is not safe for concurrent use. It holds
// about a megabyte, so make few and reuse them. A [Program] is immutable, and
// any number of VMs may share it. Tables and functions belong to one VM.
//
//	vm := lua.New(lua.Options{MaxMemory: 1 << 30, Hook: checkForKill})
//	globals := stdlib.Open(vm) // Also cjson, cmsgpack, struct and bit.
//	vm.SetField(globals, "redis", vm.NewLibrary(lua.Library{"call": call}).Value())
//	vm.SealGlobals(globals) // Read-only from here on, with all it holds.
//
// # Running a script
//
//	program, err := lua.Compile("@user_script", source)
//	result, err := vm.Run(program, globals, keys, argv)
//	// Write the reply from result, or from err.(*lua.Error).
//	vm.Release()
//
// A call takes its memory from pools that [VM.Release] empties, so a short
// script allocates nothing. When a pool runs out the Go heap takes over, and
// with it the garbage collector. Every value of a call, the result and the
// error included, is therefore dead after Release. Copy what must last.
//
// Walk a result with [Value.Kind], the As methods, [Table.Item], [Table.Field]
// and [Table.All]. These ignore metatables, run no script and cannot fail.
// Tables may form cycles, so bound the depth of the walk.
//
// # Functions that last
//
// [VM.Load] runs a program whose values outlive it: a [GoFunc] called from it
// may keep the closures that it is handed. [VM.Invoke] calls one later, on the
// same VM, with whichever globals the host chooses. What such a closure stores
// in its upvalues lasts as well. To drop a library, forget its closures.
//
// # Go functions
//
//	func call(c lua.Call) lua.Value {
//		args = args[:0]
//		for _, v := range c.Args {
//			s, ok := c.ToString(v) // A number becomes a string, in pooled memory.
//			if !ok {
//				failure := c.NewTable(0, 1)
//				c.SetField(failure, "err", lua.String("ERR bad argument"))
//				c.Raise(failure.Value())
//			}
//			args = append(args, s.Bytes()) // No copy: do not write to it.
//		}
//		list := c.NewTable(len(args), 0)
//		c.SetItem(list, 1, c.NewBytes(args[0])) // Copies.
//		return list.Value()
//	}
//
// To return no value or several, use [VM.Return], or [VM.Push] and [Pushed].
//
// Script errors travel as panics that Run, Load and Invoke turn into an
// [*Error]. Besides [VM.Raise] and [VM.Errorf], any method that makes or stores
// a value may raise one, because memory is limited, or may call the hook, which
// may abort. Call them only where the Go function can be left at once. A Go
// function that calls back into Lua must first push the values it has made.
//
// # Limits
//
// Passing one of these is an error that the script may catch: [Options.MaxMemory];
// [MaxString]; [MaxResults]; 20,000 nested calls; 200 nested calls through Go
// (pcall, metamethods, coroutines, callbacks); 200 levels of nesting in source.
// Time is for the host to limit, through [Options.Hook].
//
// Coroutines are stacks of the VM, not goroutines.
//
// # Differences from Redis
//
// Weak tables hold their entries like any other, and collectgarbage reports
// memory but steers nothing. string.dump gives this VM's bytecode. os.clock
// gives elapsed time. Strings compare by bytes in any locale. Powers, logarithms
// and trigonometry are Go's, and may differ from C's in the last bits.
package lua

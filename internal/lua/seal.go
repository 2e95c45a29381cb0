package lua

// Seal makes a table read-only for good, with its metatable and the tables it
// holds. Scripts never count a sealed table toward their memory.
func (vm *VM) Seal(t *Table) {
	if t == nil || t.epoch == readOnly {
		return
	}
	t.epoch = readOnly
	for i := range t.nodes {
		if n := &t.nodes[i]; n.key.isString() {
			name := stringConstant(n.key.text())
			n.key = name.Value
			if !vm.active {
				vm.names = append(vm.names, name)
			}
		}
	}
	for _, v := range t.All() {
		vm.Seal(v.AsTable())
	}
	vm.Seal(t.meta)
}

// SealGlobals makes a table fit to be the globals of a call: it is sealed, and
// reading a name that it lacks is an error.
func (vm *VM) SealGlobals(t *Table) {
	// Both keys must exist together before they are left without a value.
	for _, v := range [...]Value{True, Nil} {
		vm.Set(t, keysName.Value, v)
		vm.Set(t, argvName.Value, v)
	}
	vm.SetMetatable(t, vm.NewLibrary(Library{"__index": missingGlobal}))
	vm.Seal(t)
}

func missingGlobal(c Call) Value {
	if len(c.Args) != 2 {
		c.Errorf("Wrong number of arguments to luaProtectedTableError")
	}
	name, ok := c.ToString(c.Args[1])
	if !ok {
		c.Errorf("Second argument to luaProtectedTableError must be a string or number")
	}
	return c.Errorf("Script attempted to access nonexistent global variable '%s'", CString(name.text()))
}

// SetStringMetatable seals a table and makes it the metatable of all strings.
func (vm *VM) SetStringMetatable(t *Table) {
	vm.Seal(t)
	vm.stringMeta = t
}

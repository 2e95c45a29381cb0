// Package luatest runs scripts in tests, on our VM and on a real Redis, and
// describes what they did in a form that can be compared.
package luatest

import (
	_ "embed"
	"errors"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/lua/stdlib"
	"github.com/riffledb/riffle/internal/redistest"
)

//go:embed describe.lua
var describe string

// Machine is a VM with all the libraries.
type Machine struct {
	*lua.VM
	Globals *lua.Table
}

// New returns a machine. Its table "host" holds the given functions.
func New(options lua.Options, host lua.Library) Machine {
	vm := lua.New(options)
	globals := stdlib.Open(vm)
	vm.SetField(globals, "host", vm.NewLibrary(host).Value())
	vm.SealGlobals(globals)
	return Machine{vm, globals}
}

// ErrTooLong ends a script on a machine from [NewBounded].
var ErrTooLong = errors.New("script ran too long")

// NewBounded returns a machine for arbitrary input: it has little memory, and
// ends every call within milliseconds.
func NewBounded() Machine {
	return New(lua.Options{MaxMemory: 8 << 20, Hook: func() error { return ErrTooLong }}, nil)
}

// Compile compiles source that must be valid.
func Compile(t testing.TB, source string) *lua.Program {
	t.Helper()
	program, err := lua.Compile("@user_script", source)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// Bytes converts strings for KEYS or ARGV.
func Bytes(list ...string) [][]byte {
	converted := make([][]byte, len(list))
	for i, s := range list {
		converted[i] = []byte(s)
	}
	return converted
}

// Eval runs a script and returns its outcome as [Machine.Finish] does.
func (m Machine) Eval(t testing.TB, source string, argv ...string) string {
	t.Helper()
	return m.Finish(m.Run(Compile(t, source), m.Globals, nil, Bytes(argv...)))
}

// Finish releases a call, and returns its result, or "error: " and its error.
func (m Machine) Finish(result lua.Value, err error) string {
	defer m.Release()
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.Clone((&lua.Error{Value: result}).Error())
}

// Describer compiles and runs a chunk, and renders all its results, or its
// error, on one line.
type Describer func(source string) string

// Ours returns a describer that runs on a new machine.
func Ours(t testing.TB) Describer {
	m, program := New(lua.Options{}, nil), Compile(t, describe)
	return func(source string) string { return m.Finish(m.Run(program, m.Globals, nil, Bytes(source))) }
}

// Redis returns a describer that runs on a new Redis server.
func Redis(t testing.TB) Describer {
	conn := redistest.Dial(t, redistest.StartRedis(t))
	sha := conn.Do("SCRIPT", "LOAD", describe).Text
	return func(source string) string { return conn.Do("EVALSHA", sha, "0", source).Text }
}

package lua

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/riffledb/riffle/internal/lua/compile"
	"github.com/riffledb/riffle/internal/lua/number"
)

// Error is an error that a script raised and did not catch.
type Error struct {
	// Value is what was raised: mostly a string that starts with a position,
	// or a table. Like a result, it is dead after [VM.Release].
	Value Value

	// Source and Line locate the innermost Lua function that was running.
	// Source is the name given to [Compile], such as "@user_script".
	Source string
	Line   int
}

// Error renders the value, so it too must be called before [VM.Release].
func (e *Error) Error() string {
	switch v := e.Value; v.Kind() {
	case KindString:
		return strings.Clone(v.text())
	case KindNumber:
		return string(number.Append(nil, v.float()))
	case KindBool:
		return fmt.Sprint(v.Truth())
	default:
		return v.Kind().String()
	}
}

// abort is the panic that carries the hook's error past every pcall.
type abort struct{ err error }

// Raise raises a value as an error. It does not return.
func (vm *VM) Raise(v Value) Value { panic(vm.newError(v)) }

// Throw is like Raise, but the running Go function must return what it returns.
// If only Lua functions lie between that and a [VM.Try], they are left as by a
// yield, at a fraction of the cost of a panic.
func (vm *VM) Throw(v Value) Value {
	if vm.trying == 0 || vm.trying != vm.nesting {
		vm.Raise(v)
	}
	vm.thrown = vm.newError(v)
	return Value{bits: tagYielded}
}

func (vm *VM) newError(v Value) *Error {
	vm.raised = v
	source, line := vm.Position()
	return &Error{Value: v, Source: source, Line: line}
}

// Position locates the innermost Lua function that is running, or that was
// when the hook ended the call.
func (vm *VM) Position() (source string, line int) {
	for depth := vm.depth; depth > 0; depth-- {
		if fr := &vm.frames[depth]; fr.fn.proto != nil {
			return fr.fn.proto.program.name, fr.line()
		}
	}
	return "", 0
}

// Errorf raises a message that starts with the position of the running Go
// function's caller. It does not return.
func (vm *VM) Errorf(format string, args ...any) Value {
	return vm.Raise(vm.Message(1, fmt.Sprintf(format, args...)))
}

// Fail raises a message as the interpreter does: with the position of the
// running function, which a Go function lacks.
func (vm *VM) Fail(message string) { vm.Raise(vm.Message(0, message)) }

// Message joins parts after a position such as "user_script:1: ". That is of the
// function some levels up from the running one, and is left out if it is not Lua code.
func (vm *VM) Message(level int, parts ...string) Value {
	where := vm.appendWhere(make([]byte, 0, 64), level)
	b := vm.NewBuilder()
	b.Commit(append(b.Room(len(where)), where...))
	for _, part := range parts {
		b.Add(part)
	}
	return b.Finish()
}

func (vm *VM) appendWhere(b []byte, level int) []byte {
	depth := vm.depth
	for ; level > 0 && depth > 0; depth-- {
		level--
		if fr := &vm.frames[depth]; fr.fn.proto != nil {
			level -= int(fr.tailCalls)
		}
	}
	fr := &vm.frames[depth]
	if level != 0 || fr.fn.proto == nil {
		return b
	}
	b = append(append(b, displayName(fr.fn.proto.program.name, runtimeNameSize)...), ':')
	return append(strconv.AppendInt(b, int64(fr.line()), 10), ": "...)
}

// noRegister stands for the register of a value that is not an operand.
const noRegister = -1

// misuse says that an action does not apply to the value in a register.
func (vm *VM) misuse(action string, v Value, register int) Value {
	if register != noRegister {
		fr := &vm.frames[vm.depth]
		_, pc := fr.instruction()
		if origin, ok := fr.fn.proto.Origin(pc, register); ok {
			return vm.Message(0, "attempt to ", action, " ", origin.Kind, " '", CString(origin.Name), "' (a ", v.Kind().String(), " value)")
		}
	}
	return vm.Message(0, "attempt to ", action, " a ", v.Kind().String(), " value")
}

// failType raises a misuse. Within an instruction it does so by [VM.Throw], so
// the caller must return at once, to [VM.step].
func (vm *VM) failType(action string, v Value, register int) Value {
	message := vm.misuse(action, v, register)
	if vm.frames[vm.depth].fn.proto == nil {
		vm.Raise(message)
	}
	return vm.Throw(message)
}

// catch, when deferred, turns the end of a script by panic into an error.
func (vm *VM) catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *Error:
		*err = r
	case abort:
		*err = r.err
	default:
		panic(r)
	}
}

// Try calls a value and pushes all its results. If that raises an error, Try
// pushes nothing and returns the error.
func (vm *VM) Try(callee Value, args ...Value) *Error {
	return vm.protect(func() {
		vm.trying = vm.nesting + 1
		vm.callFromGo(callee, args, compile.All)
	})
}

// protect runs body within a Go function, and unwinds to that if it raises an error.
func (vm *VM) protect(body func()) (failure *Error) {
	depth, top, nesting, trying, built := vm.depth, vm.top, vm.nesting, vm.trying, len(vm.scratch)
	defer func() {
		thrown := vm.thrown
		vm.trying, vm.thrown = trying, nil
		if failure = cmp.Or(scriptError(recover()), thrown); failure == nil {
			return
		}
		vm.closeFrom(top)
		clear(vm.stack[top:min(max(vm.top, vm.firstFree(), top), len(vm.stack))]) // Or it would still count as in use.
		vm.depth, vm.top, vm.nesting, vm.scratch = depth, top, nesting, vm.scratch[:built]
	}()
	body()
	return nil
}

// scriptError returns a recovered panic if a script may catch it, and otherwise resumes it.
func scriptError(recovered any) *Error {
	failure, ok := recovered.(*Error)
	if !ok && recovered != nil {
		panic(recovered)
	}
	return failure
}

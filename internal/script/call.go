package script

import (
	"errors"
	"math"
	"strconv"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/resp"
)

// What a command counts toward the VM's next call of the hook.
const (
	briefWork    = 8
	bytesPerWork = 64
	// The size of a slow command and its reply says nothing of the time it took.
	slowWork = 1 << 10
	// allWork makes the VM call the hook at once.
	allWork = 1 << 30
)

// assuredReply leaves room for the error that replaces a reply for which there is no memory.
const assuredReply = 64 << 10

var (
	errNoCommand      = errors.New("ERR Please specify at least one argument for this redis lib call")
	errArgumentType   = errors.New("ERR Lua redis lib command arguments must be strings or integers")
	errUnknownCommand = errors.New("ERR Unknown Redis command called from script")
	errCommandArity   = errors.New("ERR Wrong number of args calling Redis command from script")
	errNotInScripts   = errors.New("ERR This Redis command is not allowed from script")
	errReadOnly       = errors.New("ERR Write commands are not allowed from read-only scripts.")
)

// call is redis.call.
func (r *runner) call(c lua.Call) lua.Value {
	result, failed := r.execute(c)
	if failed {
		c.Raise(result)
	}
	return result
}

// protectedCall is redis.pcall.
func (r *runner) protectedCall(c lua.Call) lua.Value {
	result, _ := r.execute(c)
	return result
}

// execute runs the command that c's arguments spell.
func (r *runner) execute(c lua.Call) (result lua.Value, failed bool) {
	if err := r.takeArgs(c.Args); err != nil {
		return errorTable(c.VM, err.Error()), true
	}
	r.replies.Truncate(0)
	r.replies.Assured = assuredReply
	cmd, err := r.admit()
	if err == nil {
		err = r.session.Call(cmd, r.args, &r.replies)
		c.Spend(workOf(cmd, r.args, r.replies.Len()))
	} else {
		r.session.CountRejection(r.args)
	}
	if err != nil {
		r.session.CountCallError(err)
		r.replies.Starved = false
		r.replies.Error(err.Error())
	}
	result, _ = decode(c.VM, r.replies.Buf)
	return result, err != nil
}

// workOf estimates what a command has cost.
func workOf(cmd *command.Command, args resp.Args, replySize int) int {
	work := slowWork
	if cmd.Is(command.Fast | command.Brief) {
		work = briefWork
	}
	for _, arg := range args {
		work += 1 + len(arg)/bytesPerWork
	}
	return work + replySize/bytesPerWork
}

// takeArgs sets r.args, which share the bytes of the strings among values.
func (r *runner) takeArgs(values []lua.Value) error {
	if len(values) == 0 {
		return errNoCommand
	}
	r.args, r.numbers = r.args[:0], r.numbers[:0]
	for _, v := range values {
		arg := v.Bytes()
		if arg == nil {
			f, ok := v.AsNumber()
			if !ok {
				return errArgumentType
			}
			start := len(r.numbers)
			r.numbers = appendArgument(r.numbers, f)
			arg = r.numbers[start:len(r.numbers):len(r.numbers)]
		}
		r.args = append(r.args, arg)
	}
	return nil
}

// appendArgument spells f in full, where Lua would round it to 14 digits.
func appendArgument(dst []byte, f float64) []byte {
	switch {
	case math.Abs(f) <= 1<<62 && f == float64(int64(f)):
		return strconv.AppendInt(dst, int64(f), 10)
	case math.IsNaN(f) && math.Signbit(f):
		return append(dst, "-nan"...)
	}
	return number.AppendFloat(dst, f)
}

// admit returns the command that r.args call, if the job may run it.
func (r *runner) admit() (*command.Command, error) {
	cmd, arityFits := r.session.Engine().Table().Resolve(r.args)
	switch {
	case cmd == nil:
		return nil, errUnknownCommand
	case !arityFits:
		return nil, errCommandArity
	case cmd.Is(command.NoScript):
		return nil, errNotInScripts
	case r.session.Restricted():
		if err := r.session.AuthorizeScript(cmd, r.args); err != nil {
			return nil, err
		}
	}
	switch tentative := r.session.Tx().Tentative(); {
	case tentative && cmd.CheckUndoable() != nil:
		return nil, cmd.CheckUndoable()
	case r.readOnly && cmd.Is(command.Propagates):
		return nil, errReadOnly
	case r.wrote || !cmd.Is(command.Write):
		// Once a script has written, nothing may stop it halfway.
		return cmd, nil
	case r.readOnly:
		return nil, errReadOnly
	case cmd.Is(command.DenyOOM) && r.routine.flags&undeclared != 0 && r.session.OutOfMemory():
		return nil, command.ErrOOM
	case r.watched && !tentative && !r.watchdog.allowWrite():
		r.vm.Spend(allWork) // The hook ends the script, past any pcall.
		return nil, errKilled
	}
	r.wrote = true
	return cmd, nil
}

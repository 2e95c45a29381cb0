package script

import (
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/resp"
)

// firstKey is where the keys start in a command that runs Lua.
const firstKey = 3

// A routine is what EVAL or FCALL runs. It has a program or a callback.
type routine struct {
	name     string
	flags    flags
	program  *lua.Program
	callback *lua.Function
}

// A runner runs Lua for the holder of the turn.
type runner struct {
	// vm is made on first use: a server that runs no script does not pay for it.
	vm *lua.VM
	// Scripts, functions and libraries being loaded see different globals.
	scriptGlobals, functionGlobals, loadGlobals *lua.Table

	job
	watchdog watchdog

	// These serve one redis.call after another.
	args    resp.Args
	numbers []byte // The text of the arguments that were numbers.
	replies resp.Writer
}

// A job is one use of the VM: to run a routine, or else to load a library.
type job struct {
	session  *command.Session
	routine  *routine
	request  resp.Args
	loading  *library
	readOnly bool
	wrote    bool
	pace
}

// begin starts a job, which [runner.end] must follow.
func (r *runner) begin(s *command.Session) {
	if r.vm == nil {
		r.vm = lua.New(lua.Options{MaxMemory: maxMemory, Hook: r.check})
		r.openGlobals()
	}
	r.session, r.replies.RESP3 = s, false
}

func (r *runner) end() {
	const keptBytes, keptArgs = 1 << 20, 1 << 10
	if r.watched {
		r.watchdog.release()
	}
	if !r.started.IsZero() {
		r.session.TookLong()
	}
	r.vm.Release()
	r.job = job{}
	if cap(r.replies.Buf) > keptBytes {
		r.replies.Buf = nil
	}
	if cap(r.args) > keptArgs {
		r.args, r.numbers = nil, nil
	}
	clear(r.args) // They point into the client's input.
	r.args = r.args[:0]
}

var (
	errWritesInReadOnly = errors.New("ERR Can not execute a script with write flag using *_ro command.")
	errNoCluster        = errors.New("ERR Can not run script on cluster, 'no-cluster' flag is set.")
)

// run runs a routine for a request that names some keys, and writes its reply.
func (r *runner) run(s *command.Session, what *routine, request resp.Args, keyCount int, readOnly bool, w *resp.Writer) (err error) {
	db, keys, argv := s.Tx().DB(), request[firstKey:][:keyCount], request[firstKey+keyCount:]
	if s.Clustered() {
		if what.flags&noCluster != 0 {
			return errNoCluster
		}
		s.Confine(keys, what.flags&(undeclared|allowCrossSlotKeys) == 0)
	}
	if declaresWrites := what.flags&(undeclared|noWrites) == 0; declaresWrites {
		if readOnly {
			return errWritesInReadOnly
		}
		if err := s.AdmitWrite(0); err != nil {
			return err
		}
		if what.flags&allowOOM == 0 && s.OutOfMemory() {
			return command.ErrOOM
		}
	}
	if err := s.AdmitStale(); err != nil && what.flags&allowStale == 0 {
		return err
	}
	r.begin(s)
	r.routine, r.request, r.readOnly = what, request, readOnly || what.flags&noWrites != 0
	if what.flags&allOrNothing == 0 {
		err = r.evaluate(keys, argv, w)
	} else {
		err = r.evaluateAtomically(keys, argv, w)
	}
	s.Select(db)
	r.end()
	return err
}

// evaluateAtomically undoes the routine's writes if its reply is an error,
// whether raised or returned: the client cannot tell which it was.
func (r *runner) evaluateAtomically(keys, argv resp.Args, w *resp.Writer) error {
	tx, mark := r.session.Tx(), w.Len()
	start := tx.Begin()
	err := r.evaluate(keys, argv, w)
	if err != nil || command.ErrorReply(w, mark) != nil {
		tx.Rollback(start)
	} else {
		tx.Commit()
	}
	return err
}

func (r *runner) evaluate(keys, argv resp.Args, w *resp.Writer) (err error) {
	var result lua.Value
	if what := r.routine; what.program != nil {
		result, err = r.vm.Run(what.program, r.scriptGlobals, keys, argv)
	} else {
		result, err = r.vm.Invoke(what.callback, r.functionGlobals, keys, argv)
	}
	if err != nil {
		return r.locate(err)
	}
	return r.reply(w, result)
}

// locate returns the reply for an error that ended a routine: what, and where.
func (r *runner) locate(err error) error {
	source, line := r.vm.Position()
	if raised, ok := errors.AsType[*lua.Error](err); ok {
		source, line = raised.Source, raised.Line
	}
	return fmt.Errorf("%s script: %s, on %s:%d.", describe(err), r.routine.name, source, line)
}

// describe returns the text of an error from the VM, starting with its code.
func describe(err error) string {
	raised, ok := errors.AsType[*lua.Error](err)
	if !ok {
		return err.Error()
	}
	t := raised.Value.AsTable()
	if t == nil {
		return "ERR " + lua.CString(raised.Error())
	}
	if text := t.Field("err"); isText(text) {
		return lua.CString((&lua.Error{Value: text}).Error())
	}
	return "ERR unknown error"
}

// isText reports whether Lua converts v to a string by itself.
func isText(v lua.Value) bool { return v.Kind() == lua.KindString || v.Kind() == lua.KindNumber }

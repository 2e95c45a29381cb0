package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/glob"
	"github.com/riffledb/riffle/internal/lua"
	"github.com/riffledb/riffle/internal/resp"
)

func (h *Host) functionCommands() []command.Command {
	const writes = holdsTurn | command.Write
	return append(runCommands("FCALL", "function", "Call a function", h.fcall, h.byFunctionName), command.Command{
		Name: "FUNCTION", Summary: "Manage libraries of functions.", Arity: -2,
		Subcommands: []command.Command{
			{
				Name: "LOAD", Syntax: "[REPLACE] code", Summary: "Create a library, and return its name.",
				Arity: -3, Flags: writes | command.DenyOOM, Serve: h.serveFunctionLoad,
			},
			{
				Name: "LIST", Syntax: "[LIBRARYNAME pattern] [WITHCODE]", Summary: "Describe the libraries and their functions.",
				Arity: -2, Flags: holdsTurn | command.Undoable, Serve: h.serveFunctionList,
			},
			{
				Name: "DELETE", Syntax: "library", Summary: "Delete a library.",
				Arity: 3, Flags: writes, Serve: h.serveFunctionDelete,
			},
			{
				Name: "FLUSH", Syntax: "[ASYNC|SYNC]", Summary: "Delete every library.",
				Arity: -2, Flags: writes, Serve: h.serveFunctionFlush,
			},
			{
				Name: "DUMP", Summary: "Return every library, in Redis's serialized form.",
				Arity: 2, Flags: holdsTurn | command.Undoable, Serve: h.serveFunctionDump,
			},
			{
				Name: "RESTORE", Syntax: "payload [FLUSH|APPEND|REPLACE]", Summary: "Create the libraries in a dump, all or none.",
				Arity: -3, Flags: writes | command.DenyOOM, Serve: h.serveFunctionRestore,
			},
			{
				Name: "KILL", Summary: "Stop the running function, if it has not written.",
				Arity: 2, Flags: interrupts, Serve: h.serveKill(errBusyFunction),
			},
			{
				Name: "STATS", Summary: "Describe the running function, and count what is loaded.",
				Arity: 2, Flags: interrupts, Serve: h.serveFunctionStats,
			},
		},
	})
}

var (
	errNoFunction    = errors.New("ERR Function not found")
	errNoLibrary     = errors.New("ERR Library not found")
	errKeyCount      = errors.New("ERR Bad number of keys provided")
	errNoPattern     = errors.New("ERR library name argument was not given")
	errFunctionFlush = errors.New("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
)

func errTooManyArgs(subcommand []byte) error {
	return fmt.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try FUNCTION HELP.", subcommand)
}

// quotable returns what Redis keeps of text at the end of an error.
func quotable[T string | []byte](text T) string {
	return strings.TrimRight(lua.CString(string(text)), "\r\n")
}

func (h *Host) fcall(s *command.Session, args resp.Args, w *resp.Writer, readOnly bool) error {
	f := findFolded(h.catalog.functions, args[1])
	if f == nil {
		return errNoFunction
	}
	keys, err := keyCount(args, errKeyCount)
	if err != nil {
		return err
	}
	return h.runner.run(s, &f.routine, args, keys, readOnly, w)
}

func (h *Host) serveFunctionLoad(s *command.Session, args resp.Args, w *resp.Writer) error {
	options, source := args[2:len(args)-1], args[len(args)-1]
	for _, option := range options {
		if !resp.Is(option, "replace") {
			return fmt.Errorf("ERR Unknown option given: %s", quotable(option))
		}
	}
	lib, err := h.loadInto(&h.catalog, s, source, len(options) > 0)
	if err != nil {
		return err
	}
	s.Tx().NoteChange()
	w.BulkString(lib.name)
	return nil
}

func (h *Host) serveFunctionDelete(s *command.Session, args resp.Args, w *resp.Writer) error {
	if !h.catalog.remove(string(args[2])) {
		return errNoLibrary
	}
	s.Tx().NoteChange()
	w.OK()
	return nil
}

func (h *Host) serveFunctionFlush(s *command.Session, args resp.Args, w *resp.Writer) error {
	if len(args) > 3 {
		return errTooManyArgs(args[1])
	}
	if !isFlushMode(args[2:]) {
		return errFunctionFlush
	}
	if h.catalog.flush() {
		s.Tx().NoteChange()
	}
	w.OK()
	return nil
}

func (h *Host) serveFunctionList(_ *command.Session, args resp.Args, w *resp.Writer) error {
	libraries, withCode, filtered := h.catalog.sorted(), false, false
	for i := 2; i < len(args); i++ {
		switch {
		case resp.Is(args[i], "withcode") && !withCode:
			withCode = true
		case resp.Is(args[i], "libraryname") && !filtered:
			if i++; i == len(args) {
				return errNoPattern
			}
			pattern := string(args[i])
			libraries = slices.DeleteFunc(libraries, func(lib *library) bool { return !glob.MatchFold(pattern, lib.name) })
			filtered = true
		default:
			return fmt.Errorf("ERR Unknown argument %s", quotable(args[i]))
		}
	}
	w.Array(len(libraries))
	for _, lib := range libraries {
		lib.describe(w, withCode)
	}
	return nil
}

func (lib *library) describe(w *resp.Writer, withCode bool) {
	if withCode {
		w.Map(4)
	} else {
		w.Map(3)
	}
	writeStrings(w, "library_name", lib.name, "engine", engineName, "functions")
	w.Array(len(lib.functions))
	for _, f := range inOrder(lib.functions) {
		f.describe(w)
	}
	if withCode {
		writeStrings(w, "library_code", lib.source)
	}
}

func (f *function) describe(w *resp.Writer) {
	w.Map(3)
	writeStrings(w, "name", f.name, "description")
	if f.description == nil {
		w.Null()
	} else {
		w.BulkString(*f.description)
	}
	w.BulkString("flags")
	names := f.flags.names()
	w.Set(len(names))
	for _, name := range names {
		w.Status(name)
	}
}

func (h *Host) serveFunctionStats(s *command.Session, _ resp.Args, w *resp.Writer) error {
	if err := s.Engine().Keyspace().Busy(); errors.Is(err, errBusyScript) {
		return err
	}
	w.Map(2)
	w.BulkString("running_script")
	h.runner.watchdog.inspect(func(running *suspect) {
		if running == nil || running.routine.callback == nil {
			w.Null()
		} else {
			running.describe(w)
		}
	})
	w.BulkString("engines")
	w.Map(1)
	w.BulkString(engineName)
	w.Map(2)
	w.BulkString("libraries_count")
	w.Int64(h.catalog.libraryCount.Load())
	w.BulkString("functions_count")
	w.Int64(h.catalog.functionCount.Load())
	return nil
}

func (s *suspect) describe(w *resp.Writer) {
	w.Map(3)
	writeStrings(w, "name", s.routine.name, "command")
	w.Array(len(s.request))
	for _, arg := range s.request {
		w.Bulk(arg)
	}
	w.BulkString("duration_ms")
	w.Int64(time.Since(s.started).Milliseconds())
}

func writeStrings(w *resp.Writer, texts ...string) {
	for _, text := range texts {
		w.BulkString(text)
	}
}

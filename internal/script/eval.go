package script

import (
	"errors"
	"slices"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/number"
	"github.com/riffledb/riffle/internal/resp"
)

const (
	// holdsTurn is for commands that use the host, and interrupts for those
	// that must get through while a script is using it.
	holdsTurn  = command.NoScript | command.Roaming
	interrupts = command.NoScript | command.AllowBusy
)

func (h *Host) evalCommands() []command.Command {
	return slices.Concat(
		runCommands("EVAL", "script", "Run a Lua script", h.eval, h.bySource),
		runCommands("EVALSHA", "sha1", "Run a cached script", h.evalSHA, h.byDigest),
		[]command.Command{{
			Name: "SCRIPT", Summary: "Manage cached scripts.", Arity: -2,
			Subcommands: []command.Command{
				{
					Name: "LOAD", Syntax: "script", Summary: "Compile and keep a script, and return its SHA-1.",
					Arity: 3, Flags: holdsTurn | command.Stale, Serve: h.serveScriptLoad,
				},
				{
					Name: "EXISTS", Syntax: "sha1 [sha1 ...]", Summary: "Report which of the scripts are cached.",
					Arity: -3, Flags: holdsTurn | command.Undoable, Serve: h.serveScriptExists,
				},
				{
					Name: "SHOW", Syntax: "sha1", Summary: "Return the source of a cached script.",
					Arity: 3, Flags: holdsTurn | command.Stale | command.Undoable, Serve: h.serveScriptShow,
				},
				{
					Name: "FLUSH", Syntax: "[ASYNC|SYNC]", Summary: "Forget every script.",
					Arity: -2, Flags: holdsTurn, Serve: h.serveScriptFlush,
				},
				{
					Name: "KILL", Summary: "Stop the running script, if it has not written.",
					Arity: 2, Flags: interrupts, Serve: h.serveKill(errBusyScript),
				},
				{
					Name: "DEBUG", Syntax: "NO", Summary: "Confirm that scripts run without a debugger.",
					Arity: 3, Flags: command.NoScript, Serve: serveScriptDebug,
				},
			},
		}},
	)
}

// A runHandler serves a command that runs Lua, or its read-only twin.
type runHandler func(s *command.Session, args resp.Args, w *resp.Writer, readOnly bool) error

// A routineFinder returns the routine that a command's first argument means, or nil.
type routineFinder func(s *command.Session, subject []byte) *routine

func (h *Host) bySource(s *command.Session, source []byte) *routine {
	if found, err := h.cache.obtain(s, source); err == nil {
		return &found.routine
	}
	return nil
}

func (h *Host) byDigest(_ *command.Session, digest []byte) *routine {
	if found := h.cache.find(digest); found != nil {
		return &found.routine
	}
	return nil
}

func (h *Host) byFunctionName(_ *command.Session, name []byte) *routine {
	if found := findFolded(h.catalog.functions, name); found != nil {
		return &found.routine
	}
	return nil
}

// runCommands declares a command that runs Lua, and its read-only twin.
func runCommands(name, subject, summary string, run runHandler, find routineFinder) []command.Command {
	plain := command.Command{
		Name: name, Syntax: subject + " numkeys [key ...] [arg ...]", Summary: summary + ".",
		Arity: -3, Keys: command.KeysCounted(2, 1, command.RW|command.Access|command.Update),
		Flags: holdsTurn | command.Brief | command.Stale | command.SkipMonitor | command.NoMandatoryKeys | command.Undoable,
		Serve: func(s *command.Session, args resp.Args, w *resp.Writer) error { return run(s, args, w, false) },
	}
	twin := plain
	plain.WritesIf = func(s *command.Session, args resp.Args) bool {
		found := find(s, args[1])
		return found == nil || found.flags&noWrites == 0
	}
	twin.Name, twin.Summary = name+"_RO", summary+" that may not write."
	twin.Keys, twin.Flags = command.KeysCounted(2, 1, command.RO|command.Access), plain.Flags|command.ReadOnly
	twin.Serve = func(s *command.Session, args resp.Args, w *resp.Writer) error { return run(s, args, w, true) }
	return []command.Command{plain, twin}
}

var (
	errNoScript      = errors.New("NOSCRIPT No matching script. Please use EVAL.")
	errNothingToShow = errors.New("NOSCRIPT No matching script.")
	errTooManyKeys   = errors.New("ERR Number of keys can't be greater than number of args")
	errNegativeKeys  = errors.New("ERR Number of keys can't be negative")
	errScriptFlush   = errors.New("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	errDebugMode     = errors.New("ERR Use SCRIPT DEBUG YES/SYNC/NO")
	errNoDebugger    = errors.New("ERR Riffle has no Lua debugger; use redis.log to trace a script")
)

// keyCount reads the numkeys of a command that runs Lua.
func keyCount(args resp.Args, notANumber error) (int, error) {
	switch n, ok := number.ParseInt(args[2]); {
	case !ok:
		return 0, notANumber
	case n > int64(len(args)-firstKey):
		return 0, errTooManyKeys
	case n < 0:
		return 0, errNegativeKeys
	default:
		return int(n), nil
	}
}

func (h *Host) eval(s *command.Session, args resp.Args, w *resp.Writer, readOnly bool) error {
	keys, err := keyCount(args, resp.ErrNotInteger)
	if err != nil {
		return err
	}
	found, err := h.cache.obtain(s, args[1])
	if err != nil {
		return err
	}
	return h.runScript(s, found, args, keys, readOnly, w)
}

func (h *Host) evalSHA(s *command.Session, args resp.Args, w *resp.Writer, readOnly bool) error {
	if len(args[1]) != digestLen {
		return errNoScript
	}
	keys, err := keyCount(args, resp.ErrNotInteger)
	if err != nil {
		return err
	}
	found := h.cache.find(args[1])
	if found == nil {
		return errNoScript
	}
	return h.runScript(s, found, args, keys, readOnly, w)
}

func (h *Host) runScript(s *command.Session, found *script, args resp.Args, keys int, readOnly bool, w *resp.Writer) error {
	h.cache.use(found)
	err := h.runner.run(s, &found.routine, args, keys, readOnly, w)
	if s.Clustered() {
		h.share(s, found)
	}
	return err
}

func (h *Host) serveScriptLoad(s *command.Session, args resp.Args, w *resp.Writer) error {
	found, err := h.cache.obtain(s, args[2])
	if err != nil {
		return err
	}
	// What a member loaded while it followed is in no log yet.
	if h.cache.unlist(found) || s.Clustered() && !found.shared {
		s.Tx().NoteChange()
	}
	found.shared = found.shared || s.Tx().Logging() || s.Tx().Replaying()
	w.BulkString(found.name)
	return nil
}

func (h *Host) serveScriptExists(_ *command.Session, args resp.Args, w *resp.Writer) error {
	w.Array(len(args) - 2)
	for _, digest := range args[2:] {
		w.Flag(h.cache.find(digest) != nil)
	}
	return nil
}

func (h *Host) serveScriptShow(_ *command.Session, args resp.Args, w *resp.Writer) error {
	found := h.cache.find(args[2])
	if found == nil {
		return errNothingToShow
	}
	w.BulkString(found.source)
	return nil
}

func (h *Host) serveScriptFlush(s *command.Session, args resp.Args, w *resp.Writer) error {
	if !isFlushMode(args[2:]) {
		return errScriptFlush
	}
	if h.cache.hasLoaded() || s.Clustered() {
		s.Tx().NoteChange()
	}
	h.cache.flush()
	w.OK()
	return nil
}

// isFlushMode accepts either mode, or none. The garbage collector makes every
// flush both immediate and free of waiting.
func isFlushMode(options resp.Args) bool {
	return len(options) == 0 || len(options) == 1 && (resp.Is(options[0], "sync") || resp.Is(options[0], "async"))
}

func serveScriptDebug(_ *command.Session, args resp.Args, w *resp.Writer) error {
	switch mode := args[2]; {
	case resp.Is(mode, "yes"), resp.Is(mode, "sync"):
		return errNoDebugger
	case !resp.Is(mode, "no"):
		return errDebugMode
	}
	w.OK()
	return nil
}

package command

import (
	"errors"
	"fmt"

	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/resp"
)

const administrative = Admin | NoScript | Loading | Stale

var adminCommands = []Command{
	{
		Name: "CONFIG", Summary: "Read and change settings.", Arity: -2,
		Subcommands: []Command{
			{
				Name: "GET", Syntax: "pattern [pattern ...]", Summary: "Return the settings whose names match.",
				Arity: -3, Flags: administrative | Undoable, Serve: serveConfigGet,
			},
			{
				Name: "SET", Syntax: "name value [name value ...]", Summary: "Change settings, all or none.",
				Arity: -4, Flags: administrative, Serve: serveConfigSet,
			},
			{
				Name: "REWRITE", Summary: "Write the settings to the configuration file.",
				Arity: 2, Flags: administrative, Serve: serveConfigRewrite,
			},
			{
				Name: "RESETSTAT", Summary: "Set the counters of INFO to zero.",
				Arity: 2, Flags: administrative, Serve: serveConfigResetStat,
			},
		},
	},
	{
		Name: "TIME", Summary: "Return the server's time, in seconds and microseconds.",
		Arity: 1, Flags: Loading | Stale | Fast | Undoable, Serve: serveTime,
	},
	{
		Name: "SHUTDOWN", Syntax: "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]", Summary: "Stop the server.",
		Arity: -1, Flags: administrative | NoMulti | AllowBusy, Serve: serveShutdown,
	},
}

func serveConfigGet(s *Session, args resp.Args, w *resp.Writer) error {
	found := s.engine.Config().Get(argStrings(args[2:])...)
	w.Map(len(found))
	for _, setting := range found {
		w.BulkString(setting.Name)
		w.BulkString(setting.Value)
	}
	return nil
}

func serveConfigSet(s *Session, args resp.Args, w *resp.Writer) error {
	if len(args)%2 != 0 {
		return errSyntax
	}
	var changes []config.Setting
	for i := 2; i < len(args); i += 2 {
		changes = append(changes, config.Setting{Name: string(args[i]), Value: string(args[i+1])})
	}
	next, err := s.engine.reconfigure(changes, s.peer.Local)
	if err != nil {
		return fmt.Errorf("ERR %w", err)
	}
	s.config, *s.tx.Limits() = next, limitsOf(next)
	s.obeyMaxMemory()
	if done := s.engine.options.Storage.Reconfigured(); done != nil && !s.nested {
		s.tx.Yield()
		if err := <-done; err != nil {
			return fmt.Errorf("ERR the settings have changed, but appendonly has not taken effect and will be retried: %w", err)
		}
	}
	w.OK()
	return nil
}

func (e *Engine) reconfigure(changes []config.Setting, local bool) (*config.Config, error) {
	e.configMu.Lock()
	defer e.configMu.Unlock()
	with := e.Config().With
	if e.Config().EnableProtectedConfigs.Includes(local) {
		with = e.Config().WithProtected
	}
	next, notices, err := with(changes...)
	if err == nil {
		err = e.options.Reconfigure(next, changes)
	}
	if err != nil {
		return nil, err
	}
	for _, notice := range notices {
		e.Log().Warn(notice)
	}
	e.followRequirePass(next)
	e.config.Store(next)
	e.ledger.distributes.Store(next.LatencyTracking)
	e.keyspace.SetLimits(limitsOf(next))
	e.keyspace.SetBudget(budgetOf(next))
	e.heedEvents(next)
	return next, nil
}

func serveConfigRewrite(s *Session, _ resp.Args, w *resp.Writer) error {
	s.tx.Yield()
	s.engine.configMu.Lock()
	defer s.engine.configMu.Unlock()
	if err := s.engine.Config().Rewrite(s.engine.defineUsers); err != nil {
		return fmt.Errorf("ERR %w", err)
	}
	w.OK()
	return nil
}

func serveConfigResetStat(s *Session, _ resp.Args, w *resp.Writer) error {
	s.worker.Publish()
	s.engine.counters.reset()
	s.engine.ledger.reset()
	s.engine.slowlog.resetTotals()
	s.engine.denials.ResetCounts()
	s.engine.keyspace.ResetStats()
	s.engine.excess.reset()
	w.OK()
	return nil
}

func serveTime(s *Session, _ resp.Args, w *resp.Writer) error {
	if !s.nested {
		s.tx.Elapse() // Within a script or MULTI, time stands still.
	}
	now := s.tx.NowMicros()
	w.Array(2)
	w.BulkInt(now / 1e6)
	w.BulkInt(now % 1e6)
	return nil
}

var (
	errNoShutdown = errors.New("ERR No shutdown in progress.")
	errShutdown   = errors.New("ERR Errors trying to SHUTDOWN. Check logs.")
)

func serveShutdown(s *Session, args resp.Args, _ *resp.Writer) error {
	given := map[string]bool{}
	for _, arg := range args[1:] {
		switch option := lowerASCII(string(arg)); option {
		case "nosave", "save", "now", "force", "abort":
			given[option] = true
		default:
			return errSyntax
		}
	}
	switch busy := s.engine.keyspace.Busy(); {
	case given["abort"] && len(given) > 1, given["save"] && given["nosave"]:
		return errSyntax
	case given["abort"]:
		return errNoShutdown
	case busy != nil && !given["nosave"]:
		return busy
	}
	choice := SaveAsConfigured
	if given["save"] {
		choice = SaveAlways
	} else if given["nosave"] {
		choice = SaveNever
	}
	s.tx.Publish()
	s.tx.Yield()
	if err := s.engine.options.Storage.PrepareShutdown(choice); err != nil && !given["force"] {
		return errShutdown
	}
	s.closing = true
	s.engine.hurried.Store(given["now"])
	s.engine.options.Shutdown()
	return nil
}

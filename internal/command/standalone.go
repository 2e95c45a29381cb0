package command

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/riffledb/riffle/internal/resp"
)

// These are the answers of a server that has no replicas or modules.
var (
	waitCommands = []Command{
		{
			Name: "WAIT", Syntax: "numreplicas timeout", Summary: "Wait for replicas, of which there are none, to have the connection's writes.",
			Arity: 3, Flags: Blocking, Categories: AtConnection, Serve: serveWait,
		},
		{
			Name: "WAITAOF", Syntax: "numlocal numreplicas timeout", Summary: "Wait until the connection's writes are synced to disk.",
			Arity: 4, Flags: Blocking, Categories: AtConnection, Serve: serveWaitAOF,
		},
	}
	standaloneCommands = []Command{
		{
			Name: "ROLE", Summary: "Say that the server is a primary without replicas.",
			Arity: 1, Flags: NoScript | Loading | Stale | Fast | Undoable, Categories: AtAdmin | AtDangerous, Serve: serveRole,
		},
		replicaOfCommand("REPLICAOF"),
		replicaOfCommand("SLAVEOF"),
		{
			Name: "FAILOVER", Syntax: "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]", Summary: "Fail: there is no replica to hand over to.",
			Arity: -1, Flags: Admin | NoScript | Stale, Serve: serveFailover,
		},
		{
			Name: "MODULE", Summary: "Say that there are no modules.", Arity: -2,
			Subcommands: []Command{
				{Name: "LIST", Summary: "Return an empty list.", Arity: 2, Flags: Admin | NoScript | Undoable, Serve: serveModuleList},
				refusedCommand("MODULE", "LOAD path [arg [arg ...]]", Admin|NoScript, errNoModules),
				refusedCommand("MODULE", "LOADEX path [arg [arg ...]]", Admin|NoScript, errNoModules),
				refusedCommand("MODULE", "UNLOAD name", Admin|NoScript, errNoModules),
			},
		},
	}
)

var (
	errNoModules       = errors.New("ERR Riffle cannot load modules")
	errNoReplication   = errors.New("ERR Riffle cannot be a replica")
	errNoReplicas      = errors.New("ERR FAILOVER requires connected replicas.")
	errNoFailover      = errors.New("ERR No failover in progress.")
	errFailoverTimeout = errors.New("ERR FAILOVER timeout must be greater than 0")
	errNoJournal       = errors.New("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.")
)

// refusedCommand declares a command that always fails. parent is "" unless it is a subcommand.
func refusedCommand(parent, usage string, flags Flags, cause error) Command {
	name, syntax, _ := strings.Cut(usage, " ")
	required, _, optional := strings.Cut(usage, "[")
	arity := len(strings.Fields(parent + " " + required))
	if optional {
		arity = -arity
	}
	return Command{
		Name: name, Syntax: syntax, Summary: "Fail: " + strings.TrimPrefix(cause.Error(), "ERR ") + ".", Arity: arity, Flags: flags,
		Serve: func(*Session, resp.Args, *resp.Writer) error { return cause },
	}
}

func replicaOfCommand(name string) Command {
	return Command{
		Name: name, Syntax: "NO ONE", Summary: "Stay a primary.", Arity: 3, Flags: Admin | NoScript | Stale,
		Serve: func(_ *Session, args resp.Args, w *resp.Writer) error {
			if !is(args[1], "no") || !is(args[2], "one") {
				return errNoReplication
			}
			w.OK()
			return nil
		},
	}
}

func serveRole(_ *Session, _ resp.Args, w *resp.Writer) error {
	w.Array(3)
	w.BulkString("master")
	w.Int(0)
	w.Array(0)
	return nil
}

func serveModuleList(_ *Session, _ resp.Args, w *resp.Writer) error {
	w.Array(0)
	return nil
}

func serveFailover(_ *Session, args resp.Args, _ *resp.Writer) error {
	if len(args) == 2 && is(args[1], "abort") {
		return errNoFailover
	}
	for rest := args[1:]; len(rest) > 0; {
		switch {
		case is(rest[0], "force"):
			rest = rest[1:]
		case is(rest[0], "to") && len(rest) > 2:
			if _, err := parseInt(rest[2]); err != nil {
				return err
			}
			rest = rest[3:]
		case is(rest[0], "timeout") && len(rest) > 1:
			if millis, err := parseInt(rest[1]); err != nil {
				return err
			} else if millis <= 0 {
				return errFailoverTimeout
			}
			rest = rest[2:]
		default:
			return errSyntax
		}
	}
	return errNoReplicas
}

func serveWait(s *Session, args resp.Args, w *resp.Writer) error {
	replicas, err := parseInt(args[1])
	if err != nil {
		return err
	}
	timeout, err := parseTimeoutMillis(s.tx, args[2])
	if err != nil {
		return err
	}
	return awaitReplicas(replicas > 0, timeout, w, func(w *resp.Writer) { w.Int(0) })
}

func serveWaitAOF(s *Session, args resp.Args, w *resp.Writer) error {
	local, err := parseIntIn(args[1], 0, 1, nil)
	if err != nil {
		return err
	}
	replicas, err := parseIntIn(args[2], 0, math.MaxInt, errNotPositive)
	if err != nil {
		return err
	}
	timeout, err := parseTimeoutMillis(s.tx, args[3])
	if err != nil {
		return err
	}
	if local > 0 && !s.config.AppendOnly {
		return errNoJournal
	}
	if local > 0 && !s.nested {
		timeout = s.syncJournal(timeout)
	}
	s.awaitSeen()
	synced := s.config.AppendOnly && s.synced >= s.awaited && !s.tx.Wrote()
	return awaitReplicas(replicas > 0, timeout, w, func(w *resp.Writer) {
		w.Array(2)
		w.Flag(synced)
		w.Int(0)
	})
}

// syncJournal gives the journal some time, or if that is zero any, to sync
// what the session has seen. It returns how much is left.
func (s *Session) syncJournal(timeout time.Duration) time.Duration {
	s.tx.Yield()
	s.awaitSeen()
	start, done := time.Now(), make(chan error, 1)
	go func() { done <- s.engine.options.Storage.Sync() }()
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	select {
	case err := <-done:
		if err == nil {
			s.synced = s.awaited
		}
	case <-expired:
	}
	return min(timeout, max(timeout-time.Since(start), 1))
}

// awaitReplicas replies at once if none are wanted, and otherwise when time runs out.
func awaitReplicas(wanted bool, timeout time.Duration, w *resp.Writer, reply func(*resp.Writer)) error {
	if reply(w); wanted {
		return &wait{timeout: timeout, timedOut: reply}
	}
	return nil
}

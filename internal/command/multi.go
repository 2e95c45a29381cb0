package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

var multiCommands = []Command{
	{
		Name: "MULTI", Syntax: "[ATOMIC]",
		Summary: "Start queueing commands to run as one. With ATOMIC, if one fails, those before it are undone.",
		Arity:   -1, Flags: NoScript | Loading | Stale | Fast | AllowBusy | Immediate, Serve: serveMulti,
	},
	{
		Name: "EXEC", Summary: "Run the queued commands, unless a watched key has changed.",
		Arity: 1, Flags: NoScript | Loading | Stale | SkipSlowlog | Immediate, Serve: serveExec,
	},
	{
		Name: "DISCARD", Summary: "Drop the queued commands.",
		Arity: 1, Flags: NoScript | Loading | Stale | Fast | AllowBusy | Immediate, Serve: serveDiscard,
	},
	{
		Name: "WATCH", Syntax: "key [key ...]",
		Summary: "Make the next EXEC depend on these keys not changing.",
		Arity:   -2, Keys: KeyRange(1, -1, 1, RO), Flags: NoScript | Loading | Stale | Fast | AllowBusy | Immediate, Serve: serveWatch,
	},
	{
		Name: "UNWATCH", Summary: "Stop watching keys.",
		Arity: 1, Flags: NoScript | Loading | Stale | Fast | AllowBusy | Undoable, Serve: serveUnwatch,
	},
}

var (
	errMultiArity   = errors.New("ERR wrong number of arguments for 'multi' command")
	errNestedMulti  = errors.New("ERR MULTI calls can not be nested")
	errLoneExec     = errors.New("ERR EXEC without MULTI")
	errLoneDiscard  = errors.New("ERR DISCARD without MULTI")
	errWatchInMulti = errors.New("ERR WATCH inside MULTI is not allowed")
	errSpoiledMulti = errors.New("EXECABORT Transaction discarded because of previous errors.")
)

// multi is the commands that a session has queued.
type multi struct {
	open, atomic bool
	// spoiled means that a command could not be queued, so EXEC must fail.
	spoiled bool
	queue   []request
	flags   Flags // Those of all queued commands.
	// args and text hold copies of the requests. size counts their memory.
	args resp.Args
	text []byte
	size int
}

func (m *multi) add(r *request) {
	const chunk, argOverhead = 1024, 24
	if cap(m.args)-len(m.args) < len(r.args) {
		m.args = make(resp.Args, 0, max(len(r.args), min(2*cap(m.args), chunk)))
	}
	first := len(m.args)
	for _, arg := range r.args {
		// Earlier arguments point into the old buffer, so there is nothing to copy over.
		if cap(m.text)-len(m.text) < len(arg) {
			m.text = make([]byte, 0, max(len(arg), min(2*cap(m.text), 64*chunk)))
		}
		m.text = append(m.text, arg...)
		m.args = append(m.args, m.text[len(m.text)-len(arg):len(m.text):len(m.text)])
		m.size += len(arg) + argOverhead
	}
	m.queue = append(m.queue, request{command: r.command, args: m.args[first:]})
	m.flags |= r.command.Flags
}

// reset closes the block, and keeps its buffers if they are small.
func (m *multi) reset() {
	if m.size > 64<<10 {
		*m = multi{}
	} else {
		*m = multi{queue: m.queue[:0], args: m.args[:0], text: m.text[:0]}
	}
}

func (s *Session) endMulti() {
	s.multi.reset()
	s.engine.keyspace.Unwatch(&s.watch)
}

// abortExec ends the block whose EXEC was refused, and returns the reply.
func (s *Session) abortExec(cause error) error {
	s.endMulti()
	return fmt.Errorf("EXECABORT Transaction discarded because of: %s", strings.TrimPrefix(cause.Error(), "ERR "))
}

func serveMulti(s *Session, args resp.Args, w *resp.Writer) error {
	atomic := len(args) == 2 && is(args[1], "atomic")
	if len(args) > 1 && !atomic {
		s.multi.spoiled = s.multi.open // As in Redis, where this is a matter of arity.
		return errMultiArity
	}
	if s.multi.open {
		return errNestedMulti
	}
	s.multi.open, s.multi.atomic = true, atomic
	w.OK()
	return nil
}

func serveDiscard(s *Session, _ resp.Args, w *resp.Writer) error {
	if !s.multi.open {
		return errLoneDiscard
	}
	s.endMulti()
	w.OK()
	return nil
}

func serveExec(s *Session, _ resp.Args, w *resp.Writer) error {
	m := &s.multi
	if !m.open {
		return errLoneExec
	}
	defer s.endMulti()
	if m.flags&DenyOOM != 0 && s.OutOfMemory() {
		return s.abortExec(ErrOOM)
	}
	if m.spoiled {
		return errSpoiledMulti
	}
	if m.atomic {
		for i := range m.queue {
			if err := m.queue[i].command.CheckUndoable(); err != nil {
				return s.abortExec(err)
			}
		}
	}
	if m.flags&Write != 0 {
		if s.unaffordable(m.flags, m.size) {
			return s.abortExec(errNoMemory)
		}
		if err := s.AdmitWrite(m.size); err != nil {
			return s.abortExec(err)
		}
	}

	defer s.tx.Forget(s.tx.Expected())
	shards := s.watch.Shards()
	for i := range m.queue {
		m.queue[i].expect(s.tx)
		shards |= m.queue[i].shards
	}
	if m.flags&Stepwise != 0 {
		shards = keyspace.AllShards
	}
	if err := s.lockUnpaused(m.flags, shards, s.queueMayWrite); err != nil {
		return s.abortExec(err)
	}
	if s.cluster != nil {
		if err := s.routeQueue(true); err != nil {
			return err
		}
	}
	if err := s.obeyCurbs(m.flags&Write != 0); err != nil {
		return s.abortExec(err)
	}
	if s.tx.Disturbed(&s.watch) || s.watchIsVoid() {
		w.NullArray()
		return nil
	}

	w.Array(len(m.queue))
	s.nested = true
	defer func() { s.nested = false }()
	if m.atomic {
		return s.execAtomically(w)
	}
	for i := range m.queue {
		r := &m.queue[i]
		s.tx.Focus(r.firstKey)
		if err := s.runQueued(r, w); err != nil {
			s.fail(w, err)
		}
	}
	return nil
}

func serveWatch(s *Session, args resp.Args, w *resp.Writer) error {
	if s.multi.open {
		return errWatchInMulti
	}
	s.noteWatch()
	for _, key := range args[1:] {
		s.tx.Watch(&s.watch, key)
	}
	w.OK()
	return nil
}

func serveUnwatch(s *Session, _ resp.Args, w *resp.Writer) error {
	s.engine.keyspace.Unwatch(&s.watch)
	w.OK()
	return nil
}

package command

import "github.com/riffledb/riffle/internal/resp"

// modes are the ways in which a client has asked to be treated unusually.
type modes uint16

const (
	monitoring modes = 1 << iota
	noTouch
	noEvict
	// readsStale lets a follower in a cluster answer reads.
	readsStale
	repliesOff
	// skipsNext drops the reply to the next command.
	skipsNext
	// feeding marks a replica, and fromPrimary the link to this server's primary.
	feeding
	fromPrimary
)

// switchMode returns the handler of a subcommand that takes ON or OFF.
func switchMode(mode modes) serveFunc {
	return func(s *Session, args resp.Args, w *resp.Writer) error {
		switch {
		case is(args[2], "on"):
			s.modes |= mode
		case is(args[2], "off"):
			s.modes &^= mode
		default:
			return errSyntax
		}
		w.OK()
		return nil
	}
}

func serveClientReply(s *Session, args resp.Args, w *resp.Writer) error {
	switch {
	case is(args[2], "on"):
		s.modes &^= repliesOff | skipsNext
		s.muted = false
		w.OK()
		return nil
	case is(args[2], "off"):
		s.modes |= repliesOff
	case is(args[2], "skip"):
		s.modes |= skipsNext
	default:
		return errSyntax
	}
	if s.nested {
		w.OK() // EXEC has promised an element.
	}
	return nil
}

// dispatchInModes is dispatch for a client that has any.
func (s *Session) dispatchInModes(r *request, w *resp.Writer) {
	c, mark, before := r.command, w.Len(), s.modes
	// The confirmations of subscribing are pushes, which are never dropped.
	pushes := c != nil && c.Is(PubSub) && c.Is(WhileSubscribed)
	s.muted, s.modes = s.modes&(repliesOff|skipsNext) != 0 && !pushes, s.modes&^skipsNext
	s.tx.LeaveUntouched(s.modes&noTouch != 0)
	if c != nil && s.modes&monitoring != 0 && c.Is(Write|ReadOnly|Propagates) {
		s.refuse(r, w, errMonitorKeys)
	} else {
		s.dispatch(r, w)
	}
	s.tx.LeaveUntouched(false)
	if r.end == r.start {
		s.modes = before // A pause has put the request back.
	}
	if s.muted {
		w.Truncate(mark)
		s.muted = false
		s.collect(w) // Mail is never dropped, so it has waited.
	}
}

// resetModes is for RESET, whose own reply is sent.
func (s *Session) resetModes() {
	s.stopMonitoring()
	s.modes, s.muted = s.modes&feeding, false
}

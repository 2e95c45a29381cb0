package command

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/riffledb/riffle/internal/resp"
)

// CheckUndoable says why c may not be part of an atomic batch, if it may not.
// All that a Run handler can reach is the transaction, which can undo it. Any
// other handler is refused unless its declaration vouches for it.
func (c *Command) CheckUndoable() error {
	if c.Run != nil || c.Is(ReadOnly|Undoable) {
		return nil
	}
	return fmt.Errorf("ERR '%s' cannot be undone, so it is not allowed in MULTI ATOMIC or an atomic script", c.fullName)
}

// execAtomically runs the queue, or else leaves everything as it was.
func (s *Session) execAtomically(w *resp.Writer) error {
	db, start := s.db, s.tx.Begin()
	for i := range s.multi.queue {
		r, mark := &s.multi.queue[i], w.Len()
		s.tx.Focus(r.firstKey)
		err := s.runQueued(r, w)
		if err == nil {
			err = ErrorReply(w, mark)
		}
		if err != nil {
			s.tx.Rollback(start)
			s.Select(db)
			return fmt.Errorf("EXECABORT Transaction undone because command %d, '%s', failed: %s",
				i+1, r.command.fullName, strings.TrimPrefix(err.Error(), "ERR "))
		}
	}
	s.tx.Commit()
	return nil
}

// ErrorReply returns the reply that starts at mark, if that is an error. A
// script can answer with one although its handler has not failed.
func ErrorReply(w *resp.Writer, mark int) error {
	if reply := w.Buf[mark:]; len(reply) > 0 && reply[0] == '-' {
		return errors.New(string(bytes.TrimSpace(reply[1:])))
	}
	return nil
}

package persist

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/resp"
)

// Commands returns the commands that save data, bound to s.
func (s *Store) Commands() command.Group {
	const saving = command.Admin | command.NoScript
	return command.Group{Name: "server", Title: "The server", Commands: []command.Command{
		{
			Name: "SAVE", Summary: "Write dump.rdb. Only the caller waits.",
			Arity: 1, Flags: saving | command.NoMulti, Serve: s.serveSave,
		},
		{
			Name: "BGSAVE", Syntax: "[SCHEDULE]", Summary: "Write dump.rdb in the background.",
			Arity: -1, Flags: saving, Serve: s.serveBGSave,
		},
		{
			Name: "BGREWRITEAOF", Summary: "Compact the journal in the background.",
			Arity: 1, Flags: saving, Serve: s.serveCompact,
		},
		{
			Name: "LASTSAVE", Summary: "Return the Unix time of the last save.",
			Arity: 1, Flags: command.Loading | command.Stale | command.Fast,
			Categories: command.AtAdmin | command.AtDangerous, Serve: s.serveLastSave,
		},
	}}
}

var (
	errSaving     = errors.New("ERR Background save already in progress")
	errCompacting = errors.New("ERR Background append only file rewriting already in progress")
)

// startSave returns a channel that is closed at the instant saved, or when the
// save fails before then, and one for the outcome.
func (s *Store) startSave(session *command.Session) (instant <-chan struct{}, done <-chan error, err error) {
	if s.read().saving.queued > 0 {
		return nil, nil, errSaving
	}
	session.Tx().Publish() // The save includes this client's changes, so it must count them.
	reached := make(chan struct{})
	return reached, s.inBackground(&s.status.saving, func() error {
		signal := sync.OnceFunc(func() { close(reached) })
		defer signal()
		return s.save(s.closing, signal)
	}), nil
}

func (s *Store) serveSave(session *command.Session, _ resp.Args, w *resp.Writer) error {
	_, done, err := s.startSave(session)
	if err != nil {
		return err
	}
	session.Tx().Yield()
	if err := <-done; err != nil {
		return fmt.Errorf("ERR cannot save: %w", err)
	}
	w.OK()
	return nil
}

func (s *Store) serveBGSave(session *command.Session, args resp.Args, w *resp.Writer) error {
	if len(args) > 2 || len(args) == 2 && !strings.EqualFold(string(args[1]), "schedule") {
		return resp.ErrSyntax
	}
	behindCompaction := s.read().compaction.queued > 0
	instant, _, err := s.startSave(session)
	switch {
	case err != nil:
		return err
	case session.Nested():
		w.Status("Background saving scheduled")
		return nil
	case !behindCompaction:
		// As in Redis, what the client writes next is not in the file.
		session.Tx().Yield()
		<-instant
	}
	w.Status("Background saving started")
	return nil
}

func (s *Store) serveCompact(session *command.Session, _ resp.Args, w *resp.Writer) error {
	st := s.read()
	if st.compaction.queued > 0 {
		return errCompacting
	}
	s.inBackground(&s.status.compaction, func() error { return s.compact(s.closing) })
	if st.saving.queued > 0 || session.Nested() {
		w.Status("Background append only file rewriting scheduled")
	} else {
		w.Status("Background append only file rewriting started")
	}
	return nil
}

func (s *Store) serveLastSave(_ *command.Session, _ resp.Args, w *resp.Writer) error {
	w.Int64(s.read().lastSave.Unix())
	return nil
}

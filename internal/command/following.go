package command

import (
	"context"
	"errors"

	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/snapshot"
)

var (
	// ErrReadOnly is the reply to a write on a server that follows another.
	ErrReadOnly     = errors.New("READONLY You can't write against a read only replica.")
	errStateChanged = errors.New("UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)")
)

// Following reports whether another server decides what the engine holds.
func (e *Engine) Following() bool { return e.keyspace.Following() }

// SetFollowing says whether another server decides what the engine holds. If so,
// only a [Replayer] changes data: clients' writes are refused, and nothing expires
// or is evicted. Clients that are blocked when it begins are disconnected.
//
// tx must be roaming. It is left holding every shard, so no write is under way.
func (e *Engine) SetFollowing(tx *keyspace.Tx, on bool) {
	begins := on && !e.Following() && e.options.Cluster == nil // There, Reroute redirects them.
	if tx.SetFollowing(on); begins {
		e.dismissBlocked()
	}
}

// dismissBlocked needs every shard. It leaves the clients that a pause holds,
// whose commands have not begun.
func (e *Engine) dismissBlocked() {
	for _, s := range e.clients.all() {
		if b := s.waitingIn(); b != nil && b.command != nil {
			b.interrupt(func(w *resp.Writer) {
				b.dismissed = true
				w.Error(errStateChanged.Error())
			})
		}
	}
}

// refusesWrites reports whether clients must leave the data to the server that it comes from.
func (s *Session) refusesWrites() bool {
	return s.engine.Following() && (s.config.ReplicaReadOnly || s.cluster != nil)
}

// obeyCurbs says why a command that needs the data may not go on, if it may not.
// The answer holds for as long as the command's locks do.
func (s *Session) obeyCurbs(writes bool) error {
	switch {
	case s.tx.Outdated():
		return errLoading
	case writes && s.refusesWrites():
		return ErrReadOnly
	}
	return nil
}

// runCurbed runs r, which holds its locks, unless the server's state forbids that.
func (s *Session) runCurbed(r *request, w *resp.Writer) {
	if c := r.command; c.needsData() {
		if err := s.obeyCurbs(c.Is(Write)); err != nil {
			s.refuse(r, w, err)
			return
		}
	}
	if s.engine.Paused() {
		s.runPaused(r, w)
	} else if err := s.run(r.command, r.args, w); err != nil {
		s.failOrBlock(r, w, err)
	}
}

func (c *Command) needsData() bool { return !c.Is(Loading) || len(c.Keys) > 0 }

// Exclusively runs change with the turn, once any script has ended. It is not for event loops.
func (e *Engine) Exclusively(change func(*keyspace.Tx)) {
	tx := e.keyspace.NewTx(func() {})
	defer tx.Trim()
	tx.RoamEventually()
	defer tx.Unlock()
	tx.Refresh()
	change(tx)
}

// Replacing reports whether Replace is running.
func (e *Engine) Replacing() bool { return e.keyspace.Replacing() }

// Replace drops every key and function, and has load bring in others. Meanwhile
// clients are told LOADING, and no snapshot can begin. If load fails, the engine
// is left empty. The keyspace must have no log, and calls must not overlap.
func (e *Engine) Replace(load func(*Replayer) error) error {
	r := e.NewReplayer()
	defer r.Close()
	defer e.Exclusively((*keyspace.Tx).EndReplacing)
	defer r.Pause()
	err := e.empty(r)
	if err == nil {
		err = load(r)
	}
	if err != nil {
		return errors.Join(err, e.empty(r))
	}
	return nil
}

func (e *Engine) empty(r *Replayer) error {
	r.Pause()
	e.Exclusively(func(tx *keyspace.Tx) {
		tx.HoldAll()
		e.dismissBlocked()
		tx.BeginReplacing()
	})
	return r.flush("FUNCTION")
}

// flush runs the FLUSH subcommand of a command, if the engine has it.
func (r *Replayer) flush(what string) error {
	args := resp.Args{[]byte(what), []byte("FLUSH")}
	if _, ok := r.table.Resolve(args); !ok {
		return nil
	}
	defer r.Pause()
	return r.Apply(0, 0, args)
}

// Restore is [Engine.Replace] by the keys, functions and scripts of a snapshot,
// or by none if d is nil. progress is told the offset after each block.
func (e *Engine) Restore(ctx context.Context, d *snapshot.Decoder, progress func(offset int64)) error {
	return e.Replace(func(r *Replayer) error {
		if err := r.flush("SCRIPT"); err != nil || d == nil {
			return err
		}
		return r.Restore(ctx, d, progress)
	})
}

package command

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/arena"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/object"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/snapshot"
	"github.com/riffledb/riffle/internal/table"
)

// A Replayer runs commands that come from a file or from another server. It
// knows them by their own names, whatever rename-command has made of those.
// Clients see all that it does between two pauses as one transaction.
type Replayer struct {
	session *Session
	table   *Table
	replies resp.Writer
	roaming bool
	window  [table.BatchSize]keyspace.Effect
}

// NewReplayer returns a replayer for loading, which raises no events. It must be closed.
func (e *Engine) NewReplayer() *Replayer {
	r := e.NewLiveReplayer()
	r.session.tx.Mute()
	return r
}

// NewLiveReplayer returns a replayer for an engine that follows another server
// while it serves: subscribers, caches and blocked readers learn of its writes.
// It must be closed.
func (e *Engine) NewLiveReplayer() *Replayer {
	names := e.ownNames()
	// Limits were checked when the commands first ran.
	cfg := *e.Config()
	cfg.MaxMemory, cfg.MinReplicasToWrite, cfg.ReplicaReadOnly = 0, 0, false
	cfg.SlowlogThreshold, cfg.LatencyMonitorThreshold = -1, 0
	wk := e.NewWorker(func() {})
	wk.meter = newMeter(newLedger(names)) // Nobody reads this ledger.
	s := &Session{engine: e, worker: wk, tx: wk.tx, config: &cfg, profile: profile{labels: new(labels)}, nested: true}
	s.account.Store(acl.NewSuperuser())
	wk.session = s
	return &Replayer{session: s, table: names, replies: resp.Writer{Assured: assuredPast(0)}}
}

// ownNames returns a table of every command that a log may hold.
func (e *Engine) ownNames() *Table {
	groups := append([]Group{{Commands: e.options.LogCommands}}, e.options.Groups...)
	names, _ := NewTable(groups, nil) // Only a rename can fail.
	return names
}

// Tx returns a transaction that may touch any key, until the next Pause. It
// waits for any script to end.
func (r *Replayer) Tx() *keyspace.Tx {
	tx := r.session.tx
	if !r.roaming {
		tx.RoamEventually()
		tx.Refresh()
		tx.Limits().StringSize, r.roaming = math.MaxInt32, true
		// A cluster's log says when a sketch became dense. Older journals and primaries do not.
		if r.session.engine.options.Cluster != nil {
			tx.Limits().SparseSketchSize = math.MaxInt32
		}
	}
	return tx
}

// Pause lets go of every lock, and so shows clients what has been done.
func (r *Replayer) Pause() {
	s := r.session
	s.tx.ResumeClock()
	s.deliver(&r.replies)
	s.tx.Unlock()
	s.tx.Publish()
	r.roaming = false
}

// Close ends the replay.
func (r *Replayer) Close() {
	r.Pause()
	r.session.worker.tally = tally{} // No client sent these.
	r.session.worker.Trim()
}

// Apply runs a command on a database as if it were the given time.
func (r *Replayer) Apply(db int, now object.Deadline, args resp.Args) error {
	return r.applyAll([]keyspace.Effect{{DB: db, Now: now, Args: args}})
}

// Restore loads a snapshot into an engine that has no keys. The replayer must be
// paused. progress is told the offset after each block.
func (r *Replayer) Restore(ctx context.Context, d *snapshot.Decoder, progress func(offset int64)) error {
	if err := r.session.engine.keyspace.Restore(ctx, d, progress); err != nil {
		return err
	}
	for _, args := range d.Header().Preamble {
		if err := r.Apply(0, 0, args); err != nil {
			return err
		}
	}
	return nil
}

// ApplyEffects runs what a [keyspace.Log] was given, in one call or several.
func (r *Replayer) ApplyEffects(encoded []byte) (err error) {
	for len(encoded) > 0 {
		n := 0
		for ; n < len(r.window) && len(encoded) > 0; n++ {
			if encoded, err = r.window[n].Decode(encoded); err != nil {
				return err
			}
		}
		if err := r.applyAll(r.window[:n]); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replayer) applyAll(effects []keyspace.Effect) error {
	s, tx := r.session, r.Tx()
	tx.Forget(0)
	requests := s.worker.window[:0]
	for i := range effects {
		e := &effects[i]
		c, ok := r.table.Resolve(e.Args)
		if !ok {
			return r.table.refusal(e.Args)
		}
		if err := r.checkDB(e.DB); err != nil {
			return err
		}
		requests = append(requests, request{command: c, args: e.Args})
		requests[i].expect(tx)
	}
	s.worker.window = requests
	for i := range requests {
		q := &requests[i]
		s.Select(effects[i].DB)
		if now := effects[i].Now; now == Timeless {
			tx.SetNow(r.timeOf(q))
		} else {
			tx.SetNow(now)
		}
		tx.Focus(q.firstKey)
		if err := r.run(q, effects[i].Failed); err != nil {
			return fmt.Errorf("%s %.100q: %w", q.command.root, q.args[min(1, len(q.args)-1)], err)
		}
	}
	tx.Forget(0)
	return nil
}

// run may use most of the arena's reserve, since the write has been accepted before.
func (r *Replayer) run(q *request, mayFail bool) error {
	if q.command.Is(DenyOOM) && !arena.Fits(effectSize(q.args)) {
		return errNoMemory
	}
	r.replies.Buf, r.replies.Starved = r.replies.Buf[:0], false
	if err := r.session.run(q.command, q.args, &r.replies); !mayFail && !errors.Is(err, ErrReplyMemory) {
		return err
	}
	return nil
}

package replica

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/keyspace"
	"github.com/riffledb/riffle/internal/resp"
)

// A failover pauses writes until a replica has them all, and then changes places with it.
type failover struct {
	// heir is the zero address if any replica will do.
	heir    address
	timeout time.Duration
	force   bool

	ctx    context.Context
	cancel func()
}

var (
	errNoFailover      = errors.New("ERR No failover in progress.")
	errFailoverTimeout = errors.New("ERR FAILOVER timeout must be greater than 0")
	errFailoverTwice   = errors.New("ERR FAILOVER already in progress.")
	errIsReplica       = errors.New("ERR FAILOVER is not valid when server is a replica.")
	errNoReplicas      = errors.New("ERR FAILOVER requires connected replicas.")
	errLoneForce       = errors.New("ERR FAILOVER with force option requires both a timeout and target HOST and IP.")
	errNoSuchReplica   = errors.New("ERR FAILOVER target HOST and PORT is not a replica.")
	errReplicaOffline  = errors.New("ERR FAILOVER target replica is not online.")

	errAborted      = errors.New("FAILOVER ABORT")
	errNoneCaughtUp = errors.New("no replica caught up in time")
)

func (f *failover) parse(args resp.Args) error {
	for len(args) > 0 {
		switch {
		case resp.Is(args[0], "force") && !f.force:
			f.force, args = true, args[1:]
		case resp.Is(args[0], "to") && len(args) > 2 && f.heir == address{}:
			port, err := parseIntIn(args[2], math.MinInt32, math.MaxInt32)
			if err != nil {
				return err
			}
			f.heir, args = address{string(args[1]), int(port)}, args[3:]
		case resp.Is(args[0], "timeout") && len(args) > 1 && f.timeout == 0:
			millis, err := parseIntIn(args[1], math.MinInt64, math.MaxInt64)
			if err != nil {
				return err
			} else if millis <= 0 {
				return errFailoverTimeout
			}
			f.timeout, args = min(time.Duration(millis), math.MaxInt64/time.Millisecond)*time.Millisecond, args[2:]
		default:
			return resp.ErrSyntax
		}
	}
	return nil
}

func (f *failover) wants(candidate *follower) bool {
	return f.heir == address{} || f.heir == address{candidate.ip, candidate.port}
}

func (h *Host) serveFailover(s *command.Session, args resp.Args, w *resp.Writer) error {
	if w.OK(); len(args) == 2 && resp.Is(args[1], "abort") {
		return h.abortFailover(s.Tx())
	}
	f := new(failover)
	if err := f.parse(args[1:]); err != nil {
		return err
	}
	s.Tx().HoldAll()
	s.Tx().Seal()
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.failover != nil:
		return errFailoverTwice
	case h.link != nil:
		return errIsReplica
	case len(h.followers) == 0:
		return errNoReplicas
	case f.force && (f.timeout == 0 || f.heir == address{}):
		return errLoneForce
	case !slices.ContainsFunc(h.followers, f.wants):
		return errNoSuchReplica
	case f.heir != address{} && h.count(f.wants) == 0:
		return errReplicaOffline
	}
	f.ctx, f.cancel = context.WithCancel(h.closing)
	h.failover = f
	h.Engine.PauseWrites()
	h.ask()
	h.running.Go(func() {
		err := h.failOver(f)
		h.Engine.Exclusively(func(tx *keyspace.Tx) { h.endFailover(tx, f, err) })
	})
	return nil
}

func (h *Host) abortFailover(tx *keyspace.Tx) error {
	h.mu.Lock()
	f := h.failover
	h.mu.Unlock()
	if f == nil {
		return errNoFailover
	}
	h.endFailover(tx, f, errAborted)
	return nil
}

func (h *Host) failOver(f *failover) error {
	outcome, started := make(chan error, 1), time.Now()
	for handedOver := false; !handedOver; {
		select {
		case <-f.ctx.Done():
			return f.ctx.Err()
		case <-time.After(pollInterval):
		}
		late := f.timeout > 0 && time.Since(started) > f.timeout
		if _, found := h.findHeir(f, late); !found && late {
			return errNoneCaughtUp
		} else if !found {
			continue
		}
		h.Engine.Exclusively(func(tx *keyspace.Tx) {
			// CLIENT UNPAUSE, or a key that expired, may have moved the offset since.
			tx.HoldAll()
			if heir, found := h.findHeir(f, late); found && f.ctx.Err() == nil {
				h.follow(tx, heir, outcome)
				handedOver = true
			}
		})
	}
	select {
	case err := <-outcome:
		return err
	case <-f.ctx.Done():
		return f.ctx.Err()
	}
}

func (h *Host) findHeir(f *failover, late bool) (heir address, found bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.askIfWritten()
	found = 0 < h.count(func(candidate *follower) bool {
		caughtUp := f.wants(candidate) && candidate.acked >= max(h.asked, h.written)
		if caughtUp {
			heir = address{candidate.ip, candidate.port}
		}
		return caughtUp
	})
	if !found && late && f.force {
		return f.heir, true
	}
	return heir, found
}

// endFailover lets writes go on: here if there is a cause for that, and otherwise
// to be told READONLY. It needs the turn.
func (h *Host) endFailover(tx *keyspace.Tx, f *failover, cause error) {
	h.mu.Lock()
	current, demoted := h.failover == f, h.link != nil && h.link.state != loading
	if current {
		h.failover = nil
	}
	h.mu.Unlock()
	if !current {
		return
	}
	if f.cancel(); cause != nil {
		if h.log.Warn("gave up a failover", "cause", cause); demoted {
			h.promote(tx)
		}
	}
	h.Engine.ResumeWrites()
}

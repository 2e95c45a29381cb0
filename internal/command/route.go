package command

import (
	"errors"
	"fmt"
	"time"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

var (
	errCrossSlot = errors.New("CROSSSLOT Keys in request don't hash to the same slot")
	errUnserved  = errors.New("CLUSTERDOWN Hash slot not served")
	errNoLeader  = errors.New("CLUSTERDOWN The cluster is down")
)

// A redirect names the member that serves a slot.
type redirect struct {
	slot slot.Slot
	to   *topology.Member
}

func (r redirect) Error() string { return fmt.Sprintf("MOVED %d %s:%d", r.slot, r.to.Host, r.to.Port) }

// routing is a session's part in a cluster.
type routing struct {
	// heldSince is when the request at the head of the input was first held.
	heldSince time.Time
	// watchedAt is the version of the shard's row as of the first WATCH.
	watchedAt uint64
	// aware means that the client has shown that it understands redirects, and
	// led that it has been served by this member as the leader of the only shard.
	aware, led bool
	// agent means that the client is another member, which does its own retrying.
	agent bool
	// firstKey is where the keys of a scattered command start among those expected.
	firstKey int
	script   confinement
}

// A spread is the slots of some keys and shard channels.
type spread struct {
	first slot.Slot
	// keys is false if there are only channels, which any member of a shard serves.
	any, several, keys bool
}

func (sp *spread) add(s slot.Slot) {
	if !sp.any {
		sp.first, sp.any = s, true
	}
	sp.several = sp.several || s != sp.first
}

func (sp *spread) include(c *Command, args resp.Args) {
	for key := range c.KeysIn(args) {
		sp.add(slot.Of(key))
		sp.keys = true
	}
	switch {
	case c.searches():
		at, confined := c.searchedSlot(args)
		sp.add(at)
		sp.keys, sp.several = true, sp.several || !confined
	case len(c.ShardChannels) == 0:
	case c.Channels != 0: // Otherwise it stops listening, which it may wherever the channels have gone.
		for k, end := c.ShardChannels[0].span(args); k < end; k++ {
			sp.add(slot.Of(args[k]))
		}
	case c.Is(ReadOnly):
		if from, err := parseClusterCursor(args[1]); err == nil {
			sp.add(from.Slot())
			sp.keys = true
		}
	}
}

// place says why this member may not run a command on the given slots, if it
// may not. stale means that a follower may.
func (sp spread) place(v *topology.View, stale bool) error {
	if !sp.any {
		return nil
	}
	owner := v.Owner(sp.first)
	switch {
	case owner == nil:
		return errUnserved
	case sp.several && !v.Undivided():
		return errCrossSlot
	case owner == v.Home && v.Fenced(sp.first):
		return errFenced
	case owner == v.Home && (v.Leading || stale || !sp.keys):
		return nil
	}
	if leader := v.Primary(owner); leader != nil {
		return redirect{sp.first, leader}
	}
	return errNoLeader
}

// view returns the cluster's view, and whether this member serves every key.
func (s *Session) view() (v *topology.View, servesAll bool) {
	wk := s.worker
	if v = s.cluster.View(); v != wk.view {
		wk.view, wk.servesAll = v, v.Leading && v.Undivided()
	}
	return v, wk.servesAll
}

// route says why this member may not run r, if it may not. Without r's locks
// the answer may be out of date.
func (s *Session) route(r *request, locked bool) error {
	c := r.command
	v, servesAll := s.view()
	switch {
	case servesAll && len(c.Keys) > 0:
		s.routing.led = true
		return nil
	case c.meetsFence(v):
		return errFenced
	case c.scattered != nil && !s.multi.open:
		return s.routeScatterable(v, r)
	case servesAll:
		return nil
	case s.multi.open && !s.multi.spoiled && c.fullName == "exec":
		return s.routeQueue(false)
	case c.needsLeader && v.Undivided() && v.Primary(v.Home) == nil:
		return errNoLeader
	}
	sp := spread{keys: true}
	for i := r.firstKey; i < r.endKey; i++ {
		sp.add(s.tx.ExpectedSlot(i))
	}
	if len(c.Keys) == 0 {
		sp = spread{}
		sp.include(c, r.args)
	}
	if v.Leading {
		return sp.place(v, false)
	}
	writes := c.Is(Write) || locked && c.WritesIf != nil && c.WritesIf(s, r.args)
	if !sp.any && c.Is(Write) {
		return ErrReadOnly
	}
	return sp.place(v, s.modes&readsStale != 0 && !writes)
}

// routeQueue is route for the commands of a MULTI block.
func (s *Session) routeQueue(locked bool) error {
	v, servesAll := s.view()
	if servesAll {
		return nil
	}
	var sp spread
	for i := range s.multi.queue {
		if s.multi.queue[i].command.meetsFence(v) {
			return errFenced
		}
		sp.include(s.multi.queue[i].command, s.multi.queue[i].args)
	}
	writes := s.multi.flags&Write != 0
	if !sp.any && writes && !v.Leading {
		return ErrReadOnly
	}
	return sp.place(v, s.modes&readsStale != 0 && !writes && (!locked || !s.queueRunsWriter()))
}

// queueRunsWriter reports whether the queue has a script that may write.
func (s *Session) queueRunsWriter() bool {
	for _, q := range s.multi.queue {
		if q.command.WritesIf != nil && q.command.WritesIf(s, q.args) {
			return true
		}
	}
	return false
}

// diverted reports whether r is not to run here and now, in which case it has
// been answered or put back.
func (s *Session) diverted(r *request, w *resp.Writer, locked bool) bool {
	err := s.route(r, locked)
	if err == nil {
		s.routing.heldSince = time.Time{}
		return false
	}
	s.divert(r, w, err)
	return true
}

func (s *Session) divert(r *request, w *resp.Writer, cause error) {
	moved, isMoved := errors.AsType[redirect](cause)
	switch v := s.worker.view; {
	case s.routing.agent:
		s.refuse(r, w, errElsewhere)
	case isMoved && s.forwards(r.command):
		s.forward(r, moved.slot, w)
	case (len(r.command.Keys) > 0 || r.command.Is(Write|ReadOnly) || s.multi.open) && s.expectsPrimary(v):
		s.closing = true
	case errors.Is(cause, errScatter):
		s.runScattered(r, w)
	case s.holdFor(r, v, cause):
	case r.command.fullName == "exec":
		s.worker.meter.ledger.reject(r.command)
		s.endMulti()
		s.fail(w, cause)
	default:
		s.refuse(r, w, cause)
	}
}

// expectsPrimary reports whether the client may have come by way of SENTINEL to
// a member that no longer leads. Such a client understands no redirect, but asks
// again when its connection closes. What was not answered by then has not run.
func (s *Session) expectsPrimary(v *topology.View) bool {
	return s.routing.led && !s.peer.Stationary && !s.routing.aware && !v.Leading && v.Undivided()
}

// turnAway answers a request that admit has refused. A redirect comes before any
// refusal that is about the state of this member.
func (s *Session) turnAway(r *request, w *resp.Writer, cause error) {
	c := r.command
	entitled := s.cluster != nil && c != nil && !s.needsAuth() && !s.onlyListens() && s.Allows(c, r.args)
	if !entitled || !s.diverted(r, w, false) {
		s.refuse(r, w, cause)
	}
}

// watchIsVoid reports whether watched keys may have changed on another shard.
func (s *Session) watchIsVoid() bool {
	return s.watch.Len() > 0 && s.routing.watchedAt != s.homeVersion()
}

func (s *Session) noteWatch() {
	if s.watch.Len() == 0 {
		s.routing.watchedAt = s.homeVersion()
	}
}

// homeVersion changes whenever the shard's slots do. On a single server it never does.
func (s *Session) homeVersion() uint64 {
	if s.cluster == nil {
		return 0
	}
	return rowVersion(s.cluster.View())
}

// serves reports whether key, whose shard is held, is still this server's.
func (s *Session) serves(key []byte) bool {
	return s.cluster == nil || s.cluster.View().Serves(slot.Of(key))
}

func rowVersion(v *topology.View) uint64 {
	if v.Home == nil {
		return 0
	}
	return v.Home.Version
}

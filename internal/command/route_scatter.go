package command

import (
	"errors"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/topology"
)

// errScatter is no reply: it says that the command's scattered form is to run.
var errScatter = errors.New("the command needs other shards")

// routeScatterable is route for a command that may span shards, outside MULTI.
func (s *Session) routeScatterable(v *topology.View, r *request) error {
	c := r.command
	serves := v.Leading || s.modes&readsStale != 0 && !c.Is(Write)
	switch {
	case v.Home == nil:
		return errUnserved
	case c.searches() && s.routing.agent:
		if !serves {
			return errElsewhere
		}
		return nil
	case c.searches():
		// DELMATCH may outlast the days of the only shard, so it always checks its coverage.
		if serves && v.Undivided() && !c.Is(Write) {
			return nil
		}
		return errScatter
	}
	var sp spread
	for i := r.firstKey; i < r.endKey && (serves || !sp.several); i++ {
		at := s.tx.ExpectedSlot(i)
		sp.add(at)
		serves = serves && v.Serves(at)
	}
	switch sp.keys = true; {
	case serves:
		return nil
	// One slot's keys get a redirect, from which clients learn the map. A client
	// that tracks keys would never hear of changes to those of other members.
	case !sp.several || s.routing.agent || s.trackingMode() != nil:
		return sp.place(v, false)
	}
	return errScatter
}

// runScattered runs r with the help of other members. Each judges its own share.
func (s *Session) runScattered(r *request, w *resp.Writer) {
	s.leaveShards()
	s.routing.firstKey = r.firstKey
	if err := s.run(r.command.scattered, r.args, w); err != nil {
		s.fail(w, err)
	}
	s.tx.Elapse()
}

// leaveShards gives up locks under which nothing has been read, so the reply
// need not wait for what they guard.
func (s *Session) leaveShards() {
	s.awaitSeen()
	s.tx.Unlock()
	s.tx.TakeSeen()
}

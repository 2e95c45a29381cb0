package command

import (
	"errors"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
)

var errForwardInDoubt = errors.New("ERR The shard failed before it answered, so the command may or may not have run")

// forwards reports whether the client is to be spared a redirect for c. Whatever
// leaves something behind in a connection, such as MULTI, WATCH, a wait or a
// subscription, still gets one.
func (s *Session) forwards(c *Command) bool {
	return s.peer.Stationary && c.Is(ReadOnly|Write) && !c.Is(Blocking) && !s.multi.open && s.trackingMode() == nil
}

// forward has the leader of a slot run r as the client's user.
func (s *Session) forward(r *request, at slot.Slot, w *resp.Writer) {
	s.leaveShards()
	sc := s.newScatter(r.args)
	if err := sc.forward(r.args, at, w); err != nil {
		s.fail(w, err)
	}
	s.tx.Elapse()
}

func (sc *scatter) forward(args resp.Args, at slot.Slot, w *resp.Writer) error {
	for {
		v := sc.session.cluster.View()
		owner := v.Owner(at)
		if owner == nil {
			return errUnserved
		}
		p := newPart(v, owner)
		p.order(args, w.RESP3, sc.rules())
		sc.send([]*part{p})
		err := p.err
		if err == nil {
			w.Buf = append(w.Buf, p.answer...)
		}
		if p.free(); err == nil {
			return nil
		}
		if sc.command.Is(Write) && !errors.Is(err, ErrNotRun) {
			return errForwardInDoubt
		}
		if err := sc.rest(); err != nil {
			return err
		}
	}
}

package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/peer"
	"github.com/riffledb/riffle/internal/topology"
)

// An errand and its answer each travel as a frame of raw RESP, whose tag in an
// answer is a verdict. An empty errand only asks whether the member is there and leads.
const errandService = "errand"

// The verdicts.
const (
	answered byte = iota
	notRun
	inDoubt
)

const (
	// spareAgents is how many agents are kept between errands.
	spareAgents = 16
	// keptBuffer is the largest buffer that is kept for a later errand or message.
	keptBuffer = 1 << 20
)

// A dispatcher runs errands for this member and for others.
type dispatcher struct {
	buffers sync.Pool // Of *[]byte.

	mu     sync.Mutex
	agents []*command.Agent
	closed bool
}

// assembleRouting connects what clients see of the cluster.
func (n *Node) assembleRouting() {
	n.Watch(n.engine.Reroute)
	n.mesh.Handle(errandService, n.serveErrands)
	n.mesh.Handle(busService, n.serveBus)
	n.Go(n.pumpMessages)
	n.Go(func(ctx context.Context) {
		<-ctx.Done()
		n.errands.close()
	})
}

// Send implements [command.Cluster].
func (n *Node) Send(ctx context.Context, to *topology.Member, errand, dst []byte, writes bool) (answer []byte, err error) {
	if to.ID == n.View().Self.ID {
		return n.runErrand(ctx, errand, dst)
	}
	answer, sent := dst, false
	var verdict byte
	err = n.mesh.Converse(ctx, to.Peer, errandService, func(conn net.Conn) (err error) {
		// A pooled connection may be to a member that has died. To learn that only
		// after sending a write would leave the write in doubt.
		if writes {
			if _, verdict, err = n.errands.exchange(conn, nil, nil); err != nil || verdict != answered {
				return err
			}
		}
		sent = true
		answer, verdict, err = n.errands.exchange(conn, errand, dst)
		return err
	})
	switch {
	case !sent || err == nil && verdict == notRun:
		return dst, errors.Join(command.ErrNotRun, err)
	case err == nil && verdict != answered:
		return dst, ErrNotLeader
	}
	return answer, err
}

func (d *dispatcher) exchange(conn net.Conn, errand, dst []byte) (answer []byte, verdict byte, err error) {
	frame := d.buffer()
	defer d.recycle(frame)
	*frame = append(append(*frame, make([]byte, headerLen)...), errand...)
	if err := writeFrame(conn, *frame, answered); err != nil {
		return dst, 0, err
	}
	return readFrame(conn, dst)
}

func (n *Node) serveErrands(ctx context.Context, conn net.Conn) {
	for n.serveErrand(ctx, conn) == nil {
	}
}

func (n *Node) serveErrand(ctx context.Context, conn net.Conn) (err error) {
	in, out := n.errands.buffer(), n.errands.buffer()
	defer n.errands.recycle(in)
	defer n.errands.recycle(out)
	// Callers give up an idle connection first, so this ends only those of a member that has vanished.
	_ = conn.SetReadDeadline(time.Now().Add(2 * peer.IdleTimeout))
	if *in, _, err = readFrame(conn, *in); err != nil {
		return err
	}
	verdict := answered
	if *out, err = n.runErrand(ctx, *in, append(*out, make([]byte, headerLen)...)); errors.Is(err, command.ErrNotRun) {
		verdict = notRun
	} else if err != nil {
		verdict = inDoubt
	}
	_ = conn.SetWriteDeadline(time.Now().Add(peer.IdleTimeout))
	return writeFrame(conn, *out, verdict)
}

// runErrand returns once what the errand did has committed, and what it read is
// known to have been current.
func (n *Node) runErrand(ctx context.Context, errand, dst []byte) ([]byte, error) {
	r := n.reign.Load()
	if r == nil || r.final.Load() != 0 {
		return dst, command.ErrNotRun
	}
	if len(errand) == 0 {
		return dst, nil
	}
	agent := n.errands.hire(n.engine)
	answer, err := agent.Run(ctx, errand, dst)
	n.errands.dismiss(agent)
	switch {
	case err != nil:
		return dst, fmt.Errorf("%w: %w", command.ErrNotRun, err)
	case command.Misdirected(answer[len(dst):]):
		return dst, command.ErrNotRun
	case n.reign.Load() != r:
		return dst, ErrNotLeader
	}
	if err := n.await(ctx, r, r.confirm()); err != nil {
		return dst, err
	}
	return answer, nil
}

func (d *dispatcher) hire(engine *command.Engine) *command.Agent {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.agents) == 0 {
		return engine.NewAgent()
	}
	last := d.agents[len(d.agents)-1]
	d.agents = d.agents[:len(d.agents)-1]
	return last
}

func (d *dispatcher) dismiss(a *command.Agent) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed || len(d.agents) == spareAgents {
		a.Close()
	} else {
		d.agents = append(d.agents, a)
	}
}

func (d *dispatcher) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, a := range d.agents {
		a.Close()
	}
	d.agents, d.closed = nil, true
}

func (d *dispatcher) buffer() *[]byte {
	if b, ok := d.buffers.Get().(*[]byte); ok {
		return b
	}
	return new([]byte)
}

func (d *dispatcher) recycle(b *[]byte) {
	if *b = (*b)[:0]; cap(*b) <= keptBuffer {
		d.buffers.Put(b)
	}
}

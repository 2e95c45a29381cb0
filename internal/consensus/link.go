package consensus

import (
	"bufio"
	"context"
	"errors"
	"net"
	"sync"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/riffledb/riffle/internal/await"
)

const (
	// maxQueued is how many messages may wait for a connection. Raft sends again what is dropped.
	maxQueued = 1024
	// maxSilence is how many ticks a request may go unanswered before its connection is replaced.
	maxSilence     = 2 * electionTicks
	readBufferSize = 16 << 10
)

// A link carries this member's requests to another. Answers come back on the
// same connection, so the side that dials can tell when it is dead.
type link struct {
	to     seat
	outbox *queue[*pb.Message]
	close  context.CancelFunc

	// Guarded by the group's mu.
	hangUp     context.CancelFunc // Ends the current connection, or the attempt at one.
	unanswered int                // Ticks since the first request that has had no answer, counting from 1.
	fresh      int                // Ticks for which the last answer still counts.
}

func (l *link) answered() { l.unanswered, l.fresh = 0, electionTicks }

// answers reports whether the member has answered within an election timeout.
func (l *link) answers() bool { return l != nil && l.fresh > 0 }

// A caller is the connection on which another member sends its requests.
type caller struct {
	outbox *queue[*pb.Message]
	hangUp context.CancelFunc
}

// send queues a message for another member. The caller holds mu.
func (g *Group) send(m *pb.Message) {
	l, kind := g.links[m.GetTo()], m.GetType()
	switch {
	case raft.IsResponseMsg(kind):
		if c := g.callers[m.GetTo()]; c != nil {
			c.outbox.add(m, maxQueued)
			c.outbox.ready.Send()
		}
	case kind == pb.MsgSnap:
		g.startStream(m)
	case l == nil:
	case kind == pb.MsgPreVote && g.applier.recovering: // Another member could serve sooner.
	default:
		l.outbox.add(m, maxQueued)
		l.unanswered = max(l.unanswered, 1)
		// News of a commit can ride with what is sure to follow, which halves the system calls under load.
		if kind != pb.MsgApp || len(m.Entries) > 0 || g.reign == nil || len(g.reign.flights) == 0 && !g.reign.due() {
			l.outbox.ready.Send()
		}
	}
}

// relink makes the connections agree with the roster. The caller holds mu.
func (g *Group) relink() {
	members := g.log.roster()
	for _, s := range members.Seats {
		g.linkTo(s)
	}
	for _, id := range members.Removed {
		if l := g.links[id]; l != nil {
			l.close()
			delete(g.links, id)
		}
		if c := g.callers[id]; c != nil {
			c.hangUp()
		}
	}
}

func (g *Group) linkTo(s seat) {
	old := g.links[s.ID]
	if s.ID == g.options.ID || old != nil && old.to.Address == s.Address {
		return
	}
	if old != nil {
		old.close()
	}
	ctx, cancel := context.WithCancel(g.ctx)
	l := &link{to: s, outbox: newQueue[*pb.Message](), close: cancel, hangUp: func() {}}
	g.links[s.ID] = l
	g.spawn(func() { g.runLink(ctx, l) })
}

// tickLinks replaces dead connections. A member that hears no leader also greets
// the others afresh, which is how it learns that it has been removed.
func (g *Group) tickLinks() {
	if g.loneliness++; g.leader == g.options.ID {
		g.loneliness = 0
	}
	// Those who could confirm it may have left too, and have long had time to do without this one's vote.
	if g.loneliness > 3*maxSilence && g.log.roster().removed(g.options.ID) {
		g.giveUp(ErrRemoved)
	}
	for _, l := range g.links {
		l.fresh = max(l.fresh-1, 0)
		if l.unanswered > 0 {
			l.unanswered++
		}
		if l.unanswered > maxSilence {
			l.unanswered = 0
			l.hangUp()
		}
		if g.loneliness%maxSilence == maxSilence-1 {
			l.unanswered = max(l.unanswered, 1)
			l.outbox.ready.Send()
		}
	}
}

// runLink dials whenever there is something to send.
func (g *Group) runLink(ctx context.Context, l *link) {
	var complaint string
	for l.outbox.ready.Wait(ctx) {
		attempt, hangUp := context.WithCancel(ctx)
		g.peek(func() { l.hangUp = hangUp })
		conn, _, err := g.call(attempt, l.to, toTalk)
		if err == nil {
			complaint = ""
			g.peek(func() { l.unanswered = min(l.unanswered, 1) })
			l.outbox.ready.Send()
			g.converse(attempt, conn, l.to.ID, l.outbox, func(m *pb.Message) bool { return raft.IsResponseMsg(m.GetType()) })
		} else {
			l.outbox.take(nil)
		}
		hangUp()
		g.do(func() { g.raft.ReportUnreachable(l.to.ID) })
		if errors.Is(err, errRefused) && err.Error() != complaint {
			complaint = err.Error()
			g.options.Log.Warn("a member cannot take part", "error", err)
		}
		await.Sleep(ctx, g.tickPeriod())
	}
}

// answerCaller serves another member's link, in place of any earlier connection of it.
func (g *Group) answerCaller(ctx context.Context, conn net.Conn, hello *greeting) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	id, c := hello.From.ID, &caller{outbox: newQueue[*pb.Message](), hangUp: hangUp}
	g.peek(func() {
		if old := g.callers[id]; old != nil {
			old.hangUp()
		}
		g.callers[id] = c
		if g.links[id] == nil && hello.From.Address != "" {
			g.linkTo(hello.From) // Our log may not yet tell of it.
		}
	})
	g.converse(ctx, conn, id, c.outbox, func(m *pb.Message) bool { return g.recognize(hello) == nil && !raft.IsResponseMsg(m.GetType()) })
	g.peek(func() {
		if g.callers[id] == c {
			delete(g.callers, id)
		}
	})
}

// converse sends what comes to outbox and receives what comes from conn, until
// either fails or accept, which is called with mu held, refuses a message.
func (g *Group) converse(ctx context.Context, conn net.Conn, peer uint64, outbox *queue[*pb.Message], accept func(*pb.Message) bool) {
	ctx, hangUp := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	var sender sync.WaitGroup
	defer sender.Wait()
	defer hangUp()
	sender.Go(func() {
		defer hangUp()
		sendAll(ctx, conn, outbox)
	})

	r := bufio.NewReaderSize(conn, readBufferSize)
	var messages []*pb.Message
	for ok := true; ok; {
		var err error
		if messages, err = readMessages(r, messages, peer, g.options.ID); err != nil {
			return
		}
		g.do(func() {
			for _, m := range messages {
				if ok = m.GetType() != pb.MsgSnap && accept(m); !ok {
					return
				}
				g.receive(m)
			}
		})
	}
}

// readMessages waits for one message, and adds those that have come with it. It reuses last.
func readMessages(r *bufio.Reader, last []*pb.Message, from, to uint64) ([]*pb.Message, error) {
	clear(last)
	for messages := last[:0]; ; {
		m, err := readMessage(r, from, to)
		if err != nil {
			return nil, err
		}
		messages = append(messages, m)
		if header, _ := r.Peek(min(r.Buffered(), frameHeaderSize)); len(header) < frameHeaderSize ||
			int64(le.Uint32(header)) > int64(r.Buffered()-frameHeaderSize) {
			return messages, nil
		}
	}
}

// sendAll writes messages as they come, with one write for all that have gathered.
func sendAll(ctx context.Context, conn net.Conn, outbox *queue[*pb.Message]) {
	var messages []*pb.Message
	var buffer []byte
	for outbox.ready.Wait(ctx) {
		messages = outbox.take(messages)
		for i, m := range messages {
			if buffer = appendMessage(buffer, m); len(buffer) < pieceSize && i < len(messages)-1 {
				continue
			}
			if _, err := conn.Write(buffer); err != nil {
				return
			}
			buffer = buffer[:0]
		}
	}
}

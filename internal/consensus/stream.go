package consensus

import (
	"bufio"
	"context"
	"io"
	"net"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/vfs"
)

// A stream sends a member what has left the leader's memory: a MsgSnap, whose
// index is the size of the file that follows it, if the log does not reach back
// far enough; then MsgApps; and a MsgHeartbeat to end. Raft has paused the member
// meanwhile, and resumes when an answer shows it to be within reach.
type stream struct {
	g    *Group
	conn net.Conn
	term uint64

	last, lastTerm uint64 // Of the last entry that the member has been sent.
	buffer         []byte
}

// startStream acts on Raft's wish to send a snapshot. The caller holds mu.
func (g *Group) startStream(m *pb.Message) {
	id := m.GetTo()
	to, known := g.log.roster().find(id)
	if !known || g.streams[id] {
		return // The one that is running will report.
	}
	g.streams[id] = true
	g.spawn(func() {
		status := raft.SnapshotFinish
		if err := g.runStream(g.ctx, to, m.GetTerm()); err != nil && g.ctx.Err() == nil {
			status = raft.SnapshotFailure
			g.options.Log.Warn("could not catch a member up", "member", to.Address, "error", err)
			await.Sleep(g.ctx, g.options.ElectionTimeout)
		}
		g.do(func() {
			delete(g.streams, id)
			g.raft.ReportSnapshot(id, status)
		})
	})
}

func (g *Group) runStream(ctx context.Context, to seat, term uint64) error {
	conn, answer, err := g.call(ctx, to, toStream)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	s := stream{g: g, conn: patientConn{conn, g.patience()}, term: term, last: answer.Committed}

	var base snapshot
	g.peek(func() {
		if base = g.log.snapshot; s.last >= base.Index {
			s.lastTerm = g.log.terms.at(s.last)
		}
	})
	if s.last < base.Index {
		g.options.Log.Info("sending a snapshot", "member", to.Address, "bytes", base.size)
		if err := withSnapshot(ctx, g.disk.fs, snapshotName(base.after), s.sendSnapshot); err != nil {
			return err
		}
	}
	if err := g.readOld(ctx, s.last+1, s.sendEntries); err != nil {
		return err
	}
	if err := s.send(&pb.Message{Type: pb.MsgHeartbeat.Enum()}); err != nil {
		return err
	}
	return s.awaitReceipt()
}

// send sends a message, if this member still leads. One that is late is no worse than one delayed on the way.
func (s *stream) send(m *pb.Message) error {
	var leads bool
	if s.g.peek(func() { leads = s.g.leadsIn(s.term) }); !leads {
		return ErrNotLeader
	}
	m.Term = &s.term
	s.buffer = appendMessage(s.buffer[:0], m)
	_, err := s.conn.Write(s.buffer)
	return err
}

func (s *stream) sendSnapshot(base snapshot, file io.ReaderAt) error {
	if err := s.send(&pb.Message{Type: pb.MsgSnap.Enum(), Index: new(uint64(base.size))}); err != nil {
		return err
	}
	if _, err := io.CopyBuffer(s.conn, io.NewSectionReader(file, 0, base.size), make([]byte, min(base.size, 256<<10))); err != nil {
		return err
	}
	s.last, s.lastTerm = base.Index, base.Term
	return s.awaitReceipt()
}

func (s *stream) sendEntries(entries []*pb.Entry) error {
	for len(entries) > 0 {
		n := 0
		for size := 0; n < len(entries) && size < pieceSize; n++ {
			size += entryHeaderSize + len(entries[n].Data)
		}
		last := entries[n-1]
		err := s.send(&pb.Message{Type: pb.MsgApp.Enum(), Index: &s.last, LogTerm: &s.lastTerm, Commit: last.Index, Entries: entries[:n]})
		if err != nil {
			return err
		}
		s.last, s.lastTerm, entries = last.GetIndex(), last.GetTerm(), entries[n:]
	}
	return nil
}

// The receiver sends these bytes. Checking and syncing a large snapshot takes longer than patience.
const (
	received = iota
	stillWorking
)

func (s *stream) awaitReceipt() error {
	for b := [1]byte{stillWorking}; b[0] != received; {
		if _, err := io.ReadFull(s.conn, b[:]); err != nil {
			return err
		}
	}
	return nil
}

// withReceipt runs work, and tells the sender how it is going.
func (g *Group) withReceipt(ctx context.Context, conn net.Conn, work func() error) error {
	working, done := context.WithCancel(ctx)
	result := make(chan error, 1)
	go func() {
		defer done()
		result <- work()
	}()
	for await.Sleep(working, g.options.ElectionTimeout) {
		_, _ = conn.Write([]byte{stillWorking}) // The last write will tell.
	}
	if err := <-result; err != nil {
		return err
	}
	_, err := conn.Write([]byte{received})
	return err
}

func (g *Group) receiveStream(ctx context.Context, conn net.Conn, hello *greeting) error {
	conn = patientConn{conn, g.patience()}
	r := bufio.NewReaderSize(conn, readBufferSize)
	for {
		m, err := readMessage(r, hello.From.ID, g.options.ID)
		if err != nil {
			return err
		}
		switch m.GetType() {
		case pb.MsgSnap:
			err = g.withReceipt(ctx, conn, func() error { return g.receiveSnapshot(ctx, r, hello, m) })
		case pb.MsgApp:
			if err = g.await(ctx, func() bool { return g.unwritten.Load() < window }); err == nil {
				err = g.receiveFrom(hello, m)
			}
		default:
			return g.withReceipt(ctx, conn, g.awaitWriter)
		}
		if err != nil {
			return err
		}
	}
}

func (g *Group) receiveFrom(hello *greeting, m *pb.Message) (err error) {
	g.do(func() {
		if err = g.recognize(hello); err == nil {
			g.receive(m)
		}
	})
	return err
}

// receiveSnapshot stores the file that follows m, and offers it to Raft.
func (g *Group) receiveSnapshot(ctx context.Context, r io.Reader, hello *greeting, m *pb.Message) error {
	if err := g.receiving.Take(ctx); err != nil {
		return err
	}
	defer g.receiving.Unlock()
	fs := g.disk.fs
	err := vfs.WriteAtomic(fs, incomingName, func(w io.Writer) error {
		_, err := io.CopyN(w, r, int64(m.GetIndex()))
		return err
	})
	if err != nil {
		return err
	}
	var s snapshot
	err = withSnapshot(ctx, fs, incomingName, func(found snapshot, file io.ReaderAt) error {
		s = found
		return verifySnapshot(file, s.size)
	})
	if err == nil {
		g.peek(func() { g.incoming = s })
		m.Snapshot = s.forRaft(g.options.ID)
		err = g.receiveFrom(hello, m)
	}
	if stopped := g.awaitWriter(); stopped != nil {
		return stopped
	}
	_ = fs.Remove(incomingName) // It is still there if Raft had no use for it.
	g.peek(func() { s = g.log.snapshot })
	g.disk.removeBefore(s)
	return err
}

// forRaft describes s to the member id. Raft refuses a snapshot that does not list
// its receiver, so one that was added later is listed as the learner it then became.
func (s snapshot) forRaft(id uint64) *pb.Snapshot {
	members := s.Roster
	if _, listed := members.find(id); !listed {
		members = members.with(seat{Member: Member{ID: id, Learner: true}})
	}
	return &pb.Snapshot{Metadata: &pb.SnapshotMetadata{Index: &s.Index, Term: &s.Term, ConfState: members.confState()}}
}

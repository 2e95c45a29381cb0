package consensus

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	pb "go.etcd.io/raft/v3/raftpb"
)

// Version is the version of the files and of the protocol.
const Version = 1

const (
	entryHeaderSize = 21
	frameHeaderSize = 8
	maxFrameSize    = 8 * pieceSize
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errMalformed = errors.New("malformed data")
)

func versionError(version uint32) error {
	return fmt.Errorf("it has format version %d, and this program knows version %d", version, Version)
}

// A decoder consumes bytes. After an error it returns zeros.
type decoder struct {
	rest []byte
	err  error
}

func (d *decoder) require(ok bool) {
	if !ok && d.err == nil {
		d.rest, d.err = nil, errMalformed
	}
}

func (d *decoder) bytes(n uint64) []byte {
	if d.require(n <= uint64(len(d.rest))); d.err != nil || n == 0 {
		return nil
	}
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

// number reads an integer of size bytes.
func (d *decoder) number(size uint64) uint64 {
	var b [8]byte
	copy(b[:], d.bytes(size))
	return le.Uint64(b[:])
}

func appendNumbers(b []byte, numbers ...uint64) []byte {
	for _, n := range numbers {
		b = le.AppendUint64(b, n)
	}
	return b
}

func appendEntries(b []byte, entries []*pb.Entry) []byte {
	b = le.AppendUint32(b, uint32(len(entries)))
	for _, e := range entries {
		b = append(appendNumbers(b, e.GetTerm(), e.GetIndex()), byte(e.GetType()))
		b = append(le.AppendUint32(b, uint32(len(e.Data))), e.Data...)
	}
	return b
}

// entries reads consecutive entries, whose data stays where it is.
func (d *decoder) entries() []*pb.Entry {
	count := d.number(4)
	if d.require(count <= uint64(len(d.rest)/entryHeaderSize)); d.err != nil || count == 0 {
		return nil
	}
	entries := make([]*pb.Entry, count)
	for i := range entries {
		e := &struct { // One allocation for the entry and all that it points to.
			pb.Entry
			term, index uint64
			kind        pb.EntryType
		}{term: d.number(8), index: d.number(8), kind: pb.EntryType(d.number(1))}
		e.Term, e.Index, e.Type, e.Data = &e.term, &e.index, &e.kind, d.bytes(d.number(4))
		d.require(e.kind <= pb.EntryConfChange && e.index > 0 && e.index < 1<<63)
		d.require(i == 0 || e.index == entries[i-1].GetIndex()+1 && e.term >= entries[i-1].GetTerm())
		entries[i] = &e.Entry
	}
	return entries
}

// identity ties a member's files to its place in one group. It is zero, but for id, while the member is blank.
type identity struct{ id, group, disk uint64 }

// state is what a member must remember besides its entries.
type state struct {
	identity
	term, vote, commit uint64
}

func (s state) hardState() *pb.HardState {
	return &pb.HardState{Term: &s.term, Vote: &s.vote, Commit: &s.commit}
}

func appendBatch(b []byte, s state, entries []*pb.Entry) []byte {
	return appendEntries(appendNumbers(append(b, Version), s.id, s.group, s.disk, s.term, s.vote, s.commit), entries)
}

// eachBatch calls visit for the batches in a journal record.
func eachBatch(record []byte, visit func(state, []*pb.Entry) error) error {
	for d := (decoder{rest: record}); len(d.rest) > 0; {
		if version := d.number(1); version != Version {
			return versionError(uint32(version))
		}
		s := state{identity{d.number(8), d.number(8), d.number(8)}, d.number(8), d.number(8), d.number(8)}
		entries := d.entries()
		if d.err != nil {
			return d.err
		}
		if err := visit(s, entries); err != nil {
			return err
		}
	}
	return nil
}

// appendFrame appends a frame around what body appends.
func appendFrame(b []byte, body func([]byte) []byte) []byte {
	start := len(b) + frameHeaderSize
	b = body(le.AppendUint64(b, 0))
	le.PutUint32(b[start-8:], uint32(len(b)-start))
	le.PutUint32(b[start-4:], crc32.Checksum(b[start:], castagnoli))
	return b
}

// readFrame returns the body of the next frame, in memory of its own.
func readFrame(r io.Reader) ([]byte, error) {
	var header [frameHeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := le.Uint32(header[:])
	if size > maxFrameSize {
		return nil, fmt.Errorf("%w: a frame of %d bytes", errMalformed, size)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, err
	}
	if le.Uint32(header[4:]) != crc32.Checksum(body, castagnoli) {
		return nil, fmt.Errorf("%w: a frame has a bad checksum", errMalformed)
	}
	return body, nil
}

// appendMessage appends m as a frame. Its connection says whom it is from and to.
func appendMessage(b []byte, m *pb.Message) []byte {
	return appendFrame(b, func(b []byte) []byte {
		var rejected byte
		if m.GetReject() {
			rejected = 1
		}
		b = append(b, byte(m.GetType()), rejected, byte(len(m.Context)))
		b = appendNumbers(b, m.GetTerm(), m.GetLogTerm(), m.GetIndex(), m.GetCommit(), m.GetRejectHint())
		return appendEntries(append(b, m.Context...), m.Entries)
	})
}

func readMessage(r io.Reader, from, to uint64) (*pb.Message, error) {
	body, err := readFrame(r)
	if err != nil {
		return nil, err
	}
	return decodeMessage(body, from, to)
}

func decodeMessage(body []byte, from, to uint64) (*pb.Message, error) {
	d := decoder{rest: body}
	kind, rejected, contextSize := pb.MessageType(d.number(1)), d.number(1), d.number(1)
	m := &struct {
		pb.Message
		kind                                         pb.MessageType
		rejected                                     bool
		from, to, term, logTerm, index, commit, hint uint64
	}{pb.Message{}, kind, rejected == 1, from, to, d.number(8), d.number(8), d.number(8), d.number(8), d.number(8)}
	m.Type, m.Reject, m.From, m.To = &m.kind, &m.rejected, &m.from, &m.to
	m.Term, m.LogTerm, m.Index, m.Commit, m.RejectHint = &m.term, &m.logTerm, &m.index, &m.commit, &m.hint
	m.Context, m.Entries = d.bytes(contextSize), d.entries()

	// Raft takes a message without a term for one of its own.
	d.require(len(d.rest) == 0 && rejected <= 1 && m.term > 0)
	d.require(len(m.Entries) == 0 || kind == pb.MsgApp && m.Entries[0].GetIndex() == m.index+1)
	switch kind {
	case pb.MsgHeartbeat, pb.MsgHeartbeatResp:
		d.require(contextSize == 0 || contextSize == 8)
	case pb.MsgApp, pb.MsgAppResp, pb.MsgVote, pb.MsgVoteResp, pb.MsgPreVote, pb.MsgPreVoteResp, pb.MsgTimeoutNow, pb.MsgSnap:
	default:
		d.require(false)
	}
	return &m.Message, d.err
}

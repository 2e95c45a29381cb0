package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"slices"
	"time"

	"github.com/riffledb/riffle/internal/topology"
)

const moveService = "move"

// A frame is a kind, a length of eight bytes and a payload. The source sends
// one at a time, and the target answers each.
const (
	offerFrame   = 'O' // A proposal.
	effectsFrame = 'E' // Effects on keyspace.Arrivals.
	settleFrame  = 'S' // Nothing. It is answered once all so far has committed.
	claimFrame   = 'C' // A proposal.
	verdictFrame = 'V' // A proposal.
	answerFrame  = 'A' // An answer.

	frameHeader = 9
)

const (
	// answerPatience is how long a frame may take, and a second more for each slowestRate bytes.
	answerPatience = 3 * time.Second
	slowestRate    = 4 << 20
	// sourcePatience is how long a target waits for the next frame.
	sourcePatience = 10 * time.Second
)

// A proposal names a source and the slots that it would hand over.
type proposal struct {
	Cluster string         `json:"cluster"`
	From    string         `json:"from"`
	To      string         `json:"to"`
	Term    uint64         `json:"term"`
	Claim   topology.Claim `json:"claim"`
	Attempt string         `json:"attempt,omitempty"`
}

func (p proposal) encode() []byte {
	text, _ := json.Marshal(p) // It holds nothing that could fail.
	return text
}

// An answer is the target's to any frame.
type answer struct {
	Attempt string `json:"attempt,omitempty"`
	// Row is the target's own, as it has committed.
	Row *topology.Shard `json:"row,omitempty"`
	// Error is the text of an error, and Kind that of whichever of errorKinds it is.
	Error string `json:"error,omitempty"`
	Kind  string `json:"kind,omitempty"`
}

var (
	errBusy      = errors.New("the other shard is busy with another move")
	errRefused   = errors.New("the other shard refuses the slots")
	errMalformed = errors.New("malformed message in a move of slots")
	errorKinds   = []error{errBusy, errRefused, ErrNotLeader}
)

func answerOf(err error) answer {
	a := answer{Error: err.Error()}
	if i := slices.IndexFunc(errorKinds, func(kind error) bool { return errors.Is(err, kind) }); i >= 0 {
		a.Kind = errorKinds[i].Error()
	}
	return a
}

// A remoteError is an answer's.
type remoteError struct{ text, kind string }

func (e remoteError) Error() string { return e.text }

// Is leaves out ErrNotLeader, which would be taken to be about this member.
func (e remoteError) Is(kind error) bool { return kind != ErrNotLeader && kind.Error() == e.kind }

// A wire is either end of a move's connection.
type wire struct {
	conn    net.Conn
	unwatch func() bool
	used    time.Time
	in      bytes.Buffer
}

func (w *wire) close() {
	w.unwatch()
	_ = w.conn.Close() // Nothing is left to send.
}

func (w *wire) allow(patience time.Duration, size int) error {
	w.used = time.Now()
	return w.conn.SetDeadline(w.used.Add(patience + time.Duration(size/slowestRate)*time.Second))
}

func (w *wire) write(kind byte, payload []byte) error {
	if err := w.allow(answerPatience, len(payload)); err != nil {
		return err
	}
	frame := net.Buffers{binary.LittleEndian.AppendUint64([]byte{kind}, uint64(len(payload)))}
	if len(payload) > 0 {
		frame = append(frame, payload)
	}
	_, err := frame.WriteTo(w.conn)
	return err
}

// read returns a payload that is valid until the next call.
func (w *wire) read() (kind byte, payload []byte, err error) {
	var header [frameHeader]byte
	if _, err := io.ReadFull(w.conn, header[:]); err != nil {
		return 0, nil, err
	}
	size := int(min(binary.LittleEndian.Uint64(header[1:]), math.MaxInt32*uint64(4), math.MaxInt))
	if err := w.allow(answerPatience, size); err != nil {
		return 0, nil, err
	}
	w.in.Reset()
	_, err = io.CopyN(&w.in, w.conn, int64(size)) // Memory is taken only as the bytes come.
	return header[0], w.in.Bytes(), err
}

func (w *wire) call(kind byte, payload []byte) (a answer, err error) {
	if err := w.write(kind, payload); err != nil {
		return a, err
	}
	if kind, payload, err = w.read(); err != nil {
		return a, err
	}
	switch {
	case kind != answerFrame || json.Unmarshal(payload, &a) != nil:
		return a, errMalformed
	case a.Error != "":
		return a, remoteError{a.Error, a.Kind}
	}
	return a, nil
}

// callShard sends a first frame to the target's leader, which it finds by asking
// each member. The wire lasts until it is closed, or ctx ends.
func (n *Node) callShard(ctx context.Context, kind byte, p proposal) (w *wire, a answer, err error) {
	v := n.View()
	shard := v.Shard(p.To)
	if shard == nil {
		return nil, a, ErrNotLeader // Its log is being replayed.
	}
	if shard.Retired {
		return nil, a, fmt.Errorf("%w: it has left the cluster", errRefused)
	}
	members := slices.Clone(shard.Members)
	if leader := v.Primary(shard); leader != nil {
		members = slices.Insert(slices.DeleteFunc(members, func(m topology.Member) bool { return m.ID == leader.ID }), 0, *leader)
	}
	err = errors.New("it has no members")
	for _, m := range members {
		w, a, err = n.callMember(ctx, m.Peer, kind, p)
		if err == nil || errors.Is(err, errBusy) || errors.Is(err, errRefused) {
			return w, a, err
		}
	}
	return nil, a, fmt.Errorf("cannot reach a leader of shard %s: %w", p.To, err)
}

func (n *Node) callMember(ctx context.Context, address string, kind byte, p proposal) (*wire, answer, error) {
	dialling, cancel := context.WithTimeout(ctx, answerPatience)
	defer cancel()
	conn, err := n.mesh.Dial(dialling, address, moveService)
	if err != nil {
		return nil, answer{}, err
	}
	w := &wire{conn: conn, unwatch: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	a, err := w.call(kind, p.encode())
	if err != nil {
		w.close()
		return nil, a, err
	}
	return w, a, nil
}

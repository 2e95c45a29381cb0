package consensus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// A purpose is what a connection is for.
type purpose string

const (
	toTalk   purpose = "talk"   // Raft's requests, and its answers the other way.
	toStream purpose = "stream" // What a member has missed.
	toInvite purpose = "invite"
	toCheck  purpose = "check" // Nothing but the greeting.
)

// A greeting opens a connection.
type greeting struct {
	Version uint32  `json:"version"`
	Purpose purpose `json:"purpose"`
	Group   uint64  `json:"group"`
	From    seat    `json:"from"`
	To      seat    `json:"to"`
}

// A welcome answers a greeting.
type welcome struct {
	Refusal   string `json:"refusal,omitempty"`
	Removed   bool   `json:"removed,omitempty"` // The caller has been.
	Disk      uint64 `json:"disk"`
	Committed uint64 `json:"committed"`
}

var errRefused = errors.New("refused")

func writeJSON(w io.Writer, v any) error {
	_, err := w.Write(appendFrame(nil, func(b []byte) []byte { return append(b, mustMarshal(v)...) }))
	return err
}

func readJSON(r io.Reader, v any) error {
	body, err := readFrame(r)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, v)
}

// patience is how long a stream, or a greeting that involves the disk, may stand still.
func (g *Group) patience() time.Duration { return 20 * g.options.ElectionTimeout }

// call connects to a member and greets it.
func (g *Group) call(ctx context.Context, to seat, purpose purpose) (net.Conn, welcome, error) {
	hello := greeting{Version: Version, Purpose: purpose, To: to}
	g.peek(func() {
		hello.From, _ = g.log.roster().find(g.options.ID)
		hello.Group, hello.From.ID, hello.From.Disk = g.identity.group, g.identity.id, g.identity.disk
	})
	ctx, cancel := context.WithTimeout(ctx, g.patience())
	defer cancel()
	conn, err := g.options.Dial(ctx, to.Address)
	if err != nil {
		return nil, welcome{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	var answer welcome
	if err = writeJSON(conn, hello); err == nil {
		err = readJSON(conn, &answer)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("greeting the member at %s: %w", to.Address, err)
	case answer.Removed:
		err = ErrRemoved
		g.fail(err)
	case answer.Refusal != "":
		err = fmt.Errorf("the member at %s %w: %s", to.Address, errRefused, answer.Refusal)
	default:
		return conn, answer, nil
	}
	_ = conn.Close()
	return nil, answer, err
}

// Serve serves a connection that another member's Dial made, and closes it.
func (g *Group) Serve(ctx context.Context, conn net.Conn) {
	defer conn.Close()
	ctx, leave, err := g.enter(ctx)
	if err != nil {
		return
	}
	defer leave()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	var hello greeting
	if readJSON(patientConn{conn, g.patience()}, &hello) != nil {
		return
	}
	answer := g.welcome(&hello)
	if writeJSON(conn, answer) != nil || answer.Refusal != "" || conn.SetDeadline(time.Time{}) != nil {
		return
	}
	switch hello.Purpose {
	case toTalk:
		g.answerCaller(ctx, conn, &hello)
	case toStream:
		if err := g.receiveStream(ctx, conn, &hello); err != nil && ctx.Err() == nil {
			g.options.Log.Warn("could not catch up", "leader", hello.From.Address, "error", err)
		}
	}
}

func (g *Group) welcome(hello *greeting) (answer welcome) {
	var err error
	g.peek(func() {
		if err = g.admit(hello); err == nil {
			answer.Disk, answer.Committed = g.identity.disk, g.committed()
		}
	})
	if err == nil && hello.Purpose == toInvite {
		err = g.awaitWriter() // Until the identity is synced.
	}
	if err != nil {
		return welcome{Refusal: err.Error(), Removed: errors.Is(err, errCallerRemoved)}
	}
	return answer
}

var errCallerRemoved = errors.New("the caller has been removed")

// admit judges a greeting, and accepts an invitation. The caller holds mu.
func (g *Group) admit(hello *greeting) error {
	switch {
	case hello.Version != Version:
		return fmt.Errorf("it speaks version %d of the protocol, not %d", Version, hello.Version)
	case hello.Group == 0 || checkID(hello.From.ID) != nil || hello.From.ID == g.options.ID:
		return errMalformed
	case hello.To.ID != g.options.ID:
		return fmt.Errorf("it is member %x, not %x", g.options.ID, hello.To.ID)
	}
	if hello.Purpose == toInvite {
		if hello.Group != g.identity.group && g.blank() {
			g.enlist(hello.Group)
		}
		hello.To.Disk = g.identity.disk
	}
	return g.recognize(hello)
}

// recognize checks that both ends are who they were when they joined this group. The caller holds mu.
func (g *Group) recognize(hello *greeting) error {
	members := g.log.roster()
	caller, known := members.find(hello.From.ID)
	switch {
	case hello.Group != g.identity.group && !g.blank():
		return errors.New("it belongs to another group")
	case hello.Group != g.identity.group || hello.To.Disk != g.identity.disk:
		return errors.New("it has lost the files that it joined with: remove it, and add it again with an empty directory")
	case members.removed(hello.From.ID):
		return errCallerRemoved
	case known && caller.Disk != hello.From.Disk:
		return errors.New("the caller has lost the files that it joined with")
	}
	return nil
}

// A patientConn fails a read or a write that takes too long.
type patientConn struct {
	net.Conn
	patience time.Duration
}

func (c patientConn) Read(b []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.patience))
	return c.Conn.Read(b)
}

func (c patientConn) Write(b []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(c.patience))
	return c.Conn.Write(b)
}

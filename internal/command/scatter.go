package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/topology"
)

// ErrNotRun marks the failure of an errand that is known to have done nothing.
var ErrNotRun = errors.New("the request was not run")

const (
	// retryPause is the rest before shards are asked again.
	retryPause = 10 * time.Millisecond
	// checkPeriod is how often a scatter that waits looks at whom it is waiting for.
	checkPeriod = 25 * time.Millisecond
)

// A scatter is a command that several shards run, each for its own slots. It
// leaves the event loop, and asks their leaders in rounds, all at once.
type scatter struct {
	session *Session
	command *Command
	// stalled is when the first round that left something undone ended.
	stalled time.Time
	// done is the parts whose answers are in use.
	done []*part
}

// A part is one shard's share of one round.
type part struct {
	shard string
	to    *topology.Member
	// keys are the indexes of the command's keys that the errand names.
	keys   []int
	errand resp.Writer
	answer []byte
	err    error

	cancel context.CancelFunc
	// deposed is when to was first seen not to lead.
	deposed time.Time
}

var spareParts = sync.Pool{New: func() any { return new(part) }}

func newPart(v *topology.View, shard *topology.Shard) *part {
	p := spareParts.Get().(*part)
	*p = part{shard: shard.ID, to: v.Primary(shard), keys: p.keys[:0], errand: resp.Writer{Buf: p.errand.Buf[:0]}, answer: p.answer[:0]}
	return p
}

func (p *part) free() {
	if cap(p.errand.Buf)+cap(p.answer) <= keptMail {
		spareParts.Put(p)
	}
}

func (s *Session) newScatter(args resp.Args) *scatter {
	s.tx.Yield()
	c, _ := s.engine.table.Resolve(args)
	return &scatter{session: s, command: c}
}

func (sc *scatter) close() {
	for _, p := range sc.done {
		p.free()
	}
	sc.done = nil
}

// round runs the parts' errands. It returns those that were answered, which the
// scatter then owns, and an error if the command cannot go on.
func (sc *scatter) round(parts []*part) (answered []*part, err error) {
	sc.send(parts)
	first := len(sc.done)
	for _, p := range parts {
		switch refusal := ErrorReply(&resp.Writer{Buf: firstLine(p.answer)}, 0); {
		case p.err == nil && refusal == nil:
			sc.done = append(sc.done, p)
			continue
		case p.err == nil && !isRetryable(refusal):
			err = refusal
		case p.err != nil && !errors.Is(p.err, ErrNotRun) && sc.command.Is(Write):
			// To send it again could delete a key that was written in between.
			err = fmt.Errorf("ERR Shard %s failed before it answered, so its keys may or may not have been deleted", p.shard)
		}
		p.free()
	}
	return sc.done[first:], err
}

func firstLine(reply []byte) []byte {
	return reply[:slices.Index(reply, '\n')+1]
}

// isRetryable reports whether another member, or a later time, may not refuse.
func isRetryable(refusal error) bool {
	code, _, _ := strings.Cut(refusal.Error(), " ")
	return code == "LOADING" || code == "READONLY"
}

// send returns once every part has an answer or an error.
func (sc *scatter) send(parts []*part) {
	s, writes := sc.session, sc.command.Is(Write)
	finished, running := make(chan struct{}, len(parts)), 0
	for _, p := range parts {
		if p.to == nil {
			p.err = ErrNotRun
			continue
		}
		var ctx context.Context
		ctx, p.cancel = context.WithCancel(context.Background())
		running++
		go func() {
			p.answer, p.err = s.cluster.Send(ctx, p.to, p.errand.Buf, p.answer, writes)
			p.cancel()
			finished <- struct{}{}
		}()
	}
	check := time.NewTicker(checkPeriod)
	defer check.Stop()
	for running > 0 {
		select {
		case <-finished:
			running--
		case <-check.C:
			sc.abandonHopeless(parts)
		}
	}
}

// abandonHopeless stops waiting for members that have ceased to lead. A write is
// given longer, since one that hands over in good order still answers.
func (sc *scatter) abandonHopeless(parts []*part) {
	v := sc.session.cluster.View()
	for _, p := range parts {
		if p.to == nil {
			continue
		}
		if shard := v.Shard(p.shard); shard != nil && isMember(v.Primary(shard), p.to.ID) {
			p.deposed = time.Time{}
		} else if p.deposed.IsZero() {
			p.deposed = time.Now()
		}
		if sc.session.killed.Load() || !p.deposed.IsZero() && (!sc.command.Is(Write) || time.Since(p.deposed) > holdLimit) {
			p.cancel()
		}
	}
}

func isMember(m *topology.Member, id string) bool { return m != nil && m.ID == id }

// rest comes before another round, and fails if it is time to give up.
func (sc *scatter) rest() error {
	if sc.stalled.IsZero() {
		sc.stalled = time.Now()
	}
	if time.Since(sc.stalled) > holdLimit || sc.session.killed.Load() {
		return errNoLeader
	}
	time.Sleep(retryPause)
	return nil
}

// stoppedAfter returns the error of a write that has deleted some keys. It has
// a code on which no client retries, since the count would then be wrong.
func (sc *scatter) stoppedAfter(deleted int, cause error) error {
	if !sc.command.Is(Write) || deleted == 0 {
		return cause
	}
	return fmt.Errorf("ERR %s (%s stopped after deleting %d keys)", strings.TrimPrefix(cause.Error(), "ERR "), sc.command.Name, deleted)
}

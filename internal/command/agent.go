package command

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/riffledb/riffle/internal/acl"
	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/resp"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/topology"
)

// An errand is a request that one member has another run. It is two RESP
// requests: the protocol's version with the rules of the user, if those are
// needed, and then the command.
//
// Its answer is the command's reply. That of a search, which names no keys, is
// followed by its [coverage].

var (
	errElsewhere = errors.New("TRYAGAIN The keys are served by another member")
	errBadErrand = errors.New("ERR Malformed request from another member of the cluster")
)

// Misdirected reports whether an answer says that nothing was done, since the member does not serve the keys.
func Misdirected(answer []byte) bool { return bytes.HasPrefix(answer, []byte("-TRYAGAIN ")) }

// beginErrand writes what precedes the command. rules is nil for a user who may do anything.
func beginErrand(w *resp.Writer, resp3 bool, rules []string) {
	w.Array(1 + len(rules))
	w.BulkInt(int64(protocolVersion(resp3)))
	for _, rule := range rules {
		w.BulkString(rule)
	}
}

// Errand returns the errand that runs a command with every permission.
func Errand(args resp.Args) []byte {
	var w resp.Writer
	beginErrand(&w, false, nil)
	w.Array(len(args))
	writeBulks(&w, args)
	return w.Buf
}

func writeBulks(w *resp.Writer, args resp.Args) {
	for _, arg := range args {
		w.Bulk(arg)
	}
}

// An Agent runs errands, one at a time. It must be closed.
type Agent struct {
	worker    *Worker
	superuser *acl.Account
	mail      await.Signal
}

// NewAgent returns an agent of a member of a cluster.
func (e *Engine) NewAgent() *Agent {
	return &Agent{e.NewWorker(func() {}), acl.NewSuperuser(), await.NewSignal()}
}

// Close frees the agent's memory.
func (a *Agent) Close() { a.worker.Trim() }

// Run appends the answer to an errand to dst. It must not be shown to anybody
// until the shard has committed all that it has done so far. Run fails only if
// ctx ends while CLIENT PAUSE holds the command.
func (a *Agent) Run(ctx context.Context, errand, dst []byte) ([]byte, error) {
	w := resp.Writer{Buf: dst}
	s, request, err := a.open(errand, &w)
	if err != nil {
		w.Error(err.Error())
		return w.Buf, nil
	}
	defer a.worker.Publish()
	before := s.cluster.View()
	for {
		a.worker.Refresh()
		n, early := s.Process(a.worker, request, &w, math.MaxInt)
		if n > 0 || !early || s.closing {
			break
		}
		if s.Blocked() && !s.HasMail() && !a.mail.Wait(ctx) {
			s.InputEnded()
			return dst, context.Cause(ctx)
		}
	}
	if s.last != nil && s.last.searches() {
		c := coverageOf(before, s.cluster.View())
		w.Buf = c.appendTo(w.Buf)
	}
	return w.Buf, nil
}

// open returns a session for an errand, and its command.
func (a *Agent) open(errand []byte, w *resp.Writer) (s *Session, request []byte, err error) {
	e, parser := a.worker.engine, resp.Parser{MaxBulk: math.MaxInt32}
	header, size, err := parser.Parse(errand, a.worker.args[:0])
	if err != nil || len(header) == 0 {
		return nil, nil, errBadErrand
	}
	w.RESP3 = isByte(header[0], '3')
	account := a.superuser
	if len(header) > 1 {
		if account, err = e.visitor(header[1:]); err != nil {
			return nil, nil, err
		}
	}
	s = &Session{
		engine: e, cluster: e.options.Cluster, peer: Peer{Addr: "cluster", FD: -1, Hangup: func() {}},
		profile: profile{labels: new(labels), queued: -1}, authenticated: true, routing: routing{agent: true},
	}
	s.shown = s.profile
	s.account.Store(account)
	s.mail.wake = a.mail.Send
	return s, errand[size:], nil
}

// visitor returns an account for a user of another member, whom this one need not know.
func (e *Engine) visitor(words resp.Args) (*acl.Account, error) {
	var rules []string
	for _, word := range words {
		rules = append(rules, string(word))
	}
	user, err := e.ruleParser(e.Config()).NewUser(acl.DefaultName, rules...)
	if err != nil {
		return nil, fmt.Errorf("ERR Another member of the cluster cannot apply the user's rules: %w", err)
	}
	return acl.NewDirectory(user).Default(), nil
}

// A coverage is the slots that a shard served throughout a search. Whoever asks
// every shard adds these up, and so needs no fresh map to know that none was missed.
type coverage struct {
	slots slot.Set
	// inexact means that the search may have met keys of other slots too.
	inexact bool
}

func coverageOf(before, after *topology.View) (c coverage) {
	if before.Home == nil || after.Home == nil {
		return c
	}
	for _, had := range before.Home.Claims {
		for _, has := range after.Home.Claims {
			if had.Epoch == has.Epoch { // A slot that left and came back has another.
				c.slots.Add(slot.Range{First: max(had.First, has.First), Last: min(had.Last, has.Last)})
			}
		}
	}
	c.inexact = before.Home.Version != after.Home.Version
	if f := after.Fence(); f != nil {
		c.slots.Remove(f.Range)
		c.inexact = true
	}
	return c
}

func (c *coverage) appendTo(b []byte) []byte {
	for _, word := range c.slots {
		b = binary.LittleEndian.AppendUint64(b, word)
	}
	if c.inexact {
		b = append(b, 1)
	}
	return b
}

// add takes in the coverage that ends an answer. A slot that is covered twice makes c inexact.
func (c *coverage) add(a answer) {
	for i := 0; i < len(c.slots) && len(a) >= 8; i, a = i+1, a[8:] {
		word := binary.LittleEndian.Uint64(a)
		c.inexact = c.inexact || c.slots[i]&word != 0
		c.slots[i] |= word
	}
	c.inexact = c.inexact || len(a) > 0
}

func (c *coverage) whole() bool { return c.slots.Len() == slot.Count }

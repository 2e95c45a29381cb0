// Package admin manages a cluster through its members' client ports.
//
// It keeps no state. Each operation looks at the cluster, takes the steps that
// are still missing, and looks again, so one that was interrupted is finished by
// running it again, and a change of leader only repeats a step.
package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/vbauerster/mpb/v8/decor"

	"github.com/riffledb/riffle/internal/await"
	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/progress"
	"github.com/riffledb/riffle/internal/topology"
)

const (
	// answerTimeout is how long a member may take over a simple question.
	answerTimeout = 3 * time.Second
	// patience is how long a shard may be without a leader, or members disagree.
	patience     = 20 * time.Second
	pollInterval = 100 * time.Millisecond
)

// An Admin runs operations on one cluster, one at a time.
type Admin struct {
	// Options name any member, and say how to sign in to all of them.
	Options client.Options
	Out     io.Writer
	// Confirm asks before a step that changes what clients can do, and fails unless the answer is yes.
	Confirm func(warning string) error

	// latest is the map as last seen, by which the cluster is found if the named member goes.
	latest topology.Map
}

func (a *Admin) say(format string, args ...any) { progress.To(a.Out).Note(format, args...) }

// track runs a step that may take long, as a line and, on a terminal, a bar that counts in units.
func (a *Admin) track(title, units string, step func(*progress.Console) error) error {
	a.say("%s", title)
	console := progress.To(a.Out)
	console.Show("", 1, decor.CurrentNoUnit("%d "+units))
	defer console.Hide()
	return step(console)
}

// do sends one command to the node at address, and waits until ctx ends.
func (a *Admin) do(ctx context.Context, address string, args ...string) (client.Reply, error) {
	options, err := a.Options, error(nil)
	if address != options.Addr() {
		if options, err = options.At(address); err != nil {
			return client.Reply{}, err
		}
	}
	dialling, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	conn, err := options.Dial(dialling)
	if err != nil {
		return client.Reply{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	reply, err := conn.Do(args...)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		return reply, fmt.Errorf("%s: %w", address, err)
	}
	return reply, nil
}

var errSilent = errors.New("no answer in " + answerTimeout.String())

// ask is do for what takes no time.
func (a *Admin) ask(ctx context.Context, address string, args ...string) (client.Reply, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, answerTimeout, errSilent)
	defer cancel()
	return a.do(ctx, address, args...)
}

func (a *Admin) report(ctx context.Context, address string) (*topology.Report, error) {
	reply, err := a.ask(ctx, address, "CLUSTER", "REPORT")
	if client.Code(err) == "ERR" {
		return nil, fmt.Errorf("%w (it must be a Riffle started with --cluster-enabled yes)", err)
	}
	if err != nil {
		return nil, err
	}
	var r topology.Report
	if err := json.Unmarshal([]byte(reply.Text), &r); err != nil {
		return nil, fmt.Errorf("%s: malformed report: %w", address, err)
	}
	if slices.ContainsFunc(r.Map.Shards, func(s topology.Shard) bool { return !s.Valid() }) || r.Home != "" && r.Map.Shard(r.Home) == nil {
		return nil, fmt.Errorf("%s: malformed report", address)
	}
	return &r, nil
}

// A notYet is a state of the cluster that should pass by itself.
type notYet struct{ error }

func passes(err error) bool {
	_, waiting := errors.AsType[notYet](err)
	_, network := errors.AsType[*net.OpError](err)
	return waiting || network || errors.Is(err, errSilent) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, client.ErrClosed) ||
		slices.Contains([]string{"TRYAGAIN", "LOADING", "CLUSTERDOWN", "READONLY"}, client.Code(err))
}

// persist calls attempt until it succeeds, fails for good, or has been failing for too long.
func persist(ctx context.Context, attempt func() error) error {
	var failingSince time.Time
	for {
		began := time.Now()
		err := attempt()
		if err == nil || !passes(err) {
			return err
		}
		if failingSince.IsZero() || time.Since(began) > patience {
			failingSince = time.Now()
		}
		if time.Since(failingSince) > patience {
			return err
		}
		if !await.Sleep(ctx, pollInterval) {
			return context.Cause(ctx)
		}
	}
}

// withLeader calls step with the leader of a shard, and again if that changes.
func (a *Admin) withLeader(ctx context.Context, shard string, step func(leader *topology.Report) error) error {
	return persist(ctx, func() error {
		leader, err := a.findLeader(ctx, shard)
		if err != nil {
			return err
		}
		return step(leader)
	})
}

// supervise sends a command that may take long to a leader, and has observe
// follow its reports. It gives up if that stops answering, rather than wait for
// a process that is frozen.
func (a *Admin) supervise(ctx context.Context, leader topology.Member, observe func(*topology.Report), args ...string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		_, err := a.do(ctx, leader.Address(), args...)
		done <- err
	}()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(pollInterval):
		}
		r, err := a.report(ctx, leader.Address())
		if err != nil {
			return err
		}
		observe(r)
	}
}

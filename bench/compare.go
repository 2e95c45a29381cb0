//go:build linux

package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"runtime"
	"slices"
	"time"
)

// mostStressRounds keeps rows whose rounds take seconds from taking most of a run.
const mostStressRounds = 3

// A result holds one row's outcomes, in the order of the programs.
type result struct {
	row
	outcomes []outcome
}

// An outcome is one server's rounds on one row, or why there are none.
type outcome struct {
	samples []sample
	err     error
}

func (r result) failed() bool {
	return slices.ContainsFunc(r.outcomes, func(o outcome) bool {
		return o.err != nil && !errors.Is(o.err, errUnsupported)
	})
}

// compare runs the rows, in an order that lets them share loaded servers, and
// returns their results in the order given.
func compare(ctx context.Context, o *options, c cores, programs []program, rows []row) (results []*result, err error) {
	results = make([]*result, len(rows))
	for i, r := range rows {
		results[i] = &result{row: r, outcomes: make([]outcome, len(programs))}
	}
	dataOrder := func(d *dataset) int {
		return slices.IndexFunc(rows, func(r row) bool { return r.data == d })
	}
	schedule := slices.SortedStableFunc(slices.Values(results), func(a, b *result) int {
		return cmp.Or(dataOrder(a.data)-dataOrder(b.data), a.turn()-b.turn())
	})

	l := &lineup{options: o, cores: c, programs: programs}
	defer l.stop()
	if o.profile != "" {
		if l.profiler, err = newProfiler(); err != nil {
			return nil, err
		}
	}
	for _, r := range schedule {
		if l.data != r.data {
			l.start(r.data)
		}
		l.measure(ctx, r)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		log.Print(progress(r, programs))
		if r.spoils || r.failed() {
			l.stop()
		}
	}
	if l.profiler != nil {
		err = l.profiler.write(o.profile)
	}
	return results, err
}

// A lineup is one server per program, all holding the same data.
type lineup struct {
	*options
	cores    cores
	programs []program
	profiler *profiler // Nil without -profile.

	data      *dataset
	servers   []*server // Nil where startErrs says why.
	startErrs []error
}

func (l *lineup) start(data *dataset) {
	l.stop()
	l.data = data
	loader := data.loader(data.scaled(l.options))
	for _, prog := range l.programs {
		s, err := l.startOne(prog, loader)
		l.servers, l.startErrs = append(l.servers, s), append(l.startErrs, err)
	}
}

func (l *lineup) startOne(prog program, loader tape) (*server, error) {
	if l.data.formation == (formation{}) {
		settings := l.data.settings
		if l.profiler != nil {
			settings = append(l.profiler.settings(), settings...)
		}
		return startServer(l.options, l.cores, prog, settings, loader)
	}
	s, err := l.data.formation.start(l.options, l.cores, prog, l.data.settings)
	if err == nil {
		s.loader = loader
		err = s.load()
	}
	return s, err
}

func (l *lineup) stop() {
	for _, s := range l.servers {
		if s != nil {
			s.stop()
		}
	}
	l.data, l.servers, l.startErrs = nil, nil, nil
}

func (l *lineup) measure(ctx context.Context, r *result) {
	for i, err := range l.startErrs {
		r.outcomes[i].err = err
	}
	measure := r.workload.prepare(r.data.scaled(l.options))
	runtime.GC() // Now, rather than in the middle of a round.
	if r.isGauge() || r.unit == growth {
		l.round(r, measure, 0)
		return
	}
	if !l.sweep && r.group != stressGroup { // These have no time to warm up: their medians leave out the cold round.
		l.round(r, measure, 0)
	}
	for i := range r.outcomes {
		r.outcomes[i].samples = nil // That round was the warm-up.
	}

	rounds := l.rounds
	if r.group == stressGroup {
		rounds = min(rounds, mostStressRounds)
	}
	more := func(round int) bool { return round <= rounds }
	if l.hold > 0 && r.outcomes[0].err == nil {
		log.Printf("holding %s for %v: pid %d", r.row, l.hold, l.servers[0].process)
		end := time.Now().Add(l.hold)
		more = func(round int) bool { return round == 1 || time.Until(end) > 0 && r.outcomes[0].err == nil }
		if l.profiler != nil {
			recorded := make(chan error)
			go func() { recorded <- l.profiler.record(l.hold) }()
			defer func() { r.outcomes[0].err = cmp.Or(r.outcomes[0].err, <-recorded) }()
		}
	}
	for round := 1; more(round) && ctx.Err() == nil; round++ {
		l.round(r, measure, round)
	}
}

// round gives each server one turn. They take it in turns to go first.
func (l *lineup) round(r *result, measure probe, round int) {
	for turn := range l.servers {
		i := (round + turn) % len(l.servers)
		out := &r.outcomes[i]
		if out.err != nil {
			continue
		}
		s, err := measure(l.servers[i])
		out.samples, out.err = append(out.samples, s), err
		if err != nil {
			l.servers[i].hangUp() // Replies may be left unread.
		}
	}
}

//go:build linux

package main

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestEveryDataCommandIsSwept(t *testing.T) {
	var cases []*sweepCase
	for _, f := range fixtures {
		cases = append(cases, f.parseCases()...)
	}
	for name := range dataCommands() {
		if !slices.ContainsFunc(cases, func(c *sweepCase) bool { return c.calls(name) }) {
			t.Errorf("%s has no case in sweep_cases.go", name)
		}
	}
}

func TestRedisRunsTheSweep(t *testing.T) {
	t.Parallel()
	o := briefOptions(t, "-sweep -rows ^small")
	rows, err := selectRows(o)
	if err != nil {
		t.Fatal(err)
	}
	notInRedis := strings.Fields("DELIFEQ DELMATCH HPAGE KEYPAGE MHGET SPAGE ZPAGE")
	for _, r := range runOnRedis(t, o, rows) {
		var want error
		if slices.ContainsFunc(notInRedis, r.workload.(trial).calls) {
			want = errUnsupported
		}
		if err := r.outcomes[0].err; !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", r.row, err, want)
		}
	}
}

func TestGrowthIsJudgedByTheJob(t *testing.T) {
	timed := func(c *sweepCase, s size, rate float64) *result {
		return &result{row{workload: trial{sweepCase: c, size: s}}, []outcome{{samples: []sample{{figure: rate}}}}}
	}
	point, whole := &sweepCase{}, &sweepCase{linear: true}
	rates := growthRates([]*result{timed(point, large, 100), timed(whole, large, 100), timed(point, tenfold, 10), timed(whole, tenfold, 10)})
	if len(rates) != 2 || rates[0].excess() != 10 || rates[1].excess() != 1 {
		t.Errorf("got %+v, want growth of 10 and 1 times the job's", rates)
	}
}

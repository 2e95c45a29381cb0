//go:build linux

package main

import (
	"errors"
	"time"
)

// A gauge is a workload without traffic: it reads a figure off a server that
// has just been started and loaded.
type gauge func(o *options, s *server) (float64, error)

func (g gauge) prepare(o *options) probe {
	return func(s *server) (sample, error) {
		figure, err := g(o, s)
		return sample{figure: figure}, err
	}
}

func bytesPerItem(o *options, s *server) (float64, error) {
	// Left alone, jemalloc takes ten seconds to give back what was freed.
	if _, err := s.do("MEMORY", "PURGE"); err != nil && !errors.Is(err, errUnsupported) {
		return 0, err
	}
	s.rest()
	grown, err := s.growthSince(s.whenEmpty)
	return float64(grown) / float64(o.items), err
}

func residentAtRest(_ *options, s *server) (float64, error) {
	s.rest()
	resident, err := s.residentBytes()
	return float64(resident), err
}

func (s *server) rest() {
	s.hangUp()
	time.Sleep(500 * time.Millisecond)
}

func shareOfCore(_ *options, s *server) (float64, error) {
	before, err := s.settledCPUTime()
	if err != nil {
		return 0, err
	}
	start := time.Now()
	time.Sleep(2 * time.Second)
	after, err := s.cpuTime()
	return float64(after-before) / float64(time.Since(start)), err
}

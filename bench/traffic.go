//go:build linux

package main

import (
	"fmt"
	"time"
)

// A workload builds what all servers share, and returns a way to measure each.
type workload interface {
	prepare(o *options) probe
}

// A probe runs one round on one server.
type probe func(s *server) (sample, error)

// A sample is what one round measured.
type sample struct {
	figure    float64 // In the row's unit.
	wallRate  float64 // Operations per second of wall-clock time.
	latencies []time.Duration
}

// traffic is the record of the requests that were answered.
type traffic struct {
	operations int
	latencies  []time.Duration
	replies    digest
}

// play sends requests until next returns nil, and checks their replies.
func (t *traffic) play(p *pool, next func() *request) error {
	return p.drive(next, func(c *conn) error {
		t.latencies = append(t.latencies, time.Since(c.sentAt))
		t.operations += c.request.operations
		t.replies.merge(c.digest)
		if err := c.check(c.request.want); err != nil {
			return fmt.Errorf("%w: sent %.100q, received %.100q", err, c.request.data, c.in)
		}
		return nil
	})
}

// timeTraffic measures what it costs s to serve the traffic that send makes.
func timeTraffic(s *server, connections int, send func(*pool, *traffic) error) (sample, error) {
	p, err := s.connect(connections)
	if err != nil {
		return sample{}, err
	}
	before, err := s.settledCPUTime()
	if err != nil {
		return sample{}, err
	}
	var t traffic
	start := time.Now()
	if err := send(p, &t); err != nil {
		return sample{}, err
	}
	elapsed := time.Since(start)
	after, err := s.settledCPUTime()
	return sample{
		figure:    float64(t.operations) / (after - before).Seconds(),
		wallRate:  float64(t.operations) / elapsed.Seconds(),
		latencies: t.latencies,
	}, err
}

// unchecked lets the requests of the tape have any reply but an error.
func (t tape) unchecked() tape {
	for i := range t {
		t[i].want.anything = true
	}
	return t
}

// once yields each request of the tape, then nil.
func (t tape) once() func() *request {
	position := 0
	return func() *request {
		if position == len(t) {
			return nil
		}
		position++
		return &t[position-1]
	}
}

// loop yields requests from *position on, round and round, for the given time.
func (t tape) loop(position *int, length time.Duration) func() *request {
	end, first := time.Now().Add(length), *position
	return func() *request {
		if *position > first && time.Until(end) < 0 {
			return nil
		}
		*position++
		return &t[(*position-1)%len(t)]
	}
}

//go:build linux

package main

import (
	"errors"
	"fmt"
	"strconv"
	"time"
)

// These rows time another client while a server does its own housekeeping. The first
// has none, and so shows what the load and the machine alone make a client wait.
var housekeepingRows = group(stressGroup,
	row{name: "SET x32 alone: worst wait", data: manyKeys, unit: waitTime, workload: worstWait{during: filling}},
	row{name: "1M keys expire at once: worst wait", data: plainKeys, unit: waitTime, spoils: true, workload: worstWait{during: expiringTogether, reload: true}},
	row{name: "maxmemory is halved under SET x32: worst wait", data: plainKeys, unit: waitTime, spoils: true, workload: worstWait{during: halvingMemory, reload: true}},
	row{name: "growth to 3M keys by SET x32: worst wait", data: &dataset{scale: 3}, unit: waitTime, spoils: true, workload: worstWait{during: filling, reload: true}},
)

// expiringTogether is the activity of giving all keys one deadline, and waiting until they are gone.
func expiringTogether(o *options) func(*server) error {
	const timeToTellEach = 3 * time.Microsecond
	return func(s *server) error {
		deadline := time.Now().Add(time.Duration(o.items) * timeToTellEach)
		at := strconv.FormatInt(deadline.UnixMilli(), 10)
		t := newGenerator(o, newRandom().Perm(o.items)).record(func(g *generator, item int) {
			g.send("PEXPIREAT", g.key(item), at).expect("1")
		}, 128, false)
		if err := s.playOnce(1, t); err != nil {
			return err
		}
		for ; time.Since(deadline) < patience; time.Sleep(20 * time.Millisecond) {
			if size, err := s.do("DBSIZE"); err != nil || string(size) == ":0\r\n" {
				return err
			}
		}
		return fmt.Errorf("keys remain %v after their deadline", patience)
	}
}

// halvingMemory is the activity of evicting half of the data, while every key is written.
func halvingMemory(o *options) func(*server) error {
	fill := filling(o)
	return func(s *server) error {
		used, err := s.infoNumber("used_memory")
		if err != nil {
			return err
		}
		err = errors.Join(s.limitMemory(used/2, "allkeys-lru"), fill(s))
		_, lifted := s.do("CONFIG", "SET", "maxmemory", "0")
		return errors.Join(err, lifted)
	}
}

// filling is the activity of setting every key once.
func filling(o *options) func(*server) error {
	t := newGenerator(o, newRandom().Perm(o.items)).record(set, 32, o.multi)
	return func(s *server) error { return s.playOnce(o.connections, t) }
}

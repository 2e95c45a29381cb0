//go:build linux

package main

import (
	"errors"
	"log"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

var evictionRows = slices.Concat(
	group(extraGroup,
		row{name: "SET x32 while evicting, allkeys-lru", data: plainKeys, spoils: true, workload: evicting{"allkeys-lru"}},
		row{name: "SET x32 while evicting, allkeys-lfu", data: plainKeys, spoils: true, workload: evicting{"allkeys-lfu"}},
		row{name: "Zipf misses at one resident size, allkeys-lru", data: plainKeys, unit: share, spoils: true, workload: zipfMisses{"allkeys-lru"}},
		row{name: "Zipf misses at one resident size, allkeys-lfu", data: plainKeys, unit: share, spoils: true, workload: zipfMisses{"allkeys-lfu"}},
		row{name: "peak resident memory as values grow under maxmemory", data: plainKeys, unit: growth, spoils: true, workload: gauge(peakAsValuesGrow)},
	),
	group(stressGroup,
		row{name: "resident memory after deleting 90% of the keys", data: plainKeys, unit: share, spoils: true, workload: gauge(residentAfterDeleting)},
		row{name: "resident memory after deleting 90% of 3M keys", data: manyKeys, unit: share, spoils: true, workload: gauge(residentAfterDeleting)},
	),
)

// leastLimit leaves the peers room for their connections in a small run.
const leastLimit = 8 << 20

func (s *server) limitMemory(limit int, policy string) error {
	_, err := s.do("CONFIG", "SET", "maxmemory-policy", policy, "maxmemory", strconv.Itoa(max(limit, leastLimit)))
	return err
}

// limitToPresent sets maxmemory to what the server uses now.
func (s *server) limitToPresent(policy string) error {
	used, err := s.infoNumber("used_memory")
	return errors.Join(err, s.limitMemory(used, policy))
}

// evicting is a workload of SETs of keys that are mostly new, to a full server.
type evicting struct{ policy string }

func (w evicting) prepare(o *options) probe {
	const keysPerPlace = 4
	wider := *o
	wider.items *= keysPerPlace
	measure, limited := pipeline{command: set, depth: 32}.prepare(&wider), map[*server]bool{}
	return func(s *server) (sample, error) {
		if !limited[s] {
			if err := s.limitToPresent(w.policy); err != nil {
				return sample{}, err
			}
			limited[s] = true
		}
		return measure(s)
	}
}

// zipfMisses is a workload whose figure is the share of reads that miss in a
// cache. Servers count memory differently, so each has its maxmemory adjusted
// until the whole process has the same resident size.
type zipfMisses struct{ policy string }

func (w zipfMisses) prepare(o *options) probe {
	const keysPerItem, readsPerItem, residentPerItem = 10, 4, 50
	target := o.items * residentPerItem
	picks := zipf(o.items*keysPerItem, o.items*readsPerItem*(o.rounds+2))
	stretches := slices.Collect(slices.Chunk(picks, o.items*readsPerItem))
	rounds := map[*server]int{}
	return func(s *server) (sample, error) {
		if rounds[s] == 0 {
			if err := errors.Join(s.restartAsCache(w.policy, target), readThrough(o, s, stretches[0])); err != nil {
				return sample{}, err
			}
		}
		rounds[s]++
		if err := s.steerResident(w.policy, target); err != nil {
			return sample{}, err
		}
		stretch := stretches[rounds[s]%len(stretches)]
		before, err1 := s.infoNumber("keyspace_misses")
		err2 := readThrough(o, s, stretch)
		after, err3 := s.infoNumber("keyspace_misses")
		return sample{figure: float64(after-before) / float64(len(stretch))}, errors.Join(err1, err2, err3)
	}
}

// zipf returns n draws of items whose chances fall as 1/rank^0.99, as in YCSB.
func zipf(items, n int) []int {
	const rise = 1 - 0.99
	random, picks, top := newRandom(), make([]int, n), math.Pow(float64(items), rise)
	for i := range picks {
		picks[i] = int(math.Pow(1+random.Float64()*(top-1), 1/rise))
	}
	return picks
}

// readThrough reads each item, and stores it if it was missing, in one command.
func readThrough(o *options, s *server, picks []int) error {
	p, err := s.connect(1)
	for some := range slices.Chunk(picks, 1<<16) {
		if err != nil {
			break
		}
		t := newGenerator(o, some).record(func(g *generator, item int) {
			g.send("SET", g.key(item), g.value(item), "NX", "GET")
		}, 128, false)
		err = p.drive(t.once(), func(*conn) error { return nil })
	}
	return err
}

// restartAsCache leaves the server empty, and without the memory that its data took.
func (s *server) restartAsCache(policy string, resident int) error {
	s.kill()
	if err := s.launch(); err != nil {
		return err
	}
	return s.limitMemory(resident-s.whenEmpty.resident, policy)
}

// steerResident moves maxmemory by as much as the resident size is off target.
func (s *server) steerResident(policy string, target int) error {
	resident, err1 := s.residentBytes()
	limit, err2 := s.infoNumber("maxmemory")
	log.Printf("process %d: %d bytes resident under a maxmemory of %d, aiming at %d", s.process, resident, limit, target)
	return errors.Join(err1, err2, s.limitMemory(limit+target-resident, policy))
}

// residentAfterDeleting returns the share of its peak that is resident within ten seconds.
func residentAfterDeleting(o *options, s *server) (float64, error) {
	peak, err := s.residentBytes()
	if err == nil {
		err = s.playOnce(1, newGenerator(o, newRandom().Perm(o.items)[:o.items*9/10]).record(del, 128, false))
	}
	time.Sleep(min(time.Duration(o.items)*10*time.Microsecond, 10*time.Second))
	resident, err2 := s.residentBytes()
	return float64(resident) / float64(peak), errors.Join(err, err2)
}

// peakAsValuesGrow fills a server with ever larger values, and returns its greatest
// resident size as a multiple of what it was when first full.
func peakAsValuesGrow(o *options, s *server) (float64, error) {
	full, err := s.residentBytes()
	if err = errors.Join(err, s.limitToPresent("allkeys-random")); err != nil {
		return 0, err
	}
	peak := full
	for _, size := range []int{100, 300, 1000, 5000} {
		value := strings.Repeat("v", size)
		t := newGenerator(o, newRandom().Perm(o.items*100/size)).record(func(g *generator, item int) {
			g.send("SET", g.key(item+size*o.items), value).expect("OK")
		}, 16<<10/size, false)
		most, err := peakDuring(func() error { return s.playOnce(1, t) }, s.residentBytes)
		if err != nil {
			return 0, err
		}
		peak = max(peak, most)
	}
	return float64(peak) / float64(full), nil
}

//go:build linux

package main

import "cmp"

// A pipeline is a workload that repeats one command on items in random order,
// and leaves the data set as large as it was.
type pipeline struct {
	command     command
	depth       int    // Commands per request, if more than one.
	connections int    // If not the run's number.
	per         int    // Items behind each number that command is given, if more than one.
	mayMiss     bool   // The command copes with numbers beyond the data set.
	passes      int    // Times to visit each item before the tape repeats, if more than one.
	script      string // Lua that the command calls by its hash.
}

func (w pipeline) prepare(o *options) probe {
	t := newGenerator(o, w.picks(o)).record(w.command, max(1, w.depth), o.multi)
	// Each server resumes where it stopped, not on items still in the CPU's cache.
	positions := map[*server]int{}
	return func(s *server) (sample, error) {
		position, resumed := positions[s]
		if !resumed && w.script != "" {
			if _, err := s.do("SCRIPT", "LOAD", w.script); err != nil {
				return sample{}, err
			}
		}
		defer func() { positions[s] = position }()
		return timeTraffic(s, cmp.Or(w.connections, o.connections), func(p *pool, sent *traffic) error {
			return sent.play(p, t.loop(&position, o.roundLength))
		})
	}
}

// picks returns whole shuffles of the items, one after another.
func (w pipeline) picks(o *options) []int {
	per := max(1, w.per)
	population := o.groupsOf(per)
	const paddingBytes = 128 << 20
	length := max(population*max(1, w.passes), min(o.minTape, paddingBytes/(per*o.valueSize)))

	random := newRandom()
	var picks []int
	for len(picks) < length {
		picks = append(picks, random.Perm(population)...)
	}
	for i := range picks {
		if o.hotKey {
			picks[i] = population / 2
		}
		if w.mayMiss && random.IntN(100) < o.missPercent {
			picks[i] += o.items
		}
	}
	return picks
}

// A onePass is a workload that fills or drains the data set. Every round starts
// from the same data and runs the command once per item, however long that
// takes: in a fixed time a faster server would reach a different state.
type onePass struct {
	command command
	depth   int
}

func (w onePass) prepare(o *options) probe {
	t := newGenerator(o, newRandom().Perm(o.items)).record(w.command, w.depth, o.multi)
	return func(s *server) (sample, error) {
		if err := s.reload(); err != nil {
			return sample{}, err
		}
		return timeTraffic(s, o.connections, func(p *pool, sent *traffic) error {
			return sent.play(p, t.once())
		})
	}
}

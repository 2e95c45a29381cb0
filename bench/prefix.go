//go:build linux

package main

import "slices"

var prefixRows = slices.Concat(
	group("Prefix",
		row{name: "SET of a new key x32, index in use", data: plainKeys, apart: true, spoils: true, workload: indexedGrowth{}},
		row{name: "index, per key", data: plainKeys, unit: itemBytes, apart: true, spoils: true, riffleOnly: true, workload: gauge(indexBytesPerKey)},
	),
	group(extraGroup,
		row{name: "first KEYS `prefix*` on 3M keys: worst wait", data: manyKeys, unit: waitTime, spoils: true, workload: worstWait{during: searching, reload: true}},
		row{name: "first KEYPAGE on 3M keys: worst wait", data: manyKeys, unit: waitTime, spoils: true, riffleOnly: true, workload: worstWait{during: sending("KEYPAGE", "", "LIMIT", "20"), reload: true}},
	),
	group(stressGroup,
		row{name: "KEYS `*` on 3M keys: worst wait", data: manyKeys, unit: waitTime, workload: worstWait{during: sending("KEYS", "*")}},
		row{name: "DELMATCH of 1M keys: worst wait", data: plainKeys, unit: waitTime, spoils: true, riffleOnly: true, workload: worstWait{during: sending("DELMATCH", "*"), reload: true}},
		row{name: "DEL of a 2M-field hash: worst wait", data: hugeHash, unit: waitTime, spoils: true, workload: worstWait{during: sending("DEL", largeKey), reload: true}},
	),
)

// searching is the activity of a search by prefix, for which a server may build an index.
func searching(o *options) func(*server) error { return sending("KEYS", o.key(0)+"*")(o) }

// indexedGrowth is a workload that searches by prefix, and then doubles the keys.
type indexedGrowth struct{}

func (indexedGrowth) prepare(o *options) probe {
	picks := newRandom().Perm(o.items)
	for i := range picks {
		picks[i] += o.items
	}
	t := newGenerator(o, picks).record(set, 32, o.multi)
	return func(s *server) (sample, error) {
		if err := s.reload(); err != nil {
			return sample{}, err
		}
		if err := searching(o)(s); err != nil {
			return sample{}, err
		}
		return timeTraffic(s, o.connections, func(p *pool, sent *traffic) error { return sent.play(p, t.once()) })
	}
}

func indexBytesPerKey(o *options, s *server) (float64, error) {
	if _, err := s.do("KEYPAGE", "", "LIMIT", "0"); err != nil {
		return 0, err
	}
	size, err := s.infoNumber("used_memory_prefix_index")
	return float64(size) / float64(o.items), err
}

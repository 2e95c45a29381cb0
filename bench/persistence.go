//go:build linux

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

var persistenceRows = slices.Concat(
	group(stressGroup,
		row{name: "snapshot of 3M keys under SET x32: worst wait", data: manyKeys, unit: waitTime, workload: worstWait{during: savingUnder(set)}},
		row{name: "snapshot of 3M keys under SET x32: memory", data: manyKeys, unit: growth, workload: peakMemory{savingUnder(set)}},
		row{name: "snapshot of a 2M-field hash under HSET x32: worst wait", data: hugeHash, unit: waitTime, workload: worstWait{during: savingUnder(setField)}},
		row{name: "snapshot of a 2M-field hash under HSET x32: memory", data: hugeHash, unit: growth, workload: peakMemory{savingUnder(setField)}},
		row{name: "restart with 3M keys", data: manyKeys, unit: waitTime, spoils: true, workload: restart{[]string{"SAVE"}}},
	),
	group(extraGroup,
		row{name: "restart with 3M keys, all in the log", data: manyLoggedKeys, unit: waitTime, spoils: true, workload: restart{[]string{"PING"}}},
	),
)

var manyLoggedKeys = &dataset{settings: loggedKeys.settings, scale: 3, add: set}

func setField(g *generator, item int) {
	g.send("HSET", largeKey, g.key(item), g.value(item)).expect("0")
}

// savingUnder is the activity of a BGSAVE, while overwrite runs at full speed.
func savingUnder(overwrite command) activity {
	return func(o *options) func(*server) error {
		t := newGenerator(o, newRandom().Perm(o.items)).record(overwrite, 32, o.multi)
		positions := map[*server]*int{}
		return func(s *server) error {
			positions[s] = cmp.Or(positions[s], new(int))
			p, err := s.connect(o.connections)
			if err == nil {
				_, err = s.do("BGSAVE")
			}
			for saving := true; saving && err == nil; {
				if err = new(traffic).play(p, t.loop(positions[s], min(o.roundLength, 50*time.Millisecond))); err == nil {
					saving, err = s.isSaving()
				}
			}
			return err
		}
	}
}

func (s *server) isSaving() (bool, error) {
	info, err := s.do("INFO", "persistence")
	if err == nil && !bytes.Contains(info, []byte("rdb_last_bgsave_status:ok")) {
		err = errors.New("the save failed")
	}
	return bytes.Contains(info, []byte("rdb_bgsave_in_progress:1")), err
}

// peakMemory is a workload whose figure is the most memory that a server and
// its children hold during an activity, as a multiple of what it held before.
type peakMemory struct{ during activity }

func (w peakMemory) prepare(o *options) probe {
	act := w.during(o)
	return func(s *server) (sample, error) {
		before := s.familyBytes()
		peak, err := peakDuring(func() error { return act(s) }, func() (int, error) { return s.familyBytes(), nil })
		return sample{figure: float64(peak) / float64(before)}, err
	}
}

// familyBytes returns the resident memory of a process and its children, with
// the pages that they share counted once. One that has just ended counts as 0.
func (p process) familyBytes() int {
	total, _ := p.memory("Pss")
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", p))
	for child := range strings.FieldsSeq(string(children)) {
		pid, _ := strconv.Atoi(child)
		total += process(pid).familyBytes()
	}
	return total
}

// restart is a workload that kills a server after one command, and times it
// from its start until it serves all its keys again.
type restart struct{ after []string }

func (w restart) prepare(o *options) probe {
	prepared := map[*server]bool{}
	return func(s *server) (sample, error) {
		if !prepared[s] {
			if _, err := s.do(w.after...); err != nil {
				return sample{}, err
			}
			prepared[s] = true
			time.Sleep(10 * o.roundLength) // The peers may put off writing their logs.
		}
		s.kill()
		start := time.Now()
		if err := s.launch(); err != nil {
			return sample{}, err
		}
		took := time.Since(start)
		size, err := s.do("DBSIZE")
		if want := fmt.Sprintf(":%d\r\n", o.items); err == nil && string(size) != want {
			err = fmt.Errorf("DBSIZE is %q after the restart, want %q", size, want)
		}
		return sample{figure: took.Seconds()}, err
	}
}

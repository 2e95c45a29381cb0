//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	commands "github.com/riffledb/riffle/internal/command"
)

// A sweepCase is a line of the table of [fixtures].
type sweepCase struct {
	*fixture
	text     string
	template template
	// The line's marks: n, ! and ?.
	linear, usesUp, varies bool
}

func (f *fixture) parseCases() (cases []*sweepCase) {
	for line := range strings.Lines(strings.TrimSpace(f.cases)) {
		marks, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		cases = append(cases, &sweepCase{
			fixture: f, text: strings.TrimSpace(text), template: parseTemplate(text),
			linear: marks[0] == 'n', usesUp: strings.Contains(marks, "!"), varies: strings.Contains(marks, "?"),
		})
	}
	return cases
}

// dataCommands are those of the command table that the sweep must time, by
// the words that call them. Of the others in their groups, MIGRATE and WAIT
// would time a second server, and WAITAOF a disk.
func dataCommands() map[string]commands.Command {
	found := map[string]commands.Command{}
	for _, group := range commands.Groups() {
		for _, c := range group.Commands {
			if c.Subcommands == nil && c.Is(commands.Write|commands.ReadOnly) && group.Name != "server" && group.Name != "cluster" {
				found[c.Name] = c
			}
			for _, sub := range c.Subcommands {
				if len(sub.Keys) > 0 && group.Name != "server" {
					found[c.Name+" "+sub.Name] = sub
				}
			}
		}
	}
	delete(found, "MIGRATE")
	return found
}

// calls reports whether the case calls the command with the given name.
func (c *sweepCase) calls(name string) bool {
	words := strings.Fields(name)
	return slices.ContainsFunc(c.template, func(args []string) bool {
		return slices.Equal(args[:min(len(words), len(args))], words)
	})
}

// sweepRows returns a row for each case at each size. Those that leave a
// fixture as it was come first, so only the others have to restore it.
func sweepRows() (rows []row) {
	known := dataCommands()
	for _, f := range fixtures {
		var reads, writes []trial
		for _, c := range f.parseCases() {
			changes := c.usesUp
			for name, command := range known {
				changes = changes || command.Is(commands.Write) && c.calls(name)
			}
			if changes {
				writes = append(writes, trial{sweepCase: c, restores: true})
			} else {
				reads = append(reads, trial{sweepCase: c})
			}
		}
		for s := small; s == small || s <= tenfold && !f.oneSize; s++ {
			data := &dataset{settings: f.settings, requests: func(o *options) tape { return f.stock(o, s).loader() }}
			for _, t := range slices.Concat(reads, writes) {
				t.size = s
				rows = append(rows, row{group: s.String() + " " + f.name, name: t.text, data: data, unit: calls, workload: t})
			}
		}
	}
	return rows
}

// A trial is the workload of one case at one size.
type trial struct {
	*sweepCase
	size     size
	restores bool
}

// record returns the calls of one pass, which uses up at most half of the elements, or every value.
func (w trial) record(k *stock) tape {
	if w.linear {
		return k.record(w.template, k.values)
	}
	n := k.items / 200
	if w.usesUp {
		n = min(n, k.values*k.elements/2)
	}
	return k.record(w.template, n)
}

func (w trial) prepare(o *options) probe {
	k := w.stock(o, w.size)
	t, met := w.record(k), map[*server]bool{}
	var agreed *digest
	return func(s *server) (sample, error) {
		fresh := !met[s] || w.usesUp
		if met[s] = true; fresh && w.restores {
			if err := k.restore(s); err != nil {
				return sample{}, err
			}
		}
		if strings.Contains(w.text, "$dump") {
			if err := k.fetchDump(s); err != nil {
				return sample{}, err
			}
			t = w.record(k)
		}
		return timeTraffic(s, 1, func(p *pool, sent *traffic) error {
			end := time.Now().Add(o.roundLength)
			err := sent.play(p, t.unchecked().once())
			if got := sent.replies; err == nil && fresh && !w.varies {
				if agreed == nil {
					agreed = &got
				} else if err = got.check(*agreed); err != nil {
					err = fmt.Errorf("unlike the first server: %w", err)
				}
			}
			for err == nil && !w.usesUp && time.Until(end) > 0 {
				err = sent.play(p, t.once())
			}
			return err
		})
	}
}

package simulation

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/vfs"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed to simulate")
	seeds     = flag.Uint64("seeds", 5, "how many seeds to simulate")
)

// shapes are the sizes of the shards that a seed may start with.
var shapes = [][]int{{3, 3}, {3, 1}, {3}, {3, 3}, {5, 1}, {1, 3, 1}}

const (
	users   = 6
	readers = 1 // How many of the users never write.
	strikes = 30
)

func TestSimulation(t *testing.T) {
	total := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			o := simulate(t, seed, nil)
			for what, n := range o.tally {
				total[what] += n
			}
			if report := o.check(); report != "" || len(o.problems) > 0 {
				t.Errorf("%s\n%s\n%s", strings.Join(o.problems, "\n"), report, o.journal.String())
			}
		})
	}
	t.Log(total)
}

// An outcome is a world after its run.
type outcome struct {
	*world
	history history
	final   map[string]pair // For each tag that could be read at the end.
}

func simulate(t *testing.T, seed uint64, tamper func(vfs.FS) vfs.FS) *outcome {
	o := &outcome{final: map[string]pair{}}
	synctest.Test(t, func(t *testing.T) {
		o.world = newWorld(t, seed)
		o.tamper = tamper
		defer func() { o.crash(vfs.ProcessCrash, o.machines...) }()
		sizes := pick(shapes, int(seed%uint64(len(shapes))))
		ids, err := o.form(sizes)
		if err != nil {
			o.problem("forming the cluster: %v", err)
			return
		}
		var stop atomic.Bool
		var working sync.WaitGroup
		for id := range users {
			working.Go(func() { o.newUser(id, &o.history).work(&stop) })
		}
		s := &storm{world: o.world, random: rand.New(rand.NewPCG(seed, 1)), shardIDs: ids, sizes: sizes, replacing: make([]atomic.Bool, len(ids))}
		s.rage(strikes)
		stop.Store(true)
		working.Wait()
		o.inspect()
	})
	o.tally["snapshots sent"] = strings.Count(o.journal.String(), "ending a snapshot")
	o.tally["rebuilds"] = strings.Count(o.journal.String(), "rebuild=true")
	return o
}

// inspect sees that the cluster has recovered: every tag can be written and read, and the members agree.
func (o *outcome) inspect() {
	u := o.newUser(users, &o.history)
	defer u.close()
	serial := 0
	for _, tag := range tags {
		o.insist("using tag "+tag, func() error {
			serial++
			write := request{kinds[len(kinds)-1], tag, fmt.Sprintf("<end.%d>", serial)}
			reply, err := u.send([]request{write, {kind: readBoth, tag: tag}})
			if err == nil {
				o.final[tag] = pair{reply.Item(0).Text, reply.Item(1).Text}
			}
			return err
		})
	}
	o.insist("the members agreeing", func() error { return o.compareMembers(u.connections) })
	o.insist("removed members stopping", o.checkWhoRuns)
}

// compareMembers requires each member to hold the keys of its shard's slots, and no others.
func (o *outcome) compareMembers(c *connections) error {
	holders := map[string]int{}
	for _, m := range o.all() {
		v, keys := o.process(m).Node().View(), int64(0)
		for tag, p := range o.final {
			if v.Home == nil || v.Owner(slot.Of([]byte(tag))) != v.Home {
				continue
			}
			if other, held := holders[tag]; held && other != m.shard {
				return fmt.Errorf("shards %d and %d both have tag %s", other, m.shard, tag)
			}
			holders[tag] = m.shard
			reply, err := c.do(m.address(), command{"READONLY"}, command{"MGET", registerOf(tag), logOf(tag)})
			if err != nil || render(reply) != p.both("") {
				return errors.Join(err, fmt.Errorf("%s has %s for tag %s, not %s", m.ip, render(reply), tag, p.both("")))
			}
			keys += int64(len(slices.DeleteFunc(reply.Items, func(r client.Reply) bool { return r.Kind == client.Null })))
		}
		if size, err := c.do(m.address(), command{"DBSIZE"}); err != nil || size.Int() != keys {
			return errors.Join(err, fmt.Errorf("%s has %d keys, not %d", m.ip, size.Int(), keys))
		}
	}
	if len(holders) != len(o.final) {
		return errors.New("a tag has no owner")
	}
	return nil
}

// checkWhoRuns requires the members that were removed, and only those, to have asked to be closed.
func (o *outcome) checkWhoRuns() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range o.machines {
		if m.run == nil || m.forgotten {
			continue
		}
		stopped := false
		select {
		case <-m.run.Done():
			stopped = true
		default:
		}
		if stopped != m.gone {
			return fmt.Errorf("%s: removed %v, stopped %v", m.ip, m.gone, stopped)
		}
	}
	return nil
}

const notLinearizable = "is not linearizable"

// check returns what is wrong with the history, if anything.
func (o *outcome) check() string {
	for tag, p := range o.final {
		history := relevant(o.history.operations, tag, p.log)
		switch porcupine.CheckOperationsTimeout(modelFor(p.log), history, time.Minute) {
		case porcupine.Illegal:
			return fmt.Sprintf("the history of tag %s %s:\n%s", tag, notLinearizable, describe(history))
		case porcupine.Unknown:
			return fmt.Sprintf("the history of tag %s took too long to check:\n%s", tag, describe(history))
		}
	}
	return ""
}

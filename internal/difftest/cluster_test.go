package difftest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/slot"
)

// patientMembers hold no election because the machine is busy.
var patientMembers = []string{"--proto-max-bulk-len", "1mb", "--cluster-election-timeout", "5000"}

// TestMembersAgree sends random commands to a shard whose members have different
// settings, and which lead it in turn.
func TestMembersAgree(t *testing.T) {
	t.Parallel()
	shard := clustertest.Start(t, 1, 3, patientMembers...)[0]
	configure(t, shard[1], thresholds["tiny"])
	configure(t, shard[2], "--hll-sparse-max-bytes 20 --stream-node-max-entries 7 --stream-idmp-duration 5000 --maxmemory-policy allkeys-lfu")
	turn := 0
	eachScript(t, func(t *testing.T, steps []step) {
		shard.Leader().Dial().Do("FLUSHALL")
		for stretch := range slices.Chunk(steps, len(steps)/3+1) {
			turn++
			leader := shard[turn%len(shard)]
			redistest.Eventually(t, "a failover", func() bool { return leader.Failover(t.Context()) == nil })
			sendSteps(t, leader.Addr, stretch, func(step) {})
			expectShardHolds(t, shard, contentsOfMember(t, leader))
		}
	})
}

// TestMovesKeepEverything sends random commands to slots that have been copied
// and not yet handed over, so that each must be repeated on the copy.
func TestMovesKeepEverything(t *testing.T) {
	t.Parallel()
	shards := clustertest.Start(t, 2, 1, patientMembers...)
	source, target := shards[0][0], shards[1][0]
	configure(t, target, thresholds["tiny"]+" --hll-sparse-max-bytes 20")
	const tag = "{b}"
	compared := 0
	moving := slot.Range{First: slot.Of([]byte(tag)), Last: slot.Of([]byte(tag))}
	eachScript(t, func(t *testing.T, steps []step) {
		tagKeys(redistest.Dial(t, source.Addr), steps, tag)
		redistest.Dial(t, source.Addr).Do("FLUSHALL")
		sendSteps(t, source.Addr, steps[:len(steps)/3], func(step) {})

		copied, resume := make(chan struct{}), make(chan struct{})
		source.ObserveMoves(func(stage string) {
			if stage == "copied" {
				copied <- struct{}{}
				<-resume
			}
		})
		moved := make(chan error, 1)
		go func() { moved <- source.MoveSlots(t.Context(), moving, target.View().Home.ID) }()
		<-copied
		sendSteps(t, source.Addr, steps[len(steps)/3:], func(step) {})
		want := keysWith(tag, contentsOfMember(t, source))
		source.ObserveMoves(func(string) {})
		close(resume)
		if err := <-moved; err != nil {
			t.Fatal(err)
		}
		expectSame(t, "after a move", want, keysWith(tag, contentsOfMember(t, target)))
		source, target, compared = target, source, compared+len(want)
	})
	if compared == 0 {
		t.Error("no key was in the slot that moved")
	}
}

// eachScript gives test the start of each script, or all of it from -seeds 8 on, since every write waits for a commit.
func eachScript(t *testing.T, test func(*testing.T, []step)) {
	for _, f := range families {
		for i := range max(*seedCount/4, 1) {
			steps := script(f, *firstSeed+i)
			steps = steps[:len(steps)*int(min(*seedCount, 8))/8]
			if !t.Run(fmt.Sprint(f.name, "/", *firstSeed+i), func(t *testing.T) { test(t, steps) }) {
				return
			}
		}
	}
}

func configure(t *testing.T, m *clustertest.Member, arguments string) {
	settings := strings.Fields(strings.ReplaceAll(arguments, "--", ""))
	if reply := m.Dial().Do(append([]string{"CONFIG", "SET"}, settings...)...); reply.IsError() {
		t.Fatal(reply)
	}
}

// tagKeys puts the keys of every step in one slot.
func tagKeys(c *redistest.Conn, steps []step, tag string) {
	for _, step := range steps {
		keys := c.Do(append([]string{"COMMAND", "GETKEYS"}, step.args...)...).Strings()
		for i, arg := range step.args {
			if i > 0 && slices.Contains(keys, arg) {
				step.args[i] = tag + arg
			}
		}
	}
}

func keysWith(tag string, all map[string]string) map[string]string {
	maps.DeleteFunc(all, func(name, _ string) bool { return !strings.HasPrefix(name, `"`+tag) })
	return all
}

func contentsOfMember(t *testing.T, m *clustertest.Member) map[string]string {
	c := redistest.Dial(t, m.Addr)
	defer c.Close()
	c.Do("READONLY")
	return contentsOf(c, 1)
}

func expectShardHolds(t *testing.T, shard clustertest.Shard, want map[string]string) {
	const marker = "the last write"
	leader := redistest.Dial(t, shard.Leader().Addr)
	for _, write := range [][]string{{"INCR", marker}, {"DEL", marker}} {
		leader.Do(write...)
		present := leader.Do("EXISTS", marker).Text
		for _, m := range shard {
			c := redistest.Dial(t, m.Addr)
			c.Do("READONLY")
			redistest.Eventually(t, "a follower catching up", func() bool { return c.Do("EXISTS", marker).Text == present })
		}
	}
	for i, m := range shard {
		expectSame(t, fmt.Sprint("on member ", i), want, contentsOfMember(t, m))
	}
}

func expectSame(t *testing.T, when string, want, got map[string]string) {
	if difference := firstDifference(want, got); difference != "" {
		t.Fatalf("%s, %s", when, difference)
	}
}

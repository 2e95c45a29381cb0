package difftest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/riffledb/riffle/internal/command"
)

// Redis has no atomic batches. The oracle for one that fails is the state
// before it, and for one that succeeds a twin that runs it as a plain MULTI.
func TestAtomicBatches(t *testing.T) {
	for name, args := range thresholds {
		for _, f := range families {
			t.Run(name+"/"+f.name, func(t *testing.T) {
				t.Parallel()
				for i := range (*seedCount + 3) / 4 {
					testBatches(t, strings.Fields(args), f, *firstSeed+i)
				}
			})
		}
	}
}

func testBatches(t *testing.T, settings []string, f *family, seed uint64) {
	const rounds = 16
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	atomic, plain := newRig(t, settings), newRig(t, settings)
	plain.restore(atomic.snapshot(func() {})) // For its hash secret, which orders replies.
	for round := range rounds {
		batch := atomic.generate(g, f)
		// An undone list may be divided otherwise, so the twin undoes the same.
		plain.checkUndoing(batch)
		if round%4 == 3 {
			atomic.checkSnapshotDuring(settings, func() { batch = atomic.checkUndoing(batch) })
		} else {
			batch = atomic.checkUndoing(batch)
		}

		batch = slices.DeleteFunc(batch, func(args []string) bool { return ruleFor(args).then != nil }) // They use chance.
		got := atomic.exec(batch, "MULTI", "ATOMIC")
		if got.IsError() {
			continue // It needed what chance had done.
		}
		want := plain.exec(batch, "MULTI")
		for i, args := range batch {
			if ruleFor(args).agree == nil && got.Items[i].Raw != want.Items[i].Raw {
				t.Fatalf("seed %d: %s gave %s, and in a plain MULTI %s", seed, commandLine(args), got.Items[i], want.Items[i])
			}
		}
		atomic.expectState(plain.state(), "as a plain MULTI leaves it", batch)
		if !bytes.Equal(atomic.journal, plain.journal) {
			t.Fatalf("seed %d: the journal is not that of a plain MULTI:\n%s", seed, listing(batch))
		}
	}
}

// generate returns commands that MULTI ATOMIC will queue and try.
func (r *rig) generate(g *generator, f *family) (batch [][]string) {
	for range 5 + g.IntN(30) {
		args := g.call(f)
		c, fits := r.engine.Table().Resolve(bytesOf(args))
		if fits && !c.Is(command.Immediate|command.NoMulti) && c.CheckUndoable() == nil {
			batch = append(batch, args)
		}
	}
	return batch
}

// pcallAll takes each command as its length and then its arguments.
const pcallAll = `#!lua flags=atomic
local i = 1
while ARGV[i] do
	redis.pcall(unpack(ARGV, i + 1, i + ARGV[i]))
	i = i + ARGV[i] + 1
end
error('planted')`

// checkUndoing makes batch fail in several ways, none of which may leave a
// trace. It returns the commands that do not fail by themselves.
func (r *rig) checkUndoing(batch [][]string) (sound [][]string) {
	before, journaled := r.state(), len(r.journal)
	script := callingAll(pcallAll, batch)
	if got := r.do(script...); !strings.Contains(got.Text, "planted") {
		r.t.Fatalf("the script gave %s", got)
	}
	r.expectState(before, "as before an atomic script", batch)

	// Last comes the script, as the command that fails and as a nested savepoint.
	for sound = append(slices.Clone(batch), script); ; {
		got, failed := r.exec(sound, "MULTI", "ATOMIC"), 0
		if _, err := fmt.Sscanf(got.Text, "EXECABORT Transaction undone because command %d,", &failed); err != nil {
			r.t.Fatalf("EXEC gave %s", got)
		}
		r.expectState(before, "as before MULTI ATOMIC", sound[:failed])
		if sound = slices.Delete(sound, failed-1, failed); failed > len(sound) {
			break
		}
	}
	if len(r.journal) != journaled {
		r.t.Fatalf("journaled %q for\n%s", r.journal[journaled:], listing(batch))
	}
	return sound
}

func (r *rig) checkSnapshotDuring(settings []string, work func()) {
	want, restored := r.state(), newRig(r.t, settings)
	restored.restore(r.snapshot(work))
	// A snapshot keeps neither encodings nor the client's database.
	sameData := func(a, b keyState) bool { return a.name == b.name && a.elements == b.elements }
	if got := restored.state(); !slices.EqualFunc(got.keys, want.keys, sameData) {
		r.t.Fatalf("the snapshot holds\n%v\nand should hold\n%v", got.keys, want.keys)
	}
}

func (r *rig) expectState(want state, how string, batch [][]string) {
	r.t.Helper()
	got := r.state()
	for i := range min(len(got.keys), len(want.keys)) {
		if got.keys[i] != want.keys[i] {
			r.t.Fatalf("a key is not %s:\n%s got %.900q\nwant %.900q", how, listing(batch), got.keys[i], want.keys[i])
		}
	}
	if len(got.keys) != len(want.keys) || got.selected != want.selected {
		r.t.Fatalf("the server is not %s:\n%s got %d keys, in %s\nwant %d keys, in %s",
			how, listing(batch), len(got.keys), got.selected, len(want.keys), want.selected)
	}
}

func listing(batch [][]string) string {
	var b strings.Builder
	for _, args := range batch {
		fmt.Fprintf(&b, "%.200s\n", commandLine(args))
	}
	return b.String()
}

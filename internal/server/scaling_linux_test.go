package server

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/affinity"
	"github.com/riffledb/riffle/internal/command"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/vfs"
)

const (
	scalingKeys  = 1 << 20
	scalingDepth = 32
	// scalingGroup is how many pipelines a loop reads at once from busy clients.
	scalingGroup = 8
	scalingRound = 50 * time.Millisecond
)

// BenchmarkScaling feeds pipelines to workers without sockets, so that no core
// goes to making load. Each iteration is a round on one core and a round on two.
func BenchmarkScaling(b *testing.B) {
	cores, err := affinity.Cores()
	if err != nil || len(cores) < 2 {
		b.Skipf("it needs two cores, and has %v (%v)", cores, err)
	}
	defer confine(b, cores)
	value := strings.Repeat("v", 32)
	get := newRepertoire("$32\r\n"+value+"\r\n", "GET")
	set := newRepertoire("+OK\r\n", "SET", value)
	for _, row := range []struct {
		name, appendOnly string
		script           *repertoire
	}{{"GET", "no", get}, {"SET", "no", set}, {"logged-SET", "yes", set}} {
		b.Run(row.name, func(b *testing.B) {
			s := startUnheard(b, "--save", "", "--appendonly", row.appendOnly, "--auto-aof-rewrite-percentage", "0")
			feeders := []*feeder{newFeeder(b, s, 0), newFeeder(b, s, len(set.pipelines)/2)}
			for range len(set.pipelines) / scalingGroup {
				feeders[0].turn(set)
			}
			var alone, gains []float64
			for b.Loop() {
				confine(b, cores[:1])
				one := feedRound(feeders[:1], row.script)
				confine(b, cores[:2])
				alone, gains = append(alone, one), append(gains, feedRound(feeders, row.script)/one)
			}
			b.ReportMetric(1e9/median(alone), "ns/op")
			b.ReportMetric(median(gains), "two/one")
		})
	}
}

// confine keeps a round on one core from having the journal synced on another.
func confine(b *testing.B, cores []int) {
	if err := affinity.MoveProcess(cores...); err != nil {
		b.Fatal(err)
	}
}

func median(figures []float64) float64 { return slices.Sorted(slices.Values(figures))[len(figures)/2] }

// A repertoire is pipelines that visit every key once, and the replies to any of them.
type repertoire struct {
	pipelines [][]byte
	replies   []byte
}

func newRepertoire(reply, name string, rest ...string) *repertoire {
	r := &repertoire{make([][]byte, scalingKeys/scalingDepth), bytes.Repeat([]byte(reply), scalingDepth)}
	for i, item := range rand.Perm(scalingKeys) {
		p := &r.pipelines[i/scalingDepth]
		*p = append(*p, redistest.Encode(append([]string{name, fmt.Sprintf("key:%012d", item)}, rest...)...)...)
	}
	return r
}

func startUnheard(b *testing.B, args ...string) *Server {
	cfg, _, err := config.Load(args, nil)
	if err != nil {
		b.Fatal(err)
	}
	s, err := Start(Options{Config: cfg, FS: vfs.OS(b.TempDir()), Clock: time.Now, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		if err := s.Close(); err != nil {
			b.Error(err)
		}
	})
	return s
}

// A feeder does all that an event loop does, but for the socket calls.
type feeder struct {
	b      *testing.B
	gate   *gate
	worker *command.Worker
	conns  [scalingGroup]conn
	next   int // Pipeline.
}

func newFeeder(b *testing.B, s *Server, first int) *feeder {
	f := &feeder{b: b, gate: &s.gate, worker: s.engine.NewWorker(func() {}), next: first}
	b.Cleanup(f.worker.Trim)
	for i := range f.conns {
		session, err := s.engine.NewSession(command.Peer{Local: true, Hangup: func() {}})
		if err != nil {
			b.Fatal(err)
		}
		b.Cleanup(session.Close)
		f.conns[i].session = session
	}
	return f
}

func (f *feeder) turn(r *repertoire) {
	for i := range f.conns {
		f.next = (f.next + 1) % len(r.pipelines)
		f.conns[i].received(copy(f.conns[i].room(), r.pipelines[f.next]))
	}
	f.worker.Refresh()
	for i := range f.conns {
		f.conns[i].work(f.worker)
	}
	f.worker.Publish()
	for i := range f.conns {
		c := &f.conns[i]
		if !f.gate.passes(c.session.Awaited()) || !bytes.Equal(c.unsent(), r.replies) {
			f.b.Errorf("the replies %.80q are wrong, or may not be sent", c.unsent())
		}
		c.didSend(f.worker, len(c.unsent()))
	}
}

// feedRound runs the feeders side by side, and returns their commands per second.
func feedRound(feeders []*feeder, r *repertoire) float64 {
	var running sync.WaitGroup
	var turns atomic.Int64
	start := time.Now()
	for _, f := range feeders {
		running.Go(func() {
			var n int64
			for ; time.Since(start) < scalingRound; n++ {
				f.turn(r)
			}
			turns.Add(n)
		})
	}
	running.Wait()
	return float64(turns.Load()*scalingGroup*scalingDepth) / time.Since(start).Seconds()
}

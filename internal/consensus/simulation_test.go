package consensus

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/vfs"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed to simulate")
	seeds     = flag.Uint64("seeds", 8, "how many seeds to simulate")
)

// Under any faults, each acknowledged write ends up where its leader put it, no
// read misses a write acknowledged before it began, and all members agree.
func TestSimulation(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			options := Options{CompactAfter: 2 << 10 << random.IntN(8), KeepInMemory: 1 << random.IntN(20)}
			simulate(t, seed, options, func(w *world) {
				s := &storm{world: w, random: random, acknowledged: map[string]int{}, down: map[uint64]*vfs.Mem{}}
				s.run()
			})
		})
	}
}

type storm struct {
	*world
	random *rand.Rand
	down   map[uint64]*vfs.Mem
	lastID uint64
	calm   atomic.Bool
	others sync.WaitGroup

	historyMu    sync.Mutex
	acknowledged map[string]int // The tape's length after each write.
	longest      int            // The greatest length that any client has been told.
}

func (s *storm) run() {
	s.lastID = uint64(len(s.form(1, []int{1, 3, 3, 5}[s.random.IntN(4)])))
	for client := range uint64(4) {
		s.others.Go(func() { s.work(client) })
	}
	for range 30 {
		s.strike()
		time.Sleep(time.Duration(s.random.IntN(1<<s.random.IntN(12))) * time.Millisecond)
	}
	s.repair()
	s.calm.Store(true)
	s.others.Wait()

	s.eventually("a write passed", func() bool { _, ok := s.leader().run("end", time.Second); return ok })
	leader := s.leader()
	members := leader.Status().Members
	for _, n := range s.running() {
		if !slices.ContainsFunc(members, func(m MemberStatus) bool { return m.ID == n.id }) {
			s.stop(n)
		}
	}
	final := leader.contents()
	s.converge(final)
	for text, length := range s.acknowledged {
		if length > len(final) || !strings.HasSuffix(final[:length], text+";") {
			s.Fatalf("the acknowledged write %s is lost", text)
		}
	}
}

func (s *storm) work(client uint64) {
	random := rand.New(rand.NewPCG(s.seed, client+2))
	for i := 0; !s.calm.Load(); i++ {
		time.Sleep(time.Duration(random.IntN(80)) * time.Millisecond)
		leaders := slices.DeleteFunc(s.running(), func(n *node) bool { return !n.leads() })
		if len(leaders) == 0 {
			continue
		}
		text := []string{"", fmt.Sprint(client, ".", i)}[random.IntN(2)]
		s.historyMu.Lock()
		atLeast := s.longest
		s.historyMu.Unlock()
		length, ok := leaders[random.IntN(len(leaders))].run(text, 200*time.Millisecond)
		if !ok {
			continue
		}
		if length < atLeast {
			s.Errorf("a client saw %d bytes after another had seen %d", length, atLeast)
		}
		s.historyMu.Lock()
		s.longest = max(s.longest, length)
		if text != "" {
			s.acknowledged[text] = length
		}
		s.historyMu.Unlock()
	}
}

// pick returns a running member, half the time one that leads.
func (s *storm) pick(leading bool) *node {
	nodes := s.running()
	if i := slices.IndexFunc(nodes, (*node).leads); i >= 0 && leading {
		return nodes[i]
	}
	return nodes[s.random.IntN(len(nodes))]
}

func (s *storm) strike() {
	if len(s.running()) == 0 {
		s.repair()
	}
	n, other, leader := s.pick(s.random.IntN(2) == 0), s.pick(false), s.pick(true)
	switch s.random.IntN(14) {
	case 0:
		s.isolate(n)
	case 1:
		s.net.Block(ipOf(n.id), ipOf(other.id))
	case 2:
		s.net.Reset(ipOf(n.id), ipOf(other.id))
	case 3:
		s.net.SetDelay(0, time.Millisecond<<s.random.IntN(9))
	case 4:
		n.slow.SetDelay(time.Millisecond << s.random.IntN(10))
	case 5:
		s.down[n.id] = s.crash(n, vfs.Crash(s.random.IntN(2)))
	case 6:
		n.mem.CrashAt(1 + s.random.IntN(40))
		s.attempt(n.Compact)
	case 7:
		s.crashAll()
	case 8:
		s.attempt(n.Compact)
	case 9:
		s.attempt(func(ctx context.Context) error { return leader.Transfer(ctx, other.id) })
	case 10:
		s.lastID++
		id := s.blank(s.lastID).id
		s.attempt(func(ctx context.Context) error {
			if err := leader.AddMember(ctx, memberOf(id)); err != nil {
				return err
			}
			return leader.RemoveMember(ctx, other.id)
		})
	default:
		s.repair()
	}
}

func (s *storm) crashAll() {
	nodes := s.running()
	for _, n := range nodes {
		n.host.Kill(true)
		s.down[n.id] = n.mem.Restart(vfs.PowerLoss)
	}
	for _, n := range nodes {
		s.stop(n)
	}
}

// attempt starts an operation that the faults may well defeat.
func (s *storm) attempt(operation func(context.Context) error) {
	s.others.Go(func() {
		ctx, cancel := context.WithTimeout(s.Context(), 3*time.Second)
		defer cancel()
		_ = operation(ctx)
	})
}

func (s *storm) repair() {
	s.net.Heal()
	s.net.SetDelay(100*time.Microsecond, time.Millisecond)
	for _, n := range s.running() {
		if n.mem.CrashAt(1 << 30); n.mem.Crashed() {
			s.down[n.id] = s.crash(n, vfs.PowerLoss)
		}
		n.slow.SetDelay(2 * time.Millisecond)
	}
	for id := range s.lastID + 1 {
		if mem := s.down[id]; mem != nil {
			delete(s.down, id)
			s.start(id, mem)
		}
	}
}

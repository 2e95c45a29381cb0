package simulation

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/riffledb/riffle/internal/cluster"
	"github.com/riffledb/riffle/internal/slot"
	"github.com/riffledb/riffle/internal/vfs"
)

// A storm does things to a cluster.
type storm struct {
	*world
	random    *rand.Rand
	shardIDs  []string
	sizes     []int
	replacing []atomic.Bool // For each shard.
	ongoing   sync.WaitGroup
}

// A target is where a fault strikes. Every fault draws the same from the seed, so
// that the series does not depend on who leads.
type target struct {
	shard         int
	victim, other *machine // The victim leads, more often than not.
	severity      int      // Below 8.
}

type fault struct {
	name   string
	weight int
	strike func(*storm, target)
}

var faults = []fault{
	{"isolate", 3, func(s *storm, t target) { s.net.Partition(ips(t.victim), ips(s.all()...)) }},
	{"depose unawares", 1, (*storm).deposeUnawares},
	{"split", 1, (*storm).split},
	{"block one way", 2, func(s *storm, t target) { s.net.Block(t.victim.ip, t.other.ip) }},
	{"deafen", 1, (*storm).deafen},
	{"reset", 1, (*storm).reset},
	{"delay", 1, func(s *storm, t target) { s.net.SetDelay(0, 2*time.Millisecond<<t.severity) }},
	{"slow syncs", 2, (*storm).slowSyncs},
	{"kill", 2, func(s *storm, t target) { s.crash(vfs.ProcessCrash, t.victim) }},
	{"power loss", 2, func(s *storm, t target) { s.crash(vfs.PowerLoss, t.victim) }},
	{"blackout", 1, (*storm).blackout},
	{"compact", 2, (*storm).compact},
	{"leave behind", 1, (*storm).leaveBehind},
	{"transfer", 3, (*storm).transfer},
	{"replace", 1, (*storm).replace},
	{"move", 5, (*storm).move},
	{"repair", 8, func(s *storm, _ target) { s.repair() }},
}

func ips(machines ...*machine) (ips []string) {
	for _, m := range machines {
		ips = append(ips, m.ip)
	}
	return ips
}

func pick[T any](among []T, draw int) T { return among[draw%len(among)] }

func (s *storm) rage(strikes int) {
	var weighted []fault
	for _, f := range faults {
		weighted = append(weighted, slices.Repeat([]fault{f}, f.weight)...)
	}
	for range strikes {
		// Some faults come right after others, while those are at work.
		time.Sleep(time.Duration(s.random.Int64N(int64(8 * time.Millisecond << s.random.IntN(9)))))
		f := pick(weighted, s.random.Int())
		if t, ok := s.aim(); ok {
			s.log.Info("FAULT", "kind", f.name, "victim", t.victim.ip, "other", t.other.ip, "severity", t.severity)
			f.strike(s, t)
		}
	}
	s.repair()
	s.ongoing.Wait()
}

func (s *storm) aim() (t target, ok bool) {
	t = target{shard: s.random.IntN(len(s.shardIDs)), severity: s.random.IntN(8)}
	first, second, atLeader := s.random.Int(), s.random.Int(), s.random.IntN(5) < 3
	members := s.membersOf(t.shard)
	if len(members) == 0 {
		return t, false
	}
	t.victim, t.other = pick(members, first), pick(members, second)
	if leaders := s.leadersOf(t.shard); atLeader && len(leaders) > 0 {
		t.victim = pick(leaders, first)
	}
	return t, true
}

// deposeUnawares leaves a leader with only those who read, while the writers find its successor.
func (s *storm) deposeUnawares(t target) {
	s.repair()
	for id := readers; id < users; id++ {
		s.net.Reset(t.victim.ip, userIP(id))
		s.net.Block(userIP(id), t.victim.ip)
	}
	time.Sleep(10 * time.Millisecond) // A write that had not passed would hold up the reads.
	s.net.Partition(ips(t.victim), ips(s.all()...))
	time.Sleep(1500 * time.Millisecond)
}

// split parts the cluster in two: along the shards, or through them.
func (s *storm) split(t target) {
	some := s.membersOf(t.shard)
	if t.severity%2 == 0 {
		some = []*machine{t.victim, t.other}
	}
	s.net.Partition(ips(some...), ips(s.where(func(m *machine) bool { return !slices.Contains(some, m) })...))
}

func (s *storm) deafen(t target) {
	for _, m := range s.all() {
		s.net.Block(m.ip, t.victim.ip)
	}
}

func (s *storm) reset(t target) {
	for _, m := range s.all() {
		s.net.Reset(t.victim.ip, m.ip)
	}
}

func (s *storm) slowSyncs(t target) {
	for _, m := range []*machine{t.victim, t.other} {
		if p := s.process(m); p != nil {
			p.disk.SetDelay(5 * time.Millisecond << t.severity)
		}
	}
}

// blackout cuts the power of a whole shard, which only synced data outlives.
func (s *storm) blackout(t target) {
	s.crash(vfs.PowerLoss, s.membersOf(t.shard)...)
	s.restart()
}

func (s *storm) restart() {
	var starting sync.WaitGroup
	for _, m := range s.where(func(m *machine) bool { return m.run == nil }) {
		starting.Go(func() { s.start(m) })
	}
	starting.Wait()
}

func (s *storm) repair() {
	s.net.Heal()
	s.usualDelays()
	for _, m := range s.all() {
		if p := s.process(m); p != nil {
			p.disk.SetDelay(usualSync)
		}
	}
	s.restart()
}

// attempt starts an operation that later faults may well defeat.
func (s *storm) attempt(name string, machines []*machine, operation func(context.Context, *cluster.Node) error) {
	s.ongoing.Go(func() {
		err := s.on(machines, operation)
		if s.log.Info("ATTEMPTED", "kind", name, "error", err); err == nil {
			s.count(name)
		}
	})
}

// leaveBehind has a member come back to find that it needs a snapshot.
func (s *storm) leaveBehind(t target) {
	s.repair()
	s.crash(vfs.PowerLoss, t.other)
	time.Sleep(time.Second)
	s.compact(t)
	time.Sleep(time.Duration(20*t.severity) * time.Millisecond)
	s.restart()
}

func (s *storm) compact(t target) {
	for _, m := range s.membersOf(t.shard) {
		s.ongoing.Go(func() {
			c := s.newConnections("127.1.0.1")
			defer c.close()
			if _, err := c.do(m.address(), command{"BGREWRITEAOF"}); err == nil {
				s.count("compactions")
			}
		})
	}
}

func (s *storm) transfer(t target) {
	followers := s.where(func(m *machine) bool { return m.shard == t.shard && m.run != nil && !m.run.Node().View().Leading })
	if len(followers) > 0 {
		s.attempt("transfers", []*machine{pick(followers, t.severity)}, takeOver)
	}
}

func takeOver(ctx context.Context, n *cluster.Node) error { return n.Failover(ctx) }

var errNothingToMove = errors.New("the shard has none of the keys")

// move gives another shard the slots around one of the tags.
func (s *storm) move(t target) {
	if len(s.shardIDs) == 1 {
		return
	}
	to := pick(s.shardIDs, t.shard+1+t.severity%(len(s.shardIDs)-1))
	s.attempt("moves", s.leadersOf(t.shard), func(ctx context.Context, n *cluster.Node) error {
		v := n.View()
		for i := range tags {
			middle := slot.Of([]byte(pick(tags, t.severity+i)))
			if v.Owner(middle) != v.Home {
				continue
			}
			r, reach := slot.Range{First: middle, Last: middle}, slot.Slot(1<<(2*t.severity)-1)
			for r.First > 0 && middle-r.First < reach && v.Owner(r.First-1) == v.Home {
				r.First--
			}
			for r.Last < slot.Count-1 && r.Last-middle < reach && v.Owner(r.Last+1) == v.Home {
				r.Last++
			}
			return n.MoveSlots(ctx, r, to)
		}
		return errNothingToMove
	})
}

// replace puts a new member in the victim's place, which half the time has died for good. It must succeed in the end.
func (s *storm) replace(t target) {
	p := s.process(t.victim)
	if p == nil || !s.replacing[t.shard].CompareAndSwap(false, true) {
		return
	}
	oldID, newcomer := p.Node().View().Self.ID, s.add(t.shard)
	if t.severity%2 == 0 && s.sizes[t.shard] > 1 {
		s.bury(t.victim)
	}
	onLeader := func(operation func(context.Context, *cluster.Node) error) func() error {
		return func() error { return s.on(s.leadersOf(t.shard), operation) }
	}
	add := onLeader(func(ctx context.Context, n *cluster.Node) error { return n.AddMember(ctx, newcomer.peerAddress()) })
	remove := onLeader(func(ctx context.Context, n *cluster.Node) error {
		if n.View().Home.Member(oldID) == nil {
			return n.Settle(ctx)
		}
		return n.RemoveMember(ctx, oldID)
	})
	s.ongoing.Go(func() {
		removed := s.insist("adding "+newcomer.ip, add) && s.insist("removing "+t.victim.ip, func() error {
			if slices.Contains(s.leadersOf(t.shard), t.victim) {
				_ = s.on([]*machine{newcomer}, takeOver)
			}
			return remove()
		})
		if removed {
			s.log.Info("REPLACED", "old", t.victim.ip, "new", newcomer.ip)
			s.count("replacements")
			s.retire(t.victim)
			s.replacing[t.shard].Store(false)
		}
	})
}

// retire leaves a machine alone from now on. If it runs, it must stop by itself, and may serve clients till then.
func (s *storm) retire(m *machine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, earlier := range s.machines {
		if earlier.gone && earlier != m && earlier.shard == m.shard {
			earlier.forgotten = true
		}
	}
	m.gone = true
}

func (s *storm) bury(m *machine) {
	s.retire(m)
	s.crash(vfs.PowerLoss, m)
}

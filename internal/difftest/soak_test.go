package difftest

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/chrono"
	"github.com/riffledb/riffle/internal/process"
	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/servertest"
)

var (
	soakTime  = flag.Duration("soak", 2*time.Second, "how long TestSoak goes on starting rounds")
	soakCores = flag.Float64("soak-cores", 0.25, "how many cores TestSoak may use on average")
)

const (
	// soakStages is how often a long soak empties its servers to see what they keep.
	soakStages = 30
	// idleTime is long enough for idle workers to give up their spare memory.
	idleTime = 2500 * time.Millisecond
)

// A soak is a primary and its replica, which stay up while clients come and go.
type soak struct {
	*generator
	primary, replica *servertest.Server
	start            time.Time
	startCPU         time.Duration
	rounds           int
}

// TestSoak puts the clients of TestChaos to one pair of servers, on real files, for
// a long time. It measures the whole process, so it runs beside no other test.
func TestSoak(t *testing.T) {
	// Over a long time, some round will meet a machine that is busy with other things.
	defer func(was time.Duration) { hung = was }(hung)
	hung = max(hung, *soakTime/6)
	s := startSoak(t)
	var levels []level
	for stageTime := max(*soakTime/soakStages, time.Second); time.Since(s.start) < *soakTime; {
		end := time.Now().Add(stageTime)
		// A subtest lets go of its connections when it ends.
		if !t.Run("stage", func(t *testing.T) { levels = append(levels, s.stage(t, end)) }) {
			return
		}
	}
	expectLevel(t, levels)
	s.expectCompaction(t)
	s.round(t) // It leaves varied data, and the replica with all of it.
	s.expectVariety(t)
	expectSameAfterRestart(t, s.replica, "replica's journal")
	expectSameAfterRestart(t, s.primary, "primary's journal")
}

func startSoak(t *testing.T) *soak {
	args := slices.Concat(commonSettings, []string{"--appendonly", "yes", "--save", ""})
	s := &soak{generator: &generator{Rand: rand.New(rand.NewPCG(*firstSeed, 3))}, start: time.Now(), startCPU: cpuTime()}
	clock := new(chrono.Manual)
	clock.Set(s.start)
	s.primary = servertest.StartOnDisk(t, clock, args...)
	host, port, _ := net.SplitHostPort(s.primary.Addr)
	s.replica = servertest.StartOnDisk(t, clock, append(args, "--replicaof", host, port)...)
	return s
}

// stage runs rounds until the end, and returns what the emptied servers then hold.
func (s *soak) stage(t *testing.T, end time.Time) level {
	for s.round(t); s.rest(end) && !t.Failed(); {
		s.round(t)
	}
	for _, server := range []*servertest.Server{s.primary, s.replica} {
		c := redistest.Dial(t, server.Addr)
		if server == s.primary {
			// A link keeps megabytes of buffers or none, depending on its largest batch so far.
			runLines(t, c, "CLIENT KILL TYPE REPLICA; FLUSHALL SYNC; FUNCTION FLUSH SYNC")
		}
		runLines(t, c, "SCRIPT FLUSH SYNC")
		await(t, "FLUSHALL to give back the memory", func() bool { return c.Info("used_memory_dataset") == "0" })
		c.Close()
	}
	time.Sleep(min(*soakTime/200, idleTime))
	now := measureLevel()
	t.Logf("after %v: %v", time.Since(s.start).Round(time.Second), now)
	return now
}

// rest keeps the soak to its share of the machine, and reports whether there is
// time for another round. Rounds run flat out, so that their clients do collide.
func (s *soak) rest(end time.Time) bool {
	due := s.start.Add(time.Duration(float64(cpuTime()-s.startCPU) / *soakCores))
	time.Sleep(min(time.Until(due), *soakTime-time.Since(s.start)))
	return time.Now().Before(end)
}

func cpuTime() time.Duration {
	user, system := process.CPUTime()
	return user + system
}

// round stirs both servers at once, and then compares them.
func (s *soak) round(t *testing.T) {
	primary := redistest.Dial(t, s.primary.Addr)
	runLines(t, primary, "CONFIG SET appendfsync "+pick(s.generator, "always", "everysec", "everysec", "no"))
	// These take turns, since by chance a slow soak might never evict.
	if s.rounds++; s.rounds%6 == 0 {
		primary.Do("EVAL", fragment, "0", s.between(50, 400))
	}
	if s.rounds%12 == 0 {
		runLines(t, primary, "CONFIG SET maxmemory 500kb maxmemory-policy allkeys-"+pick(s.generator, "lru", "lfu", "random"))
	}
	if s.chance(15) {
		runLines(t, primary, "CLIENT KILL TYPE REPLICA")
	}
	primary.Close()

	var readers sync.WaitGroup
	if s.chance(8) {
		s.forceFullSync(t)
	} else if s.chance(30) {
		g := &generator{Rand: rand.New(rand.NewPCG(s.Uint64(), 0))}
		readers.Go(func() { t.Run("replica", func(t *testing.T) { stir(t, s.replica, g) }) })
	}
	defer readers.Wait()
	stir(t, s.primary, s.generator)
	readers.Wait()
	s.expectReplicaSame(t)
}

func (s *soak) forceFullSync(t *testing.T) {
	c := redistest.Dial(t, s.replica.Addr)
	defer c.Close()
	runLines(t, c, "REPLICAOF NO ONE; SET stray 1; REPLICAOF "+strings.Replace(s.primary.Addr, ":", " ", 1))
}

// fragment leaves slabs a quarter full, which starts a compaction.
const fragment = `local value = ('x'):rep(ARGV[1])
local keys = 4e6 / ARGV[1] / 2
for i = 1, keys do redis.call('set', 'sparse:' .. i, value, 'px', 60000) end
for i = 1, keys do if i % 4 > 0 then redis.call('del', 'sparse:' .. i) end end`

func (s *soak) expectReplicaSame(t *testing.T) {
	set := replicaSet{primary: redistest.Dial(t, s.primary.Addr), replica: redistest.Dial(t, s.replica.Addr), replicas: 1}
	defer set.primary.Close()
	defer set.replica.Close()
	set.model = set.primary
	if difference := set.compare(); difference != "" {
		t.Fatal(difference)
	}
}

// expectVariety reports what the soak has done. A long one must have done it all.
func (s *soak) expectVariety(t *testing.T) {
	c := redistest.Dial(t, s.primary.Addr)
	defer c.Close()
	for _, field := range strings.Fields(`total_commands_processed total_connections_received expired_keys expired_subkeys
		evicted_keys rdb_saves aof_rewrites sync_full sync_partial_ok`) {
		n := c.InfoInt(field)
		if t.Logf("%s: %d", field, n); n == 0 && *soakTime >= warmTime {
			t.Errorf("the soak never raised %s", field)
		}
	}
}

// expectCompaction shows that fragment does its job, since nothing counts compactions.
// No client is left and the clock stands still, so nothing else could free the slabs.
func (s *soak) expectCompaction(t *testing.T) {
	c := redistest.Dial(t, s.primary.Addr)
	defer c.Close()
	c.Do("FLUSHALL", "SYNC")
	info := c.Do("EVAL", fragment+" return redis.call('info', 'memory')", "0", "400").Text
	_, rest, _ := strings.Cut(info, "mem_stranded:")
	var stranded int
	if _, err := fmt.Sscan(rest, &stranded); err != nil {
		t.Fatalf("%v in %q", err, info)
	}
	await(t, "a compaction", func() bool { return c.InfoInt("mem_stranded") < stranded/2 })
}

package simulation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/cluster"
	"github.com/riffledb/riffle/internal/clustertest"
	"github.com/riffledb/riffle/internal/config"
	"github.com/riffledb/riffle/internal/server"
	"github.com/riffledb/riffle/internal/simnet"
	"github.com/riffledb/riffle/internal/vfs"
)

const (
	clientPort = 6379
	peerPort   = 16379
	usualSync  = 2 * time.Millisecond
	// patience is how long a cluster that is left in peace gets for anything.
	patience = time.Minute
)

// The simulated addresses are all loopback, so members need no secret, whose
// stretching would cost several times what all else does.
var settings = []string{"--cluster-enabled", "yes", "--save", ""}

// A world is a cluster and its surroundings.
type world struct {
	t    *testing.T
	seed uint64
	net  *simnet.Network
	// tamper, if set, stands between each server and its disk.
	tamper func(vfs.FS) vfs.FS
	log    *slog.Logger

	mu       sync.Mutex
	machines []*machine
	journal  bytes.Buffer
	problems []string
	tally    map[string]int // What has happened, to show that a run tested something.
}

// A machine is a host with a disk, which may be running a member of a shard.
// The world's mu guards all but ip, shard and settings.
type machine struct {
	ip        string
	shard     int
	settings  []string
	disk      *vfs.Mem
	run       *process // Nil while it is down.
	gone      bool     // It is never started again.
	forgotten bool     // It is gone, and so may be all who could tell it so.
}

// A process is one run of a server.
type process struct {
	*server.Server
	host *simnet.Host
	disk *simnet.SlowDisk
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, seed: seed, net: simnet.New(seed), tally: map[string]int{}}
	w.log = slog.New(slog.NewTextHandler(w, nil))
	w.usualDelays()
	return w
}

func (w *world) usualDelays() { w.net.SetDelay(100*time.Microsecond, time.Millisecond) }

// Write keeps the logs for a failure.
func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.journal.Write(line)
}

func (w *world) problem(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.problems = append(w.problems, fmt.Sprintf(format, args...))
}

func (w *world) troubled() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.problems) > 0
}

func (w *world) count(what string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.tally[what]++
}

func (m *machine) address() string     { return fmt.Sprint(m.ip, ":", clientPort) }
func (m *machine) peerAddress() string { return fmt.Sprint(m.ip, ":", peerPort) }

// add starts a server with an empty disk, which is meant for a shard.
func (w *world) add(shard int, settings ...string) *machine {
	w.mu.Lock()
	number := len(w.machines) + 1
	m := &machine{ip: fmt.Sprint("127.0.", shard, ".", number), shard: shard, settings: settings, disk: vfs.NewMem(w.seed<<8 | uint64(number))}
	w.machines = append(w.machines, m)
	w.mu.Unlock()
	w.start(m)
	return m
}

func (w *world) start(m *machine) {
	p := &process{host: w.net.Host(m.ip), disk: simnet.NewSlowDisk(m.disk, usualSync)}
	var disk vfs.FS = p.disk
	if w.tamper != nil {
		disk = w.tamper(disk)
	}
	cfg, _, configErr := config.Load(slices.Concat(settings, m.settings), nil)
	clients, clientsErr := p.host.Listen(clientPort)
	peers, peersErr := p.host.Listen(peerPort)
	err := errors.Join(configErr, clientsErr, peersErr)
	if err == nil {
		p.Server, err = server.Start(server.Options{
			Config: cfg, FS: disk, Listeners: []net.Listener{clients}, PeerListener: peers, DialPeer: p.host.Dial,
			Clock: time.Now, Log: w.log.With("at", m.ip),
		})
	}
	if err != nil {
		w.problem("%s does not start: %v", m.ip, err)
		p = nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	m.run, m.gone = p, m.gone || err != nil
}

// crash stops those of the machines that run, all in one instant.
func (w *world) crash(how vfs.Crash, machines ...*machine) {
	var dead []*process
	w.mu.Lock()
	for _, m := range machines {
		if m.run != nil {
			m.run.host.Kill(how == vfs.PowerLoss)
			dead, m.run, m.disk = append(dead, m.run), nil, m.disk.Restart(how)
		}
	}
	w.mu.Unlock()
	var closing sync.WaitGroup
	for _, p := range dead {
		closing.Go(func() { _ = p.Close() }) // It can reach nothing any more, and says so.
	}
	closing.Wait()
}

// where returns the machines, not gone, for which keep holds. That is called with mu held.
func (w *world) where(keep func(*machine) bool) []*machine {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.machines), func(m *machine) bool { return m.gone || !keep(m) })
}

func (w *world) all() []*machine { return w.where(func(*machine) bool { return true }) }

func (w *world) membersOf(shard int) []*machine {
	return w.where(func(m *machine) bool { return m.shard == shard })
}

func (w *world) leadersOf(shard int) []*machine {
	return w.where(func(m *machine) bool { return m.shard == shard && m.run != nil && m.run.Node().View().Leading })
}

func (w *world) process(m *machine) *process {
	w.mu.Lock()
	defer w.mu.Unlock()
	return m.run
}

var errDown = errors.New("the server is down")

// on runs an operation inside the first of the servers, as a command would.
func (w *world) on(machines []*machine, operation func(context.Context, *cluster.Node) error) error {
	done := make(chan error, 1)
	w.mu.Lock()
	if len(machines) == 0 || machines[0].run == nil {
		done <- errDown
	} else {
		node := machines[0].run.Node()
		node.Go(func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			done <- operation(ctx, node)
		})
	}
	w.mu.Unlock()
	return <-done
}

// insist repeats an attempt until it works, and reports whether it did.
func (w *world) insist(what string, attempt func() error) bool {
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		err := attempt()
		if err == nil {
			return true
		}
		if waited := time.Since(start); waited > patience || waited > patience/20 && w.troubled() {
			w.problem("%s: %v", what, err)
			return false
		}
	}
}

// form starts a cluster whose shards have the given sizes, and returns their ids.
func (w *world) form(sizes []int) (ids []string, err error) {
	shards := make([][]*cluster.Node, len(sizes))
	for shard, size := range sizes {
		for i := range size {
			timeout := "500"
			if i == 0 {
				timeout = "2000" // As if its clock were slow: cut off, it leads on beside its successor.
			}
			p := w.process(w.add(shard, "--cluster-election-timeout", timeout))
			if p == nil {
				return nil, errDown
			}
			shards[shard] = append(shards[shard], p.Node())
		}
	}
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	if err := clustertest.Form(ctx, shards...); err != nil {
		return nil, err
	}
	for _, members := range shards {
		ids = append(ids, members[0].View().Home.ID)
	}
	return ids, nil
}

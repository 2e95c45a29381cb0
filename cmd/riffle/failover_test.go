//go:build unix

package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/riffledb/riffle/internal/client"
	"github.com/riffledb/riffle/internal/redistest"
)

var failovers = flag.Int("failovers", 2, "how many leaders TestFailoverLosesNoAcknowledgedWrite kills or pauses, in turn")

// An appender pushes rising numbers on a list of its own. Each reply is a length,
// and so a promise that the number is at that place for good.
type appender struct {
	key      string
	timeout  time.Duration
	pipeline int
	promised map[int64]string
	sent     int
}

// A blow is a signal to a leader.
type blow struct {
	victim string
	at     time.Time
}

// run appends, to whichever of addresses will have it, until ctx ends.
func (a *appender) run(ctx context.Context, t *testing.T, addresses []string, ackedBy func(address string)) {
	for i := 0; ctx.Err() == nil; i++ {
		address := addresses[i%len(addresses)]
		options, _ := client.Options{}.At(address)
		if conn, err := options.Dial(ctx); err == nil {
			for ctx.Err() == nil && a.push(t, conn) {
				ackedBy(address)
			}
			conn.Close()
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// push reports whether a batch was acknowledged whole.
func (a *appender) push(t *testing.T, conn *client.Conn) bool {
	first := a.sent
	for range a.pipeline {
		conn.Send("RPUSH", a.key, strconv.Itoa(a.sent))
		a.sent++
	}
	if conn.SetDeadline(time.Now().Add(a.timeout)) != nil || conn.Flush() != nil {
		return false
	}
	whole := true
	for n := first; n < a.sent; n++ {
		reply, err := conn.Receive()
		switch {
		case err != nil:
			return false
		case reply.Err() != nil:
			whole = false
		case a.promised[reply.Int()] != "":
			t.Errorf("%s: both %s and %d were acknowledged at place %d", a.key, a.promised[reply.Int()], n, reply.Int())
		default:
			a.promised[reply.Int()] = strconv.Itoa(n)
		}
	}
	return whole
}

func (a *appender) verify(t *testing.T, conn *redistest.Conn) {
	list := conn.Do("LRANGE", a.key, "0", "-1").Strings()
	for place, number := range a.promised {
		if place > int64(len(list)) || list[place-1] != number {
			t.Fatalf("%s: %s was acknowledged at place %d, and is not there", a.key, number, place)
		}
	}
}

func TestFailoverLosesNoAcknowledgedWrite(t *testing.T) {
	t.Parallel()
	nodes := startNodes(t, 3)
	runTool(t, 0, append([]string{"create"}, addressesOf(nodes)...)...)

	var (
		appenders []*appender
		load      sync.WaitGroup
		fault     atomic.Pointer[blow] // Until another member has taken a write.
		recovered = make(chan time.Duration, 1)
	)
	ctx, stopLoad := context.WithCancel(t.Context())
	defer load.Wait()
	defer stopLoad()
	// The impatient soon leave a paused leader. The patient are still there when it wakes.
	for i, timeout := range []time.Duration{100 * time.Millisecond, 250 * time.Millisecond, time.Second, 5 * time.Second, 5 * time.Second} {
		a := &appender{key: fmt.Sprint("list:", i), timeout: timeout, pipeline: 1 + 8*i, promised: map[int64]string{}}
		appenders = append(appenders, a)
		load.Go(func() {
			a.run(ctx, t, addressesOf(nodes), func(address string) {
				if f := fault.Load(); f != nil && address != f.victim && fault.CompareAndSwap(f, nil) {
					recovered <- time.Since(f.at)
				}
			})
		})
	}

	outages := map[syscall.Signal][]time.Duration{}
	for round := range *failovers {
		leader := awaitBusyLeader(t, nodes)
		signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP}[round%2]
		fault.Store(&blow{leader.address, time.Now()})
		leader.signal(signal)
		select {
		case outage := <-recovered:
			outages[signal] = append(outages[signal], outage.Round(time.Millisecond))
		case <-time.After(time.Minute):
			t.Fatalf("round %d: the shard takes no writes since its leader was sent %q", round, signal)
		}
		if signal == syscall.SIGKILL {
			<-leader.exited
			leader.start()
		} else {
			leader.signal(syscall.SIGCONT)
		}
	}
	awaitBusyLeader(t, nodes)
	stopLoad()
	load.Wait()

	// Each member takes a turn to lead, so that every copy is checked.
	acknowledged := 0
	for _, n := range nodes {
		if !n.report().Leading {
			runTool(t, 0, "failover", n.address)
		}
		for _, a := range appenders {
			a.verify(t, redistest.Dial(t, n.address))
		}
	}
	for _, a := range appenders {
		acknowledged += len(a.promised)
	}
	t.Logf("%d writes were acknowledged", acknowledged)
	for signal, times := range outages {
		slices.Sort(times)
		t.Logf("%s, %d times: writable again after %v at the median, and %v at most",
			unix.SignalName(signal), len(times), times[len(times)/2], times[len(times)-1])
	}
}

// awaitBusyLeader returns the leader once all the members have taken in new writes.
func awaitBusyLeader(t *testing.T, nodes []*node) (leader *node) {
	t.Helper()
	const entries = 20
	var target uint64
	redistest.Eventually(t, "a leader with every member behind it", func() bool {
		time.Sleep(10 * time.Millisecond)
		for _, n := range nodes {
			if r := n.report(); r.Leading {
				if leader != n {
					leader, target = n, r.Committed+entries
				}
				return !slices.ContainsFunc(nodes, func(other *node) bool { return r.Matched[other.peer] < target })
			}
		}
		return false
	})
	return leader
}

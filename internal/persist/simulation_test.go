package persist_test

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/redistest"
	"github.com/riffledb/riffle/internal/vfs"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the simulation")
	seedCount = flag.Uint64("seeds", 18, "how many seeds to simulate")
)

// A state is the string keys of a server.
type state map[string]string

// A simulation runs whole servers on a disk that crashes and fills up. The seed
// fixes the choices; how they interleave with background work is left to chance.
type simulation struct {
	*machine
	*rand.Rand
	policy          string
	journaled, full bool

	// history is every state that the data has been in, or may have been. A crash
	// of the process must keep history[written], and a power loss history[synced].
	history         []state
	written, synced int
	serial          int

	wire    net.Conn
	replies chan redistest.Reply
}

func TestCrashesKeepAPrefixWithAllThatWasPromised(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := simulation{machine: newMachine(t), Rand: rand.New(rand.NewPCG(seed, 0)), history: []state{{}}}
			s.disk, s.loops = vfs.NewMem(seed), s.IntN(3)
			for range 8 {
				s.policy, s.journaled = []string{"always", "everysec", "no"}[seed%3], s.IntN(6) > 0
				s.live()
			}
			s.setFull(false)
			s.start()
			s.verify()
		})
	}
}

// live runs one server, from its start to its crash or clean stop.
func (s *simulation) live() {
	s.disk.CrashAt(1 + s.IntN([]int{40, 150, 400, 5000}[s.IntN(4)]))
	err := s.boot("--appendfsync", s.policy, "--appendonly", map[bool]string{true: "yes", false: "no"}[s.journaled], "--save", "")
	if err != nil && !s.disk.Crashed() {
		s.t.Fatalf("start-up failed: %v\n%s", err, s.log.String())
	}
	if err == nil {
		s.verify()
		s.connect()
		for steps := s.IntN(60); steps > 0 && s.step(); steps-- {
		}
		s.wire.Close()
		if s.IntN(5) == 0 && s.close() == nil && s.journaled {
			s.synced = s.written
		}
	}
	kind := vfs.Crash(s.IntN(2))
	if s.crash(kind); kind == vfs.PowerLoss {
		s.written = s.synced
	}
}

// verify finds the data in the history, which then ends there.
func (s *simulation) verify() {
	found := state{}
	for _, key := range s.do("KEYS *").Strings() {
		found[key] = s.conn.Do("GET", key).Text
	}
	for i, past := range slices.Backward(s.history) {
		if maps.Equal(past, found) {
			if i < s.written {
				s.t.Fatalf("recovered state %d, but %d was promised\n%s", i, s.written, s.log.String())
			}
			s.history, s.written = s.history[:i+1], i
			return
		}
	}
	s.t.Fatalf("recovered a state that never was: %.30q\n%s", found, s.log.String())
}

func (s *simulation) connect() {
	wire, err := net.Dial("tcp", s.listen())
	must(s.t, err)
	replies := make(chan redistest.Reply, 16)
	s.wire, s.replies = wire, replies
	go func() {
		defer close(replies)
		for in := bufio.NewReader(wire); ; {
			reply, err := redistest.ReadReply(in)
			if err != nil {
				return
			}
			replies <- reply
		}
	}()
}

// ask returns the reply to the last of some commands, unless the server crashes first.
func (s *simulation) ask(commands ...[]string) (last redistest.Reply, answered bool) {
	for _, args := range commands {
		if _, err := io.WriteString(s.wire, redistest.Encode(args...)); err != nil {
			s.t.Fatal(err)
		}
	}
	for awaited, start := len(commands), time.Now(); awaited > 0; {
		select {
		case last, answered = <-s.replies:
			if awaited--; !answered {
				s.t.Fatal("the server hung up")
			}
		case <-time.After(3 * time.Millisecond):
			switch waited := time.Since(start); {
			case s.disk.Crashed():
				return last, false
			case waited > time.Minute:
				s.t.Fatalf("no reply to %.50q\n%s", commands, s.log.String())
			case s.full && waited > 100*time.Millisecond:
				s.setFull(false) // A write that was applied waits for space.
			}
		}
	}
	return last, true
}

func (s *simulation) setFull(full bool) {
	if s.full = full; full {
		s.disk.SetCapacity(s.disk.Used() + s.Int64N(2)*s.Int64N(100_000))
	} else {
		s.disk.SetCapacity(math.MaxInt64)
	}
}

// step reports whether the server may still be alive.
func (s *simulation) step() (alive bool) {
	switch choice := s.IntN(30); choice {
	case 0:
		s.setFull(!s.full)
		return true
	case 1, 2:
		_, alive = s.ask([]string{[]string{"BGREWRITEAOF", "BGSAVE"}[choice-1]})
	case 3:
		var reply redistest.Reply
		if reply, alive = s.ask([]string{"SAVE"}); reply.Text == "OK" {
			s.promise(true)
		}
	case 4:
		return s.toggleJournal()
	default:
		return s.change()
	}
	return alive && !s.disk.Crashed()
}

func (s *simulation) promise(synced bool) {
	if s.written = len(s.history) - 1; synced {
		s.synced = s.written
	}
}

func (s *simulation) toggleJournal() bool {
	wanted := !s.journaled
	reply, alive := s.ask([]string{"CONFIG", "SET", "appendonly", map[bool]string{true: "yes", false: "no"}[wanted]})
	if s.journaled = wanted && reply.Text == "OK"; s.journaled {
		s.promise(true)
	}
	return alive
}

const appendToAll = `for _, key in ipairs(KEYS) do redis.call('APPEND', key, ARGV[1]) end`

// change makes one atomic change that is like no other.
func (s *simulation) change() (alive bool) {
	s.serial++
	next, text := maps.Clone(s.history[len(s.history)-1]), fmt.Sprint(s.serial, ",")
	a, b := "a"+strconv.Itoa(s.IntN(4)), "b"+strconv.Itoa(s.IntN(4))
	var commands [][]string
	switch s.IntN(4) {
	case 0:
		next[a] = text + strings.Repeat("x", []int{1, 600, 5000, 200_000}[s.IntN(4)])
		commands = [][]string{{"SET", a, next[a]}}
	case 1:
		next[b] += text
		commands = [][]string{{"APPEND", b, text}}
	case 2:
		delete(next, a)
		next[b] += text
		commands = [][]string{{"MULTI"}, {"DEL", a}, {"APPEND", b, text}, {"EXEC"}}
	case 3:
		next[a], next[b] = next[a]+text, next[b]+text
		commands = [][]string{{"EVAL", appendToAll, "2", a, b, text}}
	}
	reply, alive := s.ask(commands...)
	if alive && reply.IsError() {
		if !strings.Contains(reply.Text, "MISCONF") && !strings.Contains(reply.Text, "EXECABORT") {
			s.t.Fatalf("%.50q: %s", commands, reply)
		}
		return !s.disk.Crashed()
	}
	if s.history = append(s.history, next); alive && s.journaled {
		s.promise(s.policy == "always")
	}
	return alive
}

package consensus

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffledb/riffle/internal/simnet"
	"github.com/riffledb/riffle/internal/vfs"
)

// A tape is a machine whose state is all its writes, joined.
type tape struct {
	mu       sync.Mutex
	data     []byte
	reign    *Reign
	restores int
	advanced chan struct{}
}

func (m *tape) Restore(snapshot *io.SectionReader) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.data = nil
	m.restores++
	if snapshot != nil {
		m.data, err = io.ReadAll(snapshot)
	}
	return err
}

func (m *tape) Apply(entries [][]byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range entries {
		if !bytes.HasSuffix(e, []byte(";")) {
			return errors.New("part of a write was applied")
		}
		m.data = append(m.data, e...)
	}
	return nil
}

func (m *tape) Lead(r *Reign) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reign = r
}

func (m *tape) Follow() { m.Lead(nil) }

func (m *tape) Snapshot(_ context.Context, w io.Writer, cut func()) error {
	m.mu.Lock()
	data := m.data[:len(m.data):len(m.data)]
	cut()
	m.mu.Unlock()
	time.Sleep(20 * time.Millisecond)
	_, err := w.Write(data)
	return err
}

func (m *tape) Advanced() {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.advanced)
	m.advanced = make(chan struct{})
}

func (m *tape) contents() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return string(m.data)
}

func (m *tape) leads() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reign != nil && !m.reign.Ended()
}

// run appends text, or with none only reads, and returns the length of the tape once that may be told.
func (m *tape) run(text string, patience time.Duration) (length int, ok bool) {
	m.mu.Lock()
	r, round := m.reign, uint64(0)
	switch {
	case r == nil:
		m.mu.Unlock()
		return 0, false
	case text == "":
		round = r.Confirm()
	default:
		m.data = append(append(m.data, text...), ';')
		round = r.Append(m.data[len(m.data)-len(text)-1:])
	}
	length = len(m.data)
	m.mu.Unlock()
	r.Flush()
	for timeout := time.After(patience); ; {
		m.mu.Lock()
		advanced := m.advanced
		m.mu.Unlock()
		if ended := r.Ended(); ended || r.Passed() >= round {
			return length, r.Passed() >= round
		}
		select {
		case <-advanced:
		case <-timeout:
			return 0, false
		}
	}
}

// A node is one run of a member.
type node struct {
	*Group
	*tape
	id      uint64
	mem     *vfs.Mem
	slow    *simnet.SlowDisk
	host    *simnet.Host
	fatal   chan error
	closing func()
}

func ipOf(id uint64) string      { return fmt.Sprint("10.0.0.", id) }
func addressOf(id uint64) string { return ipOf(id) + ":1" }
func memberOf(id uint64) Member  { return Member{ID: id, Address: addressOf(id)} }

type world struct {
	*testing.T
	net     *simnet.Network
	options Options
	seed    uint64

	mu    sync.Mutex
	nodes []*node // Those that run.
}

// simulate runs test in a bubble, and stops what it leaves running.
func simulate(t *testing.T, seed uint64, options Options, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, net: simnet.New(seed), options: options, seed: seed}
		w.net.SetDelay(100*time.Microsecond, time.Millisecond)
		defer func() {
			for _, n := range w.running() {
				w.stop(n)
			}
		}()
		test(w)
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) running() []*node {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.nodes)
}

func (w *world) blank(id uint64) *node { return w.start(id, vfs.NewMem(w.seed<<8|id)) }

func (w *world) start(id uint64, mem *vfs.Mem) *node {
	w.Helper()
	n, err := w.open(id, mem)
	w.must(err)
	return n
}

func (w *world) open(id uint64, mem *vfs.Mem) (*node, error) {
	n := &node{id: id, mem: mem, tape: &tape{advanced: make(chan struct{})}, host: w.net.Host(ipOf(id)), fatal: make(chan error, 1)}
	n.slow = simnet.NewSlowDisk(mem, 2*time.Millisecond)
	options := w.options
	options.ID, options.FS, options.Machine, options.Dial = id, n.slow, n.tape, n.host.Dial
	options.OnFatal = func(err error) { n.fatal <- err }
	options.Log = slog.New(slog.NewTextHandler(w.Output(), nil)).With("member", id)
	var err error
	if n.Group, err = Open(w.Context(), options); err != nil {
		return nil, err
	}
	listener, err := n.host.Listen(1)
	w.must(err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { n.Serve(context.Background(), conn) })
		}
	})
	n.closing = func() {
		listener.Close()
		serving.Wait()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.nodes = append(w.nodes, n)
	return n, nil
}

func (w *world) stop(n *node) {
	w.mu.Lock()
	w.nodes = slices.DeleteFunc(w.nodes, func(other *node) bool { return other == n })
	w.mu.Unlock()
	if err := n.Close(); err != nil && !errors.Is(err, vfs.ErrCrashed) {
		w.Errorf("closing member %d: %v", n.id, err)
	}
	n.closing()
	select {
	case err := <-n.fatal:
		if !errors.Is(err, vfs.ErrCrashed) && !errors.Is(err, ErrRemoved) {
			w.Errorf("member %d failed: %v", n.id, err)
		}
	default:
	}
}

// crash stops a member without warning, and returns its disk as the next run finds it.
func (w *world) crash(n *node, how vfs.Crash) *vfs.Mem {
	n.host.Kill(how == vfs.PowerLoss)
	mem := n.mem.Restart(how)
	w.stop(n)
	return mem
}

// form starts a group whose ids count from first. The first member leads.
func (w *world) form(first uint64, size int) (nodes []*node) {
	w.Helper()
	nodes = append(nodes, w.blank(first))
	w.must(nodes[0].Found(w.Context(), addressOf(first)))
	for id := first + 1; len(nodes) < size; id++ {
		nodes = append(nodes, w.blank(id))
		w.must(nodes[0].AddMember(w.Context(), memberOf(id)))
	}
	return nodes
}

func (w *world) isolate(n *node) {
	for _, other := range w.running() {
		w.net.Partition([]string{ipOf(n.id)}, []string{ipOf(other.id)})
	}
}

func (w *world) eventually(what string, done func() bool) {
	w.Helper()
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			for _, n := range w.running() {
				w.Logf("member %d: %+v", n.id, n.Status())
			}
			w.Fatalf("it never happened that %s", what)
		}
	}
}

// leader waits for a member that can confirm a read.
func (w *world) leader() (leader *node) {
	w.Helper()
	w.eventually("a member led", func() bool {
		return slices.ContainsFunc(w.running(), func(n *node) bool {
			leader = n
			_, ok := n.run("", 50*time.Millisecond)
			return ok
		})
	})
	return leader
}

func (w *world) write(n *node, text string) {
	w.Helper()
	if _, ok := n.run(text, time.Minute); !ok {
		w.Fatalf("member %d did not acknowledge %.20q", n.id, text)
	}
}

// converge waits until every member holds want.
func (w *world) converge(want string) {
	w.Helper()
	w.eventually(fmt.Sprintf("all members held %.40q", want), func() bool {
		return !slices.ContainsFunc(w.running(), func(n *node) bool { return n.contents() != want })
	})
}

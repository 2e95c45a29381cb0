package journal

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/riffledb/riffle/internal/vfs"
)

var seeds = flag.Int("seeds", 100, "how many simulations to run")

// A simulation drives one directory through many processes, on one goroutine.
type simulation struct {
	t      *testing.T
	random *rand.Rand
	fs     *vfs.Mem
	j      *Journal

	history []byte // Every entry appended and not lost, joined.
	ends    []int  // Where its entries end.
	marks   []Mark // Of the last entries: those that this process appended.

	// Lengths of history that must survive a crash of the process, and of the machine.
	acknowledged, durable int
	// The newest snapshot: the record at which it was cut, and the length that it holds.
	after       uint64
	snapshotted int
}

func TestSimulation(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			s := simulation{t: t, random: rand.New(rand.NewPCG(seed, 1)), fs: vfs.NewMem(seed), ends: []int{0}}
			for range 12 {
				s.runProcess()
				s.crash()
			}
			s.fs.SetCapacity(math.MaxInt64)
			if !s.recover() {
				t.Fatal("no recovery on a healthy disk")
			}
		})
	}
}

func (s *simulation) oneIn(n int) bool { return s.random.IntN(n) == 0 }

func (s *simulation) runProcess() {
	s.fs.CrashAt(1 + s.random.IntN(150))
	if s.oneIn(20) {
		s.fs.FailSyncs(syscall.EIO)
	}
	if !s.recover() {
		return
	}
	for step := 0; step < 200 && !s.fs.Crashed() && s.j.halted.get() == nil; step++ {
		s.step()
		s.acknowledged = max(s.acknowledged, s.lengthAt(s.j.Committed()))
	}
}

func (s *simulation) crash() {
	crash := vfs.Crash(s.random.IntN(2))
	if crash == vfs.PowerLoss {
		s.acknowledged = s.durable
	}
	s.fs = s.fs.Restart(crash)
}

// recover checks the log against the history, and reports whether it got to open it.
func (s *simulation) recover() bool {
	got, recovery, err := replayAll(s.fs, s.after)
	if err == nil {
		length := s.snapshotted + len(got)
		entries, whole := slices.BinarySearch(s.ends, length)
		if !whole || !bytes.HasPrefix(s.history[s.snapshotted:], got) {
			s.t.Fatalf("the %d bytes recovered are not a prefix of the entries", length)
		}
		if length < s.acknowledged {
			s.t.Fatalf("recovered %d bytes of %d promised", length, s.acknowledged)
		}
		s.j, err = open(recovery, Options{Policy: Policy(s.random.IntN(3))})
		if err == nil {
			s.history, s.ends, s.marks = s.history[:length], s.ends[:entries+1], nil
		}
	}
	if err != nil && !errors.Is(err, vfs.ErrCrashed) && !errors.Is(err, syscall.EIO) {
		s.t.Fatal(err)
	}
	return err == nil
}

// lengthAt returns the length of the history at a mark, or 0 before this process's first entry.
func (s *simulation) lengthAt(mark Mark) int {
	if mark == 0 {
		return 0
	}
	i, found := slices.BinarySearch(s.marks, mark)
	if !found {
		s.t.Fatalf("mark %d was never given out", mark)
	}
	return s.ends[len(s.ends)-len(s.marks)+i]
}

func (s *simulation) promiseDurable(length int) {
	s.durable = max(s.durable, length)
	s.acknowledged = max(s.acknowledged, length)
}

func (s *simulation) step() {
	before := s.j.Committed()
	switch n := s.random.IntN(100); {
	case n < 35:
		s.append()
	case n < 60:
		s.j.Flush()
	case n < 67:
		s.sync()
	case n < 71:
		s.j.noteSyncPoint()
	case n < 78:
		s.j.keepUp()
	case n < 81:
		s.j.Cut()
	case n < 85:
		s.rotate()
	case n < 88:
		s.snapshot()
	case n < 90:
		s.j.SetPolicy(Policy(s.random.IntN(3)))
	case n < 94:
		s.fs.SetCapacity(s.fs.Used() + s.random.Int64N(3)*s.random.Int64N(100_000))
	case n < 98:
		s.fs.SetCapacity(s.fs.Used() + 200_000)
	case n < 99:
		s.fs.FailSyncs(syscall.EIO)
	default:
		if s.j.Close() == nil {
			s.promiseDurable(s.lengthAt(s.j.Appended()))
		}
	}
	if after := s.j.Committed(); after > before && s.j.Policy() == Always {
		s.promiseDurable(s.lengthAt(after))
	}
}

func (s *simulation) append() {
	entry := make([]byte, 1+s.random.IntN([]int{10, 100, 2000, 2000, 50_000}[s.random.IntN(5)]))
	if !s.oneIn(5) { // Zeros look like a hole.
		for i := 0; i < len(entry); i += 7 {
			entry[i] = byte(s.random.Uint32())
		}
	}
	if s.j.Reserve(len(entry)) != nil && !s.oneIn(4) { // Some writes cannot be refused.
		return
	}
	s.marks = append(s.marks, s.j.Append(entry))
	s.history = append(s.history, entry...)
	s.ends = append(s.ends, len(s.history))
}

func (s *simulation) sync() bool {
	if s.j.Sync() != nil {
		return false
	}
	s.promiseDurable(len(s.history))
	return true
}

// rotate also writes between the file operations of the rotation, as other goroutines would.
func (s *simulation) rotate() {
	s.j.fs = interleaved{s.fs, func() {
		if s.oneIn(2) {
			s.append()
			s.j.Flush()
		}
	}}
	if current := s.j.current.Load(); current != nil {
		current.file = interleavedFile{current.file, s.j.fs.(interleaved).between}
		defer func() { current.file = current.file.(interleavedFile).File }()
	}
	_ = s.j.Rotate()
}

func (s *simulation) snapshot() {
	cut, length := s.j.Cut(), len(s.history)
	if s.oneIn(3) || s.sync() { // Unsynced, the snapshot may get ahead of the log.
		s.after, s.snapshotted = cut, length
		s.promiseDurable(length)
		_ = s.j.RemoveBefore(cut)
	}
}

type interleaved struct {
	vfs.FS
	between func()
}

func (fs interleaved) SyncDir() error {
	fs.between()
	return fs.FS.SyncDir()
}

type interleavedFile struct {
	vfs.File
	between func()
}

func (f interleavedFile) Sync() error {
	f.between()
	return f.File.Sync()
}

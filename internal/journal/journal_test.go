package journal

import (
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/riffledb/riffle/internal/vfs"
)

func TestCompaction(t *testing.T) {
	fs := vfs.OS(t.TempDir())
	j := openRunning(t, fs, Options{})
	write(j, "old")
	must(t, j.Rotate())
	j.Append([]byte("in the snapshot"))
	cut := j.Cut()
	j.Append([]byte("new"))
	must(t, j.Sync())
	wantReplay(t, fs, 0, "oldin the snapshotnew")

	must(t, j.RemoveBefore(cut))
	stats := j.Stats()
	must(t, j.Close())
	names, err := fs.List(".")
	must(t, err)
	if !slices.Equal(names, []string{"riffle-000002.journal"}) {
		t.Fatalf("files: %q", names)
	}
	if size := int64(len(contents(t, fs, names[0]))); stats != (Stats{Size: size, CurrentSize: size}) {
		t.Errorf("%+v for a file of %d bytes", stats, size)
	}
	if recovery := wantReplay(t, fs, cut, "new"); !recovery.Sealed || recovery.Last != cut+1 {
		t.Errorf("%+v", recovery)
	}
	if err := wait(j, j.Append(nil)); !errors.Is(err, ErrClosed) {
		t.Errorf("a write after Close: %v", err)
	}
}

func TestConcurrentWriters(t *testing.T) {
	const writers, entries = 4, 1000
	fs := vfs.NewMem(1)
	j := openRunning(t, fs, Options{})
	var all sync.WaitGroup
	for writer := range byte(writers) {
		all.Go(func() {
			for i := range uint16(entries) {
				err := j.Reserve(3)
				if mark := j.Append(le.AppendUint16([]byte{writer}, i)); err == nil && i%3 == 0 {
					err = wait(j, mark)
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	for i := range Policy(30) {
		j.SetPolicy(i % 3)
		must(t, j.Rotate())
		j.Cut()
	}
	j.SetPolicy(Always)
	all.Wait()
	must(t, wait(j, j.Appended()))
	must(t, j.Sync())

	got, _, err := replayAll(fs.Restart(vfs.PowerLoss), 0)
	must(t, err)
	var next [writers]uint16
	for entry := range slices.Chunk(got, 3) {
		if i := le.Uint16(entry[1:]); i != next[entry[0]] {
			t.Fatalf("writer %d: entry %d in place of %d", entry[0], i, next[entry[0]])
		}
		next[entry[0]]++
	}
	if len(got) != 3*writers*entries {
		t.Fatalf("entries recovered: %v", next)
	}
}

func TestEverySecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := vfs.NewMem(1)
		j := openRunning(t, fs, Options{})
		var ends []int64
		for i := range 35 {
			write(j, "x")
			ends = append(ends, j.Stats().CurrentSize)
			time.Sleep(syncPeriod / 10)
			synctest.Wait()
			if i >= 9 && j.current.Load().synced.Load() < ends[i-9] {
				t.Fatalf("write %d is unsynced after a second", i-9)
			}
		}
		time.Sleep(syncPeriod + noteDelay)
		header, err := decodeFileHeader(contents(t, fs, fileName(1)))
		if err != nil || header.synced != j.Stats().CurrentSize {
			t.Fatalf("the header does not note the last sync: %+v, %v", header, err)
		}
		operations := fs.Operations()
		time.Sleep(time.Hour)
		if fs.Operations() != operations || fs.Used() > 1<<20 {
			t.Fatalf("idle: %d operations, %d bytes", fs.Operations()-operations, fs.Used())
		}
	})
}

// hookedFile lets a test stand in the way of a file's writes and syncs.
type hookedFile struct {
	vfs.File
	failWrites atomic.Bool
	syncGate   chan struct{} // Closed to let syncs through.
}

func (f *hookedFile) WriteAt(p []byte, offset int64) (int, error) {
	if f.failWrites.Load() {
		n, _ := f.File.WriteAt(p[:len(p)/2], offset)
		return n, syscall.ENOSPC
	}
	return f.File.WriteAt(p, offset)
}

func (f *hookedFile) Sync() error {
	<-f.syncGate
	return f.File.Sync()
}

// openHooked must be called in a synctest bubble.
func openHooked(t *testing.T, fs vfs.FS, policy Policy) (*Journal, *hookedFile, *atomic.Int32) {
	commits := new(atomic.Int32)
	j := openRunning(t, fs, Options{Policy: policy, OnCommit: func() { commits.Add(1) }})
	synctest.Wait()
	current := j.current.Load()
	file := &hookedFile{File: current.file, syncGate: make(chan struct{})}
	current.file = file
	return j, file, commits
}

func TestAlwaysCommitsInGroups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j, file, commits := openHooked(t, vfs.NewMem(1), Always)
		write(j, "a")
		synctest.Wait()
		write(j, "b", "c", "d") // Not held up by the running sync.
		if j.Committed() != 0 {
			t.Fatal("committed before the sync")
		}
		close(file.syncGate)
		synctest.Wait()
		if j.Committed() != j.Appended() || commits.Load() != 2 {
			t.Fatalf("committed %d of %d in %d groups", j.Committed(), j.Appended(), commits.Load())
		}
	})
}

func TestFlushDoesNotWaitForRotation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := vfs.NewMem(1)
		j, file, _ := openHooked(t, fs, Never)
		write(j, "a")
		rotated := make(chan error)
		go func() { rotated <- j.Rotate() }()
		synctest.Wait()
		must(t, wait(j, j.Append([]byte("b"))))
		wantReplay(t, fs, 0, "ab")
		close(file.syncGate)
		must(t, <-rotated)
	})
}

func TestFailedWriteIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := vfs.NewMem(1)
		j, file, commits := openHooked(t, fs, Never)
		close(file.syncGate)
		file.failWrites.Store(true)
		write(j, "a", "b")
		time.Sleep(time.Second)
		if err := j.Reserve(1); !vfs.IsFull(err) || j.Committed() != 0 {
			t.Fatalf("Reserve: %v; committed: %d", err, j.Committed())
		}
		wantReplay(t, fs, 0, "")

		file.failWrites.Store(false)
		must(t, wait(j, j.Appended()))
		synctest.Wait()
		must(t, j.Reserve(1))
		wantReplay(t, fs, 0, "ab")
		if commits.Load() != 1 {
			t.Fatalf("OnCommit was called %d times", commits.Load())
		}
	})
}

func TestFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const capacity = 900_000
		fs := vfs.NewMem(1)
		fs.SetCapacity(0)
		j := openRunning(t, fs, Options{})
		entry := strings.Repeat("x", 1000)
		if err := j.Reserve(len(entry)); !vfs.IsFull(err) {
			t.Fatalf("Reserve with no space at all: %v", err)
		}

		fs.SetCapacity(capacity)
		time.Sleep(2 * retryPeriod)
		if err := j.Reserve(capacity); !vfs.IsFull(err) {
			t.Fatalf("Reserve of too much: %v", err)
		}
		accepted := 0
		for ; j.Reserve(len(entry)) == nil; accepted++ {
			if write(j, entry); j.Committed() != j.Appended() {
				t.Fatal("a reserved write failed")
			}
		}
		if unused := capacity - j.Stats().Size; unused > 2*slack {
			t.Fatalf("refused with %d bytes unused", unused)
		}

		fs.SetCapacity(math.MaxInt64)
		time.Sleep(2 * retryPeriod)
		must(t, j.Reserve(len(entry)))
		wantReplay(t, fs, 0, strings.Repeat(entry, accepted))
	})
}

func TestFailedSyncIsFinal(t *testing.T) {
	fs := vfs.NewMem(1)
	fatal := make(chan error, 1)
	j := openRunning(t, fs, Options{Policy: Always, OnFatal: func(err error) { fatal <- err }})
	fs.FailSyncs(syscall.EIO)
	mark := j.Append([]byte("a"))
	errs := []error{wait(j, mark), <-fatal}
	fs.FailSyncs(nil)
	j.SetPolicy(Never)
	for i, err := range append(errs, j.Sync(), j.Reserve(1), j.Rotate(), j.Close()) {
		if !errors.Is(err, ErrSyncFailed) || !errors.Is(err, syscall.EIO) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	if j.Committed() != 0 {
		t.Error("committed after a failed sync")
	}
}

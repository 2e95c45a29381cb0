package simulation

import (
	"bytes"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/riffledb/riffle/internal/vfs"
)

// With disks that say at once that the log is synced, every write is acknowledged
// before a majority has it. Nothing else is wrong, and porcupine must notice.
func TestAnEarlyAcknowledgementIsCaught(t *testing.T) {
	const tries = 50
	for seed := *firstSeed; seed < *firstSeed+tries; seed++ {
		o := simulate(t, seed, func(fs vfs.FS) vfs.FS { return hastyDisk{fs} })
		if strings.Contains(o.check(), notLinearizable) {
			t.Logf("caught by seed %d", seed)
			return
		}
	}
	t.Errorf("%d seeds missed it", tries)
}

// haste is how long after it has been called synced a write reaches the disk.
const haste = 50 * time.Millisecond

// A hastyDisk writes and syncs the log late, but in order. What a crash leaves is
// thus an intact log that was once true, and no checksum gives the fault away.
type hastyDisk struct{ vfs.FS }

func (d hastyDisk) OpenWritable(name string) (vfs.File, error) {
	f, err := d.FS.OpenWritable(name)
	if err != nil {
		return nil, err
	}
	return &hastyFile{File: f, flushing: make(chan struct{}, 1)}, nil
}

type hastyFile struct {
	vfs.File
	flushing chan struct{}
	mu       sync.Mutex
	held     []func() error
	timer    *time.Timer
}

func (f *hastyFile) hold(operation func() error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held = append(f.held, operation); len(f.held) == 1 {
		f.timer = time.AfterFunc(haste, f.flush)
	}
}

func (f *hastyFile) flush() {
	f.flushing <- struct{}{}
	defer func() { <-f.flushing }()
	f.mu.Lock()
	held := f.held
	if f.held = nil; held != nil {
		f.timer.Stop()
	}
	f.mu.Unlock()
	for _, operation := range held {
		_ = operation() // Only a crash makes it fail.
	}
}

func (f *hastyFile) WriteAt(p []byte, offset int64) (int, error) {
	p = bytes.Clone(p)
	f.hold(func() error { _, err := f.File.WriteAt(p, offset); return err })
	return len(p), nil
}

func (f *hastyFile) Sync() error {
	f.hold(f.File.Sync)
	return nil
}

func (f *hastyFile) Truncate(size int64) error {
	f.flush()
	return f.File.Truncate(size)
}

func (f *hastyFile) Close() error {
	f.flush()
	return f.File.Close()
}

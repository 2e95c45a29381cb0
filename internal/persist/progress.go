package persist

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/riffledb/riffle/internal/vfs"
)

// noticeable is how long clients wait for a load before they are told LOADING.
const noticeable = 100 * time.Millisecond

// narrate calls slow once the load is noticeable, and then logs its progress
// every second, until it is stopped.
func (s *Store) narrate(slow func()) (stop func()) {
	var narrator sync.WaitGroup
	over := make(chan struct{})
	lasts := func(d time.Duration) bool {
		select {
		case <-over:
			return false
		case <-time.After(d):
			return true
		}
	}
	narrator.Go(func() {
		if !lasts(noticeable) {
			return
		}
		for slow(); lasts(time.Second); {
			st := s.read()
			s.Log.Info("Loading", "from", st.loadingFrom, "percent", 100*st.loaded/max(st.toLoad, 1))
		}
	})
	return func() {
		close(over)
		narrator.Wait()
	}
}

func (s *Store) progress(from string) func(done, total int64) {
	return func(done, total int64) {
		s.update(func(st *status) { st.loadingFrom, st.loaded, st.toLoad = from, done, total })
	}
}

// interruptible is a directory whose files cannot be read once a context has ended.
type interruptible struct {
	vfs.FS
	ctx context.Context
}

func (d interruptible) Open(name string) (vfs.File, error) {
	file, err := d.FS.Open(name)
	if err != nil {
		return nil, err
	}
	return interruptibleFile{file, d.ctx}, nil
}

type interruptibleFile struct {
	vfs.File
	ctx context.Context
}

func (f interruptibleFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	runtime.Gosched() // Or a goroutine with clients to serve could wait 10 ms for preemption.
	return f.File.ReadAt(p, offset)
}

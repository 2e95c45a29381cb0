package persist

import (
	"sync"
	"time"
)

// noticeable is how long clients wait for a load before they are told LOADING.
const noticeable = 100 * time.Millisecond

// Narrate calls slow once the load is noticeable, and then logs its progress
// every second, until it is stopped.
func (s *Store) Narrate(slow func()) (stop func()) {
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

// Progress returns a function by which a load says how far it has come.
func (s *Store) Progress(from string) func(done, total int64) {
	return func(done, total int64) {
		s.update(func(st *status) { st.loadingFrom, st.loaded, st.toLoad = from, done, total })
	}
}
